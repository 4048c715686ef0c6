"""The list of layers, top first, with the opacity of the chosen one."""

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QHBoxLayout,
    QLabel,
    QListWidget,
    QListWidgetItem,
    QSlider,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from ..canvas.layers import REFERENCE, LayerStack
from ..theme import icon
from ..widgets import configured, plain_tip
from ..workspace import Workspace

_ICONS = {
    "imagery": "image-outline",
    "prediction": "shape-outline",
    "confidence": "gauge",
    "corrections": "brush",
    "truth": "check-decagram-outline",
    "errors": "alert-circle-outline",
}
_TIPS = {
    "confidence": "Clear where the model is sure; yellow to violet as it doubts",
    "errors": "Where the map and the truth disagree",
}
_KEY = Qt.ItemDataRole.UserRole


class LayersPanel(QWidget):
    def __init__(self, workspace: Workspace, stack: LayerStack) -> None:
        super().__init__()
        self._workspace, self._stack = workspace, stack
        self.list = configured(
            QListWidget(), minimumHeight=90, horizontalScrollBarPolicy=Qt.ScrollBarPolicy.ScrollBarAlwaysOff
        )
        self.opacity = configured(
            QSlider(Qt.Orientation.Horizontal), maximum=100, toolTip="The opacity of the chosen layer"
        )
        self.outlines = QCheckBox("Prediction as outlines")
        self._remove = configured(QToolButton(), icon=icon("close"), toolTip="Remove this reference layer")
        row = QHBoxLayout()
        for widget in (QLabel("Opacity"), self.opacity, self._remove):
            row.addWidget(widget)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 0, 2, 4)
        layout.addWidget(self.list)
        layout.addLayout(row)
        layout.addWidget(self.outlines)
        self.list.itemChanged.connect(
            lambda item: workspace.show_layer(item.data(_KEY), item.checkState() == Qt.CheckState.Checked)
        )
        self.list.currentRowChanged.connect(self._show_settings)
        self.opacity.valueChanged.connect(self._set_opacity)
        self.outlines.clicked.connect(self._set_outlines)
        self._remove.clicked.connect(lambda: stack.remove_reference(self._key or ""))
        stack.changed.connect(self._refresh)

    def sizeHint(self) -> QSize:
        return QSize(0, 230)

    @property
    def _key(self) -> str | None:
        item = self.list.currentItem()
        return item.data(_KEY) if item else None

    def _refresh(self) -> None:
        layers = self._stack.layers[::-1]
        keys, listed = (
            [layer.key for layer in layers],
            [self.list.item(row).data(_KEY) for row in range(self.list.count())],
        )
        with QSignalBlocker(self.list):
            if keys != listed:
                chosen = "prediction" if "prediction" not in listed else self._key
                self.list.clear()
                for layer in layers:
                    item = QListWidgetItem(icon(_ICONS.get(layer.key, "layers-outline")), layer.title, self.list)
                    item.setData(_KEY, layer.key)
                    item.setToolTip(plain_tip(_TIPS.get(layer.key, layer.title)))
                self.list.setCurrentRow(keys.index(chosen) if chosen in keys else len(keys) - 1)
            for row, key in enumerate(keys):
                self.list.item(row).setText(layers[row].title)
                self.list.item(row).setCheckState(
                    Qt.CheckState.Checked if self._workspace.layer(key).visible else Qt.CheckState.Unchecked
                )
        self.outlines.setEnabled("prediction" in keys)
        self.outlines.setChecked(bool(keys) and self._workspace.project.manifest.outlines)
        self._show_settings()

    def _show_settings(self) -> None:
        key = self._key
        self.opacity.setEnabled(key is not None)
        self._remove.setVisible(bool(key and key.startswith(REFERENCE)))
        if key:
            with QSignalBlocker(self.opacity):
                self.opacity.setValue(round(100 * self._workspace.layer(key).opacity))

    def _set_opacity(self, percent: int) -> None:
        if self._key:
            self._workspace.layer(self._key).opacity = percent / 100
            self._workspace.redisplay()

    def _set_outlines(self, outlines: bool) -> None:
        self._workspace.project.manifest.outlines = outlines
        # Thin lines vanish at the opacity that suits a fill.
        self._workspace.layer("prediction").opacity = 1 if outlines else 0.55
        self._workspace.redisplay()
