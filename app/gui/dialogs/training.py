"""Asks how long Fine-tune or New model may train."""

from collections.abc import Callable

from PySide6.QtWidgets import QDoubleSpinBox, QWidget

from ....training.learning.job import DEFAULT_MINUTES, MOST_MINUTES
from ..widgets import configured, plain_label
from .messages import FormDialog

_FINE_TUNE = "Trains the whole network on the corrections of all the project's images."
_NEW = (
    "Trains a network from ImageNet weights, which are downloaded once from huggingface.co (47 MB). "
    "It will know only the classes that you painted, so paint some of everything."
)
_NEW_MINUTES = 20


class TrainingDialog(FormDialog):
    def __init__(self, parent: QWidget, start: Callable[[float], object], *, new: bool) -> None:
        super().__init__(parent, "New model" if new else "Fine-tune", "Train")
        self.minutes = configured(QDoubleSpinBox(), decimals=1, minimum=0.1, maximum=MOST_MINUTES, suffix=" min")
        self.minutes.setValue(_NEW_MINUTES if new else DEFAULT_MINUTES)
        self.form.addRow(plain_label(_NEW if new else _FINE_TUNE, wrap=True))
        self.form.addRow("For at most", self.minutes)
        self.form.addRow(plain_label("You can keep working. With few labels, it ends sooner.", faint=True))
        self.accepted.connect(lambda: start(self.minutes.value()))
