"""The cheat sheet, made from the actions themselves so that it cannot go stale."""

import html

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QDialogButtonBox, QLabel, QWidget

from .messages import FormDialog

_ON_THE_MAP = {
    "1 to 9, 0": "Pick a class",
    "Hold Q": "Peek under the overlays",
    "Hold Space": "Pan with any tool (or the middle button)",
    "Arrow keys": "Pan",
    "Enter": "Finish an outline (or right-click)",
    "Backspace": "Take back a corner",
    "Esc": "Drop an outline",
}


class ShortcutsDialog(FormDialog):
    def __init__(self, parent: QWidget, actions: list[QAction]) -> None:
        super().__init__(parent, "Keyboard shortcuts", "Close")
        keys = {
            action.shortcut().toString(QKeySequence.SequenceFormat.NativeText): action.text()
            .replace("&", "")
            .rstrip("…")
            for action in actions
            if not action.shortcut().isEmpty()
        } | _ON_THE_MAP
        cells = [
            f"<td><b>{html.escape(key)}</b></td><td>{html.escape(text)} &nbsp; &nbsp;</td>"
            for key, text in keys.items()
        ]
        half = (len(cells) + 1) // 2
        rows = "".join(f"<tr>{''.join(cells[row::half])}</tr>" for row in range(half))
        self.form.addRow(QLabel(f"<table cellpadding='3'>{rows}</table>"))
        for box in self.findChildren(QDialogButtonBox):
            box.button(QDialogButtonBox.StandardButton.Cancel).hide()
