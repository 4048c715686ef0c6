"""The main window. It only wires the parts together."""

from pathlib import Path

from PySide6.QtCore import QByteArray, QEvent, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon, QKeyEvent
from PySide6.QtWidgets import (
    QApplication,
    QDockWidget,
    QGridLayout,
    QMainWindow,
    QMenu,
    QStackedWidget,
    QTabWidget,
    QToolBar,
    QToolButton,
    QWidget,
)

from ...engine.maps.project import ImageMissing, project_folder
from ...engine.vectors.layer import is_vector
from ...resources import FOLDER
from .analysis.panel import AnalysisPanel
from .canvas.layers import LayerStack
from .canvas.map_canvas import MapCanvas
from .commands import Commands
from .dialogs.messages import show_error
from .flows.labelling import Labelling
from .flows.learning import Learning
from .flows.opening import Opening
from .flows.reviewing import Reviewing
from .flows.scoring import Scoring
from .flows.segmenting import Segmenting
from .flows.selecting import Selecting
from .flows.training import Training
from .flows.versions import Versions
from .home import settings, unnamed_projects
from .panels.accuracy import AccuracyPanel
from .panels.classes import ClassesPanel
from .panels.filmstrip import Filmstrip
from .panels.history import HistoryPanel
from .panels.layers import LayersPanel
from .panels.learn import LearnPanel
from .panels.model_controls import ModelControls
from .panels.notice import NoticeBar
from .panels.status import StatusBar
from .panels.tool_options import ToolOptions
from .panels.welcome import WelcomePage
from .theme import apply_theme, icon
from .tools.tool import Tool
from .video.timeline import Timeline
from .widgets import configured
from .workspace import Workspace


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        apply_theme()
        QApplication.styleHints().colorSchemeChanged.connect(self._follow_system)
        QApplication.setWindowIcon(QIcon(str(FOLDER / "icon.svg")))
        self.workspace = workspace = Workspace(self)
        self._leaving = False
        self.scoring = Scoring(workspace)
        self.stack = LayerStack(workspace, self.scoring)
        self.canvas = MapCanvas(workspace, self.stack)
        self.opening, self.labelling = Opening(self, workspace), Labelling(self, workspace, self.scoring)
        self.segmenting = Segmenting(self, workspace, self.canvas)
        self.versions = Versions(self, workspace, self.segmenting)
        self.learning = Learning(workspace, self.versions, self.canvas, self.stack)
        self.training = Training(self, workspace, self.versions, self.segmenting)
        self.reviewing = Reviewing(workspace, self.canvas, self.stack)
        self.selecting = Selecting(self, workspace, self.stack)

        self.welcome, self.notice, self.status = WelcomePage(), NoticeBar(), StatusBar(workspace)
        self.layers, self.classes = LayersPanel(workspace, self.stack), ClassesPanel(workspace, self.scoring)
        self.accuracy, self.filmstrip = AccuracyPanel(workspace, self.scoring), Filmstrip(workspace)
        self.options, self.controls = ToolOptions(workspace), ModelControls(workspace, self.segmenting, self.versions)
        self.learn = LearnPanel(self.learning, self.training, self.reviewing, HistoryPanel(workspace, self.versions))
        self.timeline, self.analysis = Timeline(self), AnalysisPanel(self)
        # The workbench is a window of its own inside this one, so that its panels come and go with the project.
        self._bench = QMainWindow()
        self._bench.setWindowFlags(Qt.WindowType.Widget)
        self.docks = self._make_docks()
        self.commands = commands = Commands(self)
        self.segment_button = self._make_toolbar()
        self._bench.setCentralWidget(self._make_map_page())
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(self._bench)
        self.setCentralWidget(self._pages)
        self.setStatusBar(self.status)
        self.setAcceptDrops(True)

        self.welcome.offer(commands.open, commands.sample)
        self.accuracy.offer(commands.load_truth, commands.match)
        self.learn.offer(commands.learning)
        class_actions = [
            commands.add_class,
            commands.change_class,
            commands.merge,
            commands.save_legend,
            commands.load_legend,
        ]
        self.classes.offer(class_actions, commands.change_class)
        self.welcome.project_chosen.connect(lambda folder: self.opening.open([folder]))
        self.canvas.hovered.connect(self.status.show_point)
        self.scoring.truth_added.connect(lambda: self.show_panel(self.accuracy))
        self.selecting.changed.connect(self.canvas.update)
        self.segmenting.runtime_chosen.connect(self.status.runtime.setText)
        workspace.notice.connect(self.notice.tell)
        workspace.problem.connect(self._show_problem)
        workspace.project_changed.connect(self._show_page)
        workspace.image_changed.connect(self._show_page)
        self.use_tool(self.canvas.tool)
        self._show_page()
        self._restore_layout()

    def use_tool(self, tool: Tool) -> None:
        self.canvas.set_tool(tool)
        self.options.show_tool(tool)
        self.canvas.setFocus()
        tool.start()

    def show_panel(self, panel: QWidget) -> None:
        dock = next(dock for dock in self.docks if dock.widget() is panel)
        dock.show()
        dock.raise_()

    def _make_docks(self) -> list[QDockWidget]:
        left, right = Qt.DockWidgetArea.LeftDockWidgetArea, Qt.DockWidgetArea.RightDockWidgetArea
        docks = []
        for title, panel, side in (
            ("Layers", self.layers, left),
            ("Classes", self.classes, left),
            ("Accuracy", self.accuracy, right),
            ("Learn", self.learn, right),
            ("Analysis", self.analysis, right),
        ):
            dock = configured(QDockWidget(title), objectName=title)
            dock.setFeatures(
                QDockWidget.DockWidgetFeature.DockWidgetMovable | QDockWidget.DockWidgetFeature.DockWidgetClosable
            )
            dock.setWidget(panel)
            panel.setMinimumWidth((42 if side == left else 54) * self.fontMetrics().averageCharWidth())
            self._bench.addDockWidget(side, dock)
            docks.append(dock)
        self._bench.setTabPosition(right, QTabWidget.TabPosition.North)
        for dock in docks[3:]:
            self._bench.tabifyDockWidget(docks[2], dock)
        for dock in docks[2:]:
            # The tab already names it.
            dock.setTitleBarWidget(QWidget())
        docks[2].raise_()
        return docks

    def _make_toolbar(self) -> QToolButton:
        commands = self.commands
        bar = configured(QToolBar("Main"), objectName="Main", movable=False, iconSize=QSize(20, 20))
        bar.toggleViewAction().setVisible(False)
        self._bench.addToolBar(bar)
        commands.open.setIconText("Open")
        commands.segment.setIconText("Segment")
        commands.segment.setIcon(icon("play", "white"))
        commands.segment.setIconVisibleInMenu(False)
        commands.load_truth.setIconText("Ground truth")
        bar.addAction(commands.open)
        bar.addWidget(self.controls)
        labelled = [commands.segment, commands.learning.learn, commands.load_truth, commands.export]
        commands.learning.learn.setIconText("Learn")
        bar.addActions([commands.card, *labelled])
        bar.addSeparator()
        bar.addActions([commands.undo, commands.redo])
        buttons = [bar.widgetForAction(action) for action in (*labelled, commands.open)]
        for button in buttons:
            assert isinstance(button, QToolButton)
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        segment, scopes = buttons[0], QMenu(bar)
        assert isinstance(segment, QToolButton)
        scopes.addActions([commands.segment_view, commands.segment_area, commands.segment_all])
        segment.setMenu(scopes)
        segment.setPopupMode(QToolButton.ToolButtonPopupMode.MenuButtonPopup)
        segment.setObjectName("primary")
        return segment

    def _make_map_page(self) -> QWidget:
        tools = QToolBar(orientation=Qt.Orientation.Vertical, iconSize=QSize(20, 20))
        tools.addActions(list(self.commands.tools.values()))
        tools.addSeparator()
        tools.addActions([self.commands.swipe, self.commands.fit, self.commands.reference, self.commands.bands])
        page = QWidget()
        grid = QGridLayout(page)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(0)
        grid.addWidget(self.options, 0, 1)
        grid.addWidget(tools, 1, 0)
        grid.addWidget(self.canvas, 1, 1)
        # It floats over the map, which would otherwise jump under the brush each time that it came or went.
        grid.addWidget(self.notice, 1, 1, Qt.AlignmentFlag.AlignTop)
        grid.addWidget(self.timeline, 2, 0, 1, 2)
        grid.addWidget(self.filmstrip, 3, 0, 1, 2)
        grid.setRowStretch(1, 1)
        return page

    def _show_page(self) -> None:
        workspace = self.workspace
        self._pages.setCurrentWidget(self._bench if workspace.is_open else self.welcome)
        self.notice.hide()
        if not workspace.is_open:
            self.setWindowTitle("Overflight")
            return
        folder = workspace.project.folder
        named = [folder.stem] * (folder.parent != unnamed_projects())
        self.setWindowTitle(" — ".join([workspace.entry.name, *named, "Overflight"]).replace("[*]", "[*][*]"))
        self.canvas.setFocus()

    def _show_problem(self, error: BaseException) -> None:
        if isinstance(error, ImageMissing):
            self.notice.tell(f"The image is no longer at {self.workspace.entry.path}.", self.commands.relink)
        else:
            show_error(self, error)

    def _follow_system(self) -> None:
        apply_theme()

    def _restore_layout(self) -> None:
        self.resize(QSize(1366, 800).boundedTo(self.screen().availableSize()))
        geometry, docks = (settings().value(key) for key in ("geometry", "docks"))
        if isinstance(geometry, QByteArray) and isinstance(docks, QByteArray):
            self.restoreGeometry(geometry)
            self._bench.restoreState(docks)

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._leaving and self.opening.objects("closing", "Close anyway", self.leave):
            event.ignore()
            return
        settings().setValue("geometry", self.saveGeometry())
        settings().setValue("docks", self._bench.saveState())
        # A job may take a moment to reach a place where it can stop.
        self.hide()
        self.workspace.jobs.stop_all()
        self.opening.close()

    def leave(self) -> None:
        """Close without a question."""
        self._leaving = True
        self.close()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        if self.workspace.sheet and all(is_vector(path) and not project_folder(path) for path in paths):
            for path in paths:
                self.stack.add_reference(path)
        else:
            self.opening.open(paths)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Q:
            self.canvas.set_peeking(True)

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Q and not event.isAutoRepeat():
            self.canvas.set_peeking(False)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange:
            self.canvas.set_peeking(False)
