"""The classes: colour, number key, visibility, area and IoU. The chosen row is what the tools paint with."""

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QHeaderView, QToolBar, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from ....engine.analysis.scores import percent
from ....engine.units import area_text
from ..flows.scoring import Scoring
from ..theme import swatch
from ..widgets import configured, plain_tip
from ..workspace import Workspace

_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class ClassesPanel(QWidget):
    def __init__(self, workspace: Workspace, scoring: Scoring) -> None:
        super().__init__()
        self._workspace, self._scoring = workspace, scoring
        self.tree = configured(QTreeWidget(), rootIsDecorated=False, uniformRowHeights=True, iconSize=QSize(14, 14))
        self.tree.setHeaderLabels(["Class", "Key", "Area", "IoU"])
        self.tree.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        header = self.tree.header()
        header.setStretchLastSection(False)
        header.setMinimumSectionSize(20)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for column in (2, 3):
            self.tree.headerItem().setTextAlignment(column, _RIGHT)
        self._buttons = QToolBar(iconSize=QSize(18, 18))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 0, 2, 0)
        layout.setSpacing(0)
        layout.addWidget(self.tree)
        layout.addWidget(self._buttons)
        self.tree.itemChanged.connect(self._toggle)
        self.tree.currentItemChanged.connect(
            lambda item: workspace.choose_class(self.tree.indexOfTopLevelItem(item)) if item else None
        )
        for signal in (workspace.image_changed, workspace.classes_changed):
            signal.connect(self._list_classes)
        workspace.brush_changed.connect(self._show_choice)
        scoring.changed.connect(self._show_figures)

    def sizeHint(self) -> QSize:
        return QSize(0, 360)

    def offer(self, actions: list[QAction], on_double_click: QAction) -> None:
        self._buttons.addActions(actions)
        self.tree.addActions(actions)
        self.tree.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.tree.itemDoubleClicked.connect(lambda: on_double_click.trigger())

    def _list_classes(self) -> None:
        sheet = self._workspace.sheet
        with QSignalBlocker(self.tree):
            self.tree.clear()
            for position, each in enumerate(sheet.classes.legend if sheet else ()):
                item = QTreeWidgetItem(self.tree, [each.name, str((position + 1) % 10) if position < 10 else ""])
                item.setIcon(0, swatch(each.colour))
                item.setToolTip(0, plain_tip(each.name))
                item.setData(0, Qt.ItemDataRole.UserRole, sheet and sheet.classes.ids[position])
                hidden = item.data(0, Qt.ItemDataRole.UserRole) in self._workspace.project.manifest.hidden_classes
                item.setCheckState(0, Qt.CheckState.Unchecked if hidden else Qt.CheckState.Checked)
                for column, alignment in ((1, Qt.AlignmentFlag.AlignCenter), (2, _RIGHT), (3, _RIGHT)):
                    item.setTextAlignment(column, alignment)
        self._show_choice()
        self._show_figures()

    def _show_choice(self) -> None:
        if item := self.tree.topLevelItem(self._workspace.class_position):
            with QSignalBlocker(self.tree):
                self.tree.setCurrentItem(item)
            self.tree.viewport().update()

    def _show_figures(self) -> None:
        sheet, result = self._workspace.sheet, self._scoring.result
        if result and (sheet is None or result.tally.legend != sheet.classes.legend):
            result = None
        model = result.scores.get("Model") if result else None
        self.tree.setColumnHidden(2, result is None)
        self.tree.setColumnHidden(3, model is None)
        if sheet and result:
            with QSignalBlocker(self.tree):
                for position, name in enumerate(sheet.classes.legend.names):
                    item, scores = self.tree.topLevelItem(position), model.classes.get(name) if model else None
                    if item:
                        item.setText(
                            2, area_text(result.tally.areas[position], on_ground=sheet.imagery.grid.crs is not None)
                        )
                        item.setText(3, percent(scores.iou if scores else None))

    def _toggle(self, item: QTreeWidgetItem) -> None:
        manifest, key = self._workspace.project.manifest, item.data(0, Qt.ItemDataRole.UserRole)
        others = [each for each in manifest.hidden_classes if each != key]
        manifest.hidden_classes = others + [key] * (item.checkState(0) == Qt.CheckState.Unchecked)
        self._workspace.redisplay()
