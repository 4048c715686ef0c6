"""Band roles and stretch."""

from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QWidget

from ....engine.imagery.raster import Imagery
from ..widgets import plain_label
from ..workspace import Workspace
from .messages import FormDialog


class BandsDialog(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, imagery: Imagery) -> None:
        super().__init__(parent, "Bands and stretch", "Apply")
        self._workspace, roles = workspace, imagery.roles
        self._roles = roles
        self.bands = [QComboBox() for _ in roles.shown]
        for title, box, shown in zip(("Red", "Green", "Blue"), self.bands, roles.shown, strict=True):
            for band in sorted({*roles.shown, *roles.others}):
                box.addItem(f"Band {band}", band)
            box.setCurrentIndex(box.findData(shown))
            self.form.addRow(title, box)
        self.form.addRow("Transparency", plain_label(f"Band {roles.alpha}" if roles.alpha else "No band"))
        self.levels = [
            QDoubleSpinBox(
                maximum=roles.white, decimals=3 * (roles.white < 10), singleStep=max(roles.white / 50, 0.001)
            )
            for _ in range(2)
        ]
        for title, level, value in zip(
            ("Shown as black", "Shown as white"), self.levels, workspace.entry.stretch, strict=True
        ):
            level.setValue(value / 255 * roles.white)
            self.form.addRow(title, level)
        self.form.addRow(
            plain_label(
                "The bands are also what the model sees. The stretch only changes the display.", faint=True, wrap=True
            )
        )
        self.accepted.connect(self._apply)

    def _apply(self) -> None:
        entry, bands = self._workspace.entry, [box.currentData() for box in self.bands]
        black, white = sorted(round(255 * level.value() / self._roles.white) for level in self.levels)
        entry.stretch = (min(black, 254), max(white, min(black, 254) + 1))
        if tuple(bands) != self._roles.shown:
            entry.bands = bands
            self._workspace.show_image(self._workspace.project.manifest.current)
        self._workspace.redisplay()
