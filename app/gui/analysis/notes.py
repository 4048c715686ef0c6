"""Under a result's table: the key to its colours on the map, and its limits."""

from html import escape

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QTextBrowser

from ....engine.analysis.result import Result
from ....engine.report.drawing import layer_key, map_layers

_LINES = 9


class Notes(QTextBrowser):
    def __init__(self) -> None:
        super().__init__(openLinks=False)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFixedHeight(_LINES * self.fontMetrics().lineSpacing())
        self.viewport().setAutoFillBackground(False)
        self._shown = ""

    def show_result(self, result: Result | None) -> None:
        self.setVisible(result is not None)
        if result is None:
            return
        keys = [
            f"<b>{escape(title)}</b> "
            + " ".join(f"<nobr><font color='{each}'>■</font> {escape(name)}</nobr>" for name, each in colours.items())
            for title, colours in map(layer_key, reversed(map_layers(result)))
        ]
        # The first limit holds for every result of its kind, and so comes last.
        limits = map(escape, [*result.limits[1:], *result.limits[:1]])
        text = "".join(f"<p style='margin: 2px 0'>{each}</p>" for each in ("<br>".join(keys), *limits) if each)
        if text != self._shown:
            self._shown = text
            self.setHtml(text)
