"""The strip under the map while a video is open."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

if TYPE_CHECKING:
    from ..commands import Commands
    from ..window import MainWindow


class Timeline(QWidget):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__()
        self.hide()

    def add_menu(self, commands: "Commands") -> None: ...
