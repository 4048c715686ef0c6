"""The Analysis tab."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

if TYPE_CHECKING:
    from ..commands import Commands
    from ..window import MainWindow


class AnalysisPanel(QWidget):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__()

    def add_menu(self, commands: "Commands") -> None: ...
