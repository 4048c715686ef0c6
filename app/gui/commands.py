"""Every action of the window, in its menu, with its shortcut and the state that it needs."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING

from PySide6.QtCore import QUrl
from PySide6.QtGui import QAction, QActionGroup, QDesktopServices, QKeySequence, QShortcut
from PySide6.QtWidgets import QMenu

from .dialogs import files
from .dialogs.bands import BandsDialog
from .dialogs.classes import ClassDialog, MergeDialog
from .dialogs.export import ExportDialog
from .dialogs.messages import show_text
from .dialogs.shortcuts import ShortcutsDialog
from .home import log_path, recent_projects
from .learn_commands import LearnCommands
from .theme import THEMES, apply_theme, chosen_theme, icon
from .tools.brush import Brush, Eraser
from .tools.fill import Fill
from .tools.outlines import AreaTool, Measure, PolygonTool
from .tools.smart_select import SmartSelect
from .tools.tool import Tool
from .tools.vertices import Vertices

if TYPE_CHECKING:
    from .window import MainWindow

Needs = Callable[[], object]


class Commands:
    def __init__(self, window: "MainWindow") -> None:
        self._window, self._workspace = window, window.workspace
        self._needs: dict[QAction, Needs] = {}
        self.tools: dict[str, QAction] = {}
        for build in (self._file, self._edit, self._segment, self._tools):
            build()
        self.learning = LearnCommands(window, self)
        self._accuracy()
        window.timeline.add_menu(self)
        window.analysis.add_menu(self)
        self._view()
        self._help()
        workspace = self._workspace
        for signal in (workspace.project_changed, workspace.image_changed, workspace.saved, workspace.state_changed):
            signal.connect(self.refresh)
        self.refresh()

    def add(
        self,
        menu: QMenu,
        text: str,
        do: Callable[[], object],
        key: str = "",
        picture: str = "",
        needs: Needs | None = None,
    ) -> QAction:
        """Unless ``needs`` says otherwise, an action needs an image."""
        action = menu.addAction(text)
        action.setShortcut(QKeySequence(key))
        action.setToolTip(
            text.replace("&", "").rstrip("…")
            + (f" ({action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)})" if key else "")
        )
        if picture:
            action.setIcon(icon(picture))
        action.triggered.connect(lambda: do())
        self._needs[action] = needs or (lambda: self._workspace.sheet)
        return action

    def refresh(self) -> None:
        for action, needs in self._needs.items():
            action.setEnabled(bool(needs()))
        if self._workspace.is_open:
            journal = self._workspace.project.journal
            self.undo.setText(f"&Undo {journal.undo_title or ''}".strip())
            self.redo.setText(f"&Redo {journal.redo_title or ''}".strip())
            self.done.setChecked(self._workspace.entry.done)

    def _always(self) -> bool:
        return True

    def _a_project(self) -> bool:
        return self._workspace.is_open

    def _a_map(self) -> object:
        sheet = self._workspace.sheet
        return sheet and (sheet.prediction or sheet.painting.paints)

    def _file(self) -> None:
        window, opening, labelling = self._window, self._window.opening, self._window.labelling
        menu = window.menuBar().addMenu("&File")
        add = partial(self.add, menu)
        self.open = add("&Open images…", opening.choose_images, "Ctrl+O", "folder-open-outline", self._always)
        add("Open a project or &folder…", opening.choose_folder, "Ctrl+Shift+O", needs=self._always)
        recent = menu.addMenu("Open &recent")
        recent.aboutToShow.connect(partial(self._list_recent, recent))
        self.sample = add("&Try the sample", opening.try_sample, needs=self._always)
        menu.addSeparator()
        add("&Add images to the project…", opening.add_images, needs=self._a_project)
        self.reference = add("Add a reference &layer…", self._add_reference, "Ctrl+L", "layers-plus")
        self.relink = add("Relink the image…", opening.relink, needs=self._a_project)
        self.save_as = add("&Save the project as…", opening.save_as, "Ctrl+S", "content-save-outline", self._a_project)
        menu.addSeparator()
        self.import_corrections = add("&Import corrections…", labelling.import_corrections)
        self.import_data_set = add("Import corrections from a data set…", labelling.import_data_set)
        self.export = add("&Export…", self._export, "Ctrl+E", "export-variant", self._a_map)
        self.data_set = add("Export corrections as a &data set…", labelling.export_data_set, needs=self._a_project)
        menu.addSeparator()
        self.close = add("&Close the project", opening.close_asking, "Ctrl+W", needs=self._a_project)
        add("&Quit", window.close, "Ctrl+Q", needs=self._always)

    def _edit(self) -> None:
        workspace, labelling = self._workspace, self._window.labelling
        menu = self._window.menuBar().addMenu("&Edit")
        add = partial(self.add, menu)
        self.undo = add(
            "&Undo",
            workspace.undo,
            "Ctrl+Z",
            "undo",
            lambda: workspace.is_open and workspace.project.journal.undo_title,
        )
        self.redo = add(
            "&Redo",
            workspace.redo,
            "Ctrl+Shift+Z",
            "redo",
            lambda: workspace.is_open and workspace.project.journal.redo_title,
        )
        self.redo.setShortcuts([QKeySequence("Ctrl+Shift+Z"), QKeySequence("Ctrl+Y")])
        menu.addSeparator()
        self.add_class = add("&Add a class…", partial(self._class_dialog, new=True), "", "plus")
        self.change_class = add("Re&name or recolour the class…", self._class_dialog, "F2", "pencil-outline")
        self.merge = add("&Merge the class into another…", self._merge, "", "call-merge")
        self.save_legend = add("&Save the legend…", labelling.save_legend, "", "tray-arrow-down")
        self.load_legend = add("Use a saved &legend…", labelling.load_legend, "", "tray-arrow-up")
        menu.addSeparator()
        self.rest = add("&Everything else is this class…", labelling.paint_the_rest)
        self.done = add("This image is &done", self._toggle_done, "D", needs=self._a_project)
        self.done.setCheckable(True)

    def _segment(self) -> None:
        workspace, start = self._workspace, self._window.segmenting.start
        menu = self._window.menuBar().addMenu("&Segment")
        add = partial(self.add, menu)

        def ready() -> object:
            return workspace.sheet and not workspace.segmenting

        self.segment = add("Segment the whole &image", start, "Ctrl+R", needs=ready)
        self.segment_view = add("Segment the &view", partial(start, "view"), "Ctrl+Shift+R", needs=ready)
        self.segment_area = add(
            "Segment the drawn &area", partial(start, "area"), needs=lambda: ready() and workspace.area is not None
        )
        self.segment_all = add(
            "Segment all images that are not &done",
            partial(start, "project"),
            needs=lambda: ready() and len(workspace.project.manifest.images) > 1,
        )
        menu.addSeparator()
        self.card = add("About this &model", self._show_card, "", "information-outline", self._always)

    def _tools(self) -> None:
        window, workspace = self._window, self._workspace
        menu, group = window.menuBar().addMenu("&Tools"), QActionGroup(window)
        tools = [kind(workspace) for kind in (Tool, Brush, Eraser, PolygonTool, Vertices, Fill, AreaTool, Measure)]
        tools.insert(-2, SmartSelect(workspace, window.selecting))
        for tool in tools:
            action = self.add(menu, tool.title, partial(window.use_tool, tool), tool.shortcut, tool.icon)
            action.setCheckable(True)
            action.setActionGroup(group)
            self.tools[tool.title] = action
        self.tools[Tool.title].setChecked(True)
        menu.addSeparator()
        self.add(menu, "Larger brush", lambda: workspace.size_brush(round(workspace.brush_px * 1.25) + 1), "]")
        self.add(menu, "Smaller brush", lambda: workspace.size_brush(round((workspace.brush_px - 1) / 1.25)), "[")
        for position in range(10):
            QShortcut(QKeySequence(str((position + 1) % 10)), window).activated.connect(
                partial(workspace.choose_class, position)
            )

    def _accuracy(self) -> None:
        window, workspace = self._window, self._workspace
        add = partial(self.add, window.menuBar().addMenu("&Accuracy"))

        def truth() -> object:
            return workspace.sheet and workspace.entry.truth

        self.load_truth = add("&Load ground truth…", window.labelling.load_truth, "Ctrl+T", "check-decagram-outline")
        self.match = add("&Match classes…", window.labelling.match_classes, needs=truth)
        self.remove_truth = add("&Remove the ground truth", window.scoring.remove_truth, needs=truth)

    def _view(self) -> None:
        window, canvas = self._window, self._window.canvas
        menu = window.menuBar().addMenu("&View")
        add = partial(self.add, menu)
        add("Zoom &in", partial(canvas.zoom, 2), "+").setShortcuts([QKeySequence(key) for key in ("+", "=", "Ctrl++")])
        add("Zoom &out", partial(canvas.zoom, 0.5), "-").setShortcuts([QKeySequence(key) for key in ("-", "Ctrl+-")])
        self.fit = add("Zoom to the &whole image", canvas.fit, "Ctrl+0", "fit-to-screen-outline")
        add("Zoom to its &pixels", canvas.zoom_to_pixels, "Ctrl+1")
        self.swipe: QAction = add("&Swipe", lambda: canvas.set_swipe(self.swipe.isChecked()), "S", "compare")
        self.swipe.setCheckable(True)
        self.bands = add("&Bands and stretch…", self._bands, "", "tune-variant")
        menu.addSeparator()
        self.next = add("&Next image", partial(self._step, 1), "PgDown", needs=self._a_project)
        add("P&revious image", partial(self._step, -1), "PgUp", needs=self._a_project)
        menu.addSeparator()
        for dock in window.docks:
            menu.addAction(dock.toggleViewAction())
        themes, group = menu.addMenu("&Theme"), QActionGroup(window)
        for theme in THEMES:
            action = self.add(themes, theme, partial(apply_theme, theme), needs=self._always)
            action.setCheckable(True)
            action.setActionGroup(group)
            action.setChecked(theme == chosen_theme())

    def _help(self) -> None:
        window = self._window
        add = partial(self.add, window.menuBar().addMenu("&Help"), needs=self._always)
        self.shortcuts = add("&Keyboard shortcuts", lambda: ShortcutsDialog(window, list(self._needs)).open(), "F1")
        add("Open the &log file", lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(log_path())))
        add(
            "&About Overflight",
            lambda: show_text(
                window,
                f"Overflight {version('overflight')}\n\nIt is under the MIT licence. Each model has its own terms.",
            ),
        )

    def _list_recent(self, menu: QMenu) -> None:
        menu.clear()
        for folder in recent_projects():
            menu.addAction(folder.stem.replace("&", "&&"), partial(self._window.opening.open, [folder]))

    def _add_reference(self) -> None:
        if path := files.choose(self._window, "Add a reference layer", files.LABELS):
            self._window.stack.add_reference(path)

    def _export(self) -> None:
        self._window.learning.despite_preview("export", "Export", self._show_export)

    def _show_export(self) -> None:
        sheet, viewport = self._workspace.sheet, self._window.canvas.viewport
        if sheet and viewport:
            ExportDialog(self._window, self._workspace, sheet, viewport.box).open()

    def _class_dialog(self, *, new: bool = False) -> None:
        if sheet := self._workspace.sheet:
            ClassDialog(
                self._window, self._workspace, sheet.classes, None if new else self._workspace.class_position
            ).open()

    def _merge(self) -> None:
        if sheet := self._workspace.sheet:
            MergeDialog(self._window, self._workspace, sheet.classes, self._workspace.class_position).open()

    def _bands(self) -> None:
        if sheet := self._workspace.sheet:
            BandsDialog(self._window, self._workspace, sheet.imagery).open()

    def _toggle_done(self) -> None:
        self._workspace.entry.done = not self._workspace.entry.done
        self._workspace.save()

    def _step(self, by: int) -> None:
        manifest = self._workspace.project.manifest
        if 0 <= manifest.current + by < len(manifest.images):
            self._workspace.show_image(manifest.current + by)

    def _show_card(self) -> None:
        card = self._workspace.model.card
        show_text(self._window, "\n\n".join([card.label, *(f"{title}: {text}" for title, text in card.facts)]))
