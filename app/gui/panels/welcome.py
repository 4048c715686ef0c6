"""The first page: a drop target, recent projects, and the sample."""

from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QShowEvent
from PySide6.QtWidgets import (
    QApplication,
    QFrame,
    QHBoxLayout,
    QLabel,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from ..home import recent_projects, unnamed_projects
from ..theme import icon
from ..widgets import configured, plain_label, plain_tip

_CENTRE = Qt.AlignmentFlag.AlignHCenter


class WelcomePage(QWidget):
    project_chosen = Signal(Path)

    def __init__(self) -> None:
        super().__init__()
        logo, title = QLabel(), plain_label("Overflight")
        logo.setPixmap(QApplication.windowIcon().pixmap(72, 72))
        title.setStyleSheet("font-size: 26pt; font-weight: 600;")
        self.open, self.sample = (
            configured(QPushButton("Open images or video…"), objectName="primary"),
            QPushButton("Try the sample"),
        )
        self.sample.setStyleSheet("padding: 7px 16px;")
        target = configured(QFrame(), objectName="target", minimumWidth=520)
        target.setStyleSheet("#target { border: 2px dashed palette(mid); border-radius: 10px; }")
        buttons = QHBoxLayout()
        buttons.addStretch()
        buttons.addWidget(self.open)
        buttons.addWidget(self.sample)
        buttons.addStretch()
        inside = QVBoxLayout(target)
        inside.setContentsMargins(24, 30, 24, 30)
        inside.setSpacing(16)
        inside.addWidget(
            plain_label("Drop an orthophoto, a video, a folder of photos or a project here"), alignment=_CENTRE
        )
        inside.addLayout(buttons)
        self._heading, self.recent = (
            plain_label("Recent projects", faint=True),
            configured(QListWidget(), minimumWidth=520, maximumHeight=150),
        )
        self.recent.itemClicked.connect(lambda item: self.project_chosen.emit(item.data(Qt.ItemDataRole.UserRole)))
        layout = QVBoxLayout(self)
        layout.addStretch(2)
        for widget in (
            logo,
            title,
            plain_label("From drone and aerial imagery to a map that you can check and correct.", faint=True),
        ):
            layout.addWidget(widget, alignment=_CENTRE)
        for section in (target, self._heading):
            layout.addSpacing(18)
            layout.addWidget(section, alignment=_CENTRE)
        layout.addWidget(self.recent, alignment=_CENTRE)
        layout.addStretch(3)

    def offer(self, open_images: QAction, sample: QAction) -> None:
        self.open.clicked.connect(open_images.trigger)
        self.sample.clicked.connect(sample.trigger)

    def showEvent(self, event: QShowEvent) -> None:
        self.recent.clear()
        for folder in recent_projects():
            where = "not named yet" if folder.parent == unnamed_projects() else folder.parent
            item = QListWidgetItem(icon("map-outline"), f"{folder.stem}  ({where})", self.recent)
            item.setData(Qt.ItemDataRole.UserRole, folder)
            item.setToolTip(plain_tip(str(folder)))
        for widget in (self._heading, self.recent):
            widget.setVisible(self.recent.count() > 0)
