"""A line above the map for news that needs no answer."""

from PySide6.QtCore import QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QHBoxLayout, QPushButton, QToolButton

from ..theme import icon
from ..widgets import configured, plain_label

_SHOWN_MS = 15_000


class NoticeBar(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("notice")
        self.label, self.button = plain_label(wrap=True), QPushButton()
        self._action: QAction | None = None
        close = configured(QToolButton(), icon=icon("close"), toolTip="Dismiss")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(10, 2, 2, 2)
        layout.addWidget(self.label, 1)
        layout.addWidget(self.button)
        layout.addWidget(close)
        self._timer = QTimer(self, singleShot=True, interval=_SHOWN_MS)
        self._timer.timeout.connect(self.hide)
        close.clicked.connect(self.hide)
        self.button.clicked.connect(lambda: self._action and self._action.trigger())
        self.hide()

    def tell(self, text: str, action: QAction | None = None) -> None:
        """With an action to offer, it stays until it is dismissed."""
        self.label.setText(text)
        self._action = action
        self.button.setText(action.text() if action else "")
        self.button.setVisible(action is not None)
        self.show()
        self._timer.stop() if action else self._timer.start()
