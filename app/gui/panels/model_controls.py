"""The toolbar's choices for Segment: the model, the resolution that it works at, and the device."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QHBoxLayout, QLabel, QWidget

from ....engine.errors import OverflightError
from ....engine.models.catalogue import bundled_names, open_model
from ....engine.segmentation.scale import working_scale
from ..dialogs import files
from ..flows.segmenting import Segmenting
from ..flows.versions import Versions
from ..widgets import configured, plain_tip
from ..workspace import Workspace


class ModelControls(QWidget):
    def __init__(self, workspace: Workspace, segmenting: Segmenting, versions: Versions) -> None:
        super().__init__()
        self._workspace, self._versions = workspace, versions
        self.model = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
        self._offered = {name: open_model(name).card.label for name in bundled_names()}
        self.model.setMaximumWidth(230)
        self.resolution = configured(
            QDoubleSpinBox(),
            maximum=99999,
            decimals=1,
            singleStep=5,
            suffix=" cm",
            minimumWidth=110,
            keyboardTracking=False,
        )
        self.resolution.setToolTip(
            "The ground pixel that the model works at. Coarser is faster; 0 lets the model choose."
        )
        self.device = configured(QComboBox(), toolTip="Where the network runs")
        for title, device in (("Auto", "auto"), ("CPU", "cpu"), ("GPU", "cuda")):
            self.device.addItem(title, device)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(6, 0, 6, 0)
        for widget in (QLabel("Model"), self.model, QLabel("at"), self.resolution, QLabel("on"), self.device):
            layout.addWidget(widget)
        self.model.activated.connect(self._choose)
        self.resolution.valueChanged.connect(self._set_resolution)
        self.device.currentIndexChanged.connect(lambda: setattr(segmenting, "device", self.device.currentData()))
        for signal in (workspace.model_changed, workspace.image_changed, versions.changed):
            signal.connect(self._refresh)
        workspace.state_changed.connect(lambda: self.setEnabled(not workspace.segmenting))

    def _choose(self) -> None:
        name = self.model.currentData() or files.choose(self, "Choose a model", files.MODELS)
        if name:
            self._workspace.attempt(lambda: self._workspace.choose_model(str(name)))
        self._refresh()

    def _set_resolution(self, centimetres: float) -> None:
        self._workspace.project.manifest.resolution_cm = centimetres or None
        self._workspace.save_soon()

    def _refresh(self) -> None:
        workspace, card, sheet = self._workspace, self._workspace.model.card, self._workspace.sheet
        if sheet is None:
            return
        manifest = workspace.project.manifest
        history = self._versions.history
        learnt = {history.model(each): history.label(each) for each in history.versions} if history else {}
        if not manifest.model.startswith(str(workspace.project.folder)):
            self._offered.setdefault(manifest.model, card.label)
        self.model.clear()
        for model, label in ({**self._offered, manifest.model: card.label} | learnt).items():
            self.model.addItem(label, model)
        self.model.addItem("From a file…", None)
        self.model.setCurrentIndex(self.model.findData(manifest.model))
        self.model.setToolTip(plain_tip(f"{card.purpose}\n{card.licence}".strip()))
        try:
            automatic = working_scale(sheet.imagery, card).resolution_cm
        except OverflightError:  # Segment will say why.
            automatic = None
        with QSignalBlocker(self.resolution):
            self.resolution.setSpecialValueText(f"Auto ({automatic:.3g} cm)" if automatic else "Auto")
            self.resolution.setValue(manifest.resolution_cm or 0)
        self.resolution.setEnabled(sheet.imagery.pixel_size_m is not None)
