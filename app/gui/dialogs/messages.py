"""Questions, errors, and the frame that all other dialogs share."""

import logging
import re
from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QMessageBox, QVBoxLayout, QWidget

from ....engine.errors import OverflightError, sentence
from ..home import log_path

_log = logging.getLogger("overflight")
_CONTROLS = {
    "--legend": "a legend file",
    "--field": "the Class box",
    "--class": "the same box",
    "--resolution": "the toolbar's resolution set to",
    "--overwrite": "Replace",
}


def for_the_window(error: BaseException) -> str:
    """The engine's sentence, naming controls where it named the command line's options."""
    return re.sub(r"--[a-z]+", lambda option: _CONTROLS.get(option[0], option[0]), sentence(error))


def show_error(parent: QWidget, error: BaseException) -> None:
    if isinstance(error, OverflightError | OSError):
        _log.warning("%s", error)
        text = for_the_window(error)
    else:
        _log.error("Unexpected error", exc_info=error)
        text = f"Something went wrong that should not have ({error!r:.200}). The details are in {log_path()}."
    if not any(box.isVisible() and box.text() == text for box in parent.findChildren(QMessageBox)):
        _box(parent, QMessageBox.Icon.Warning, text).open()


def show_text(parent: QWidget, text: str) -> None:
    _box(parent, QMessageBox.Icon.NoIcon, text).open()


def ask(parent: QWidget, question: str, verb: str, on_yes: Callable[[], object]) -> None:
    box = _box(parent, QMessageBox.Icon.Question, for_the_window(OverflightError(question)))
    box.setStandardButtons(QMessageBox.StandardButton.Ok | QMessageBox.StandardButton.Cancel)
    box.button(QMessageBox.StandardButton.Ok).setText(verb)
    box.accepted.connect(on_yes)
    box.open()


def _box(parent: QWidget, icon: QMessageBox.Icon, text: str) -> QMessageBox:
    box = QMessageBox(icon, "Overflight", text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box


class FormDialog(QDialog):
    """A form over two buttons."""

    def __init__(self, parent: QWidget, title: str, verb: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(440)
        self.form = QFormLayout(verticalSpacing=8)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        self.ok = buttons.button(QDialogButtonBox.StandardButton.Ok)
        self.ok.setText(verb)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.column = QVBoxLayout(self)
        self.column.addLayout(self.form)
        self.column.addWidget(buttons)
