"""The strip above the map: the tool's settings, and a hint on using it."""

from PySide6.QtCore import QSignalBlocker, QSize
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QLabel, QSizePolicy, QSpinBox, QWidget

from ..theme import swatch
from ..tools.fill import Fill
from ..tools.tool import Tool
from ..widgets import configured, plain_label
from ..workspace import BRUSH_SIZES_PX, Workspace


class ToolOptions(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.chosen, self.over = (
            QComboBox(
                iconSize=QSize(12, 12),
                sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon,
                minimumContentsLength=10,
            )
            for _ in range(2)
        )
        self._size = configured(
            QSpinBox(),
            minimum=BRUSH_SIZES_PX[0],
            maximum=BRUSH_SIZES_PX[1],
            suffix=" px",
            toolTip="The brush's width on screen",
        )
        self._over_label, self._hint = QLabel("only over"), plain_label(faint=True)
        self._hint.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(2, 3, 2, 3)
        for widget in (self.chosen, self._over_label, self.over, self._size):
            layout.addWidget(widget)
        layout.addWidget(self._hint, 1)
        self.setFixedHeight(self.chosen.sizeHint().height() + 8)
        self.chosen.activated.connect(workspace.choose_class)
        self.over.activated.connect(lambda: setattr(workspace, "only_over_id", self.over.currentData()))
        self._size.valueChanged.connect(workspace.size_brush)
        for signal in (workspace.image_changed, workspace.classes_changed):
            signal.connect(self._list_classes)
        workspace.brush_changed.connect(self._show_brush)

    def show_tool(self, tool: Tool) -> None:
        self.chosen.setVisible(tool.paints)
        self._size.setVisible(tool.sized)
        for widget in (self._over_label, self.over):
            widget.setVisible((tool.paints or tool.sized) and not isinstance(tool, Fill))
        self._hint.setText(tool.hint)
        self._hint.setToolTip(tool.hint)

    def _list_classes(self) -> None:
        workspace, sheet = self._workspace, self._workspace.sheet
        self.chosen.clear()
        self.over.clear()
        self.over.addItem("any class", None)
        if sheet:
            for key, each in zip(sheet.classes.ids, sheet.classes.legend, strict=True):
                for box in (self.chosen, self.over):
                    box.addItem(swatch(each.colour), each.name, key)
            self.over.setCurrentIndex(sheet.classes.positions.get(workspace.only_over_id or "", -1) + 1)
        self._show_brush()

    def _show_brush(self) -> None:
        self.chosen.setCurrentIndex(self._workspace.class_position)
        with QSignalBlocker(self._size):
            self._size.setValue(self._workspace.brush_px)
