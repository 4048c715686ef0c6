"""The project's images in a row, each marked untouched, in progress or done."""

from bisect import bisect
from functools import partial
from pathlib import Path

from PySide6.QtCore import QRect, QSignalBlocker, QSize, Qt, QTimer
from PySide6.QtGui import QIcon, QImage, QPainter, QPixmap, QResizeEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from ....engine.imagery.overview import thumbnail
from ....engine.imagery.raster import Imagery
from ....engine.maps.manifest import ImageEntry
from ....engine.video.frame_imagery import FrameImagery
from ..canvas.tiles import to_image
from ..jobs import Job
from ..theme import icon
from ..widgets import plain_tip
from ..workspace import Workspace

_SIZE = QSize(96, 64)
_BADGES = {"in progress": ("circle-slice-4", "#ffc21a"), "done": ("check-circle", "#4cd07d")}


class Filmstrip(QListWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._thumbnails: dict[str, QImage | None] = {}
        self._drawn: dict[int, tuple[str, bool]] = {}
        self._job: Job | None = None
        self.setViewMode(QListWidget.ViewMode.IconMode)
        self.setMovement(QListWidget.Movement.Static)
        self.setWrapping(False)
        self.setUniformItemSizes(True)
        self.setIconSize(_SIZE)
        self.setGridSize(_SIZE + QSize(14, 26))
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setFixedHeight(_SIZE.height() + 46)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._soon = QTimer(self, singleShot=True, interval=50)
        self._soon.timeout.connect(self._fetch_visible)
        self.horizontalScrollBar().valueChanged.connect(lambda: self._draw_visible())
        self.horizontalScrollBar().valueChanged.connect(lambda: self._soon.start())
        self.currentRowChanged.connect(self._show)
        workspace.project_changed.connect(self._list_images)
        workspace.image_changed.connect(self._refresh)
        workspace.saved.connect(self._refresh)
        self.hide()

    @property
    def _entries(self) -> list[ImageEntry]:
        """A video is listed once, by its first entry."""
        images = self._workspace.project.manifest.images if self._workspace.is_open else []
        firsts = {entry.path: entry for entry in reversed(images)}
        return [entry for entry in images if firsts[entry.path] is entry]

    def _show(self, row: int) -> None:
        self._workspace.show_image(self._workspace.project.manifest.images.index(self._entries[row]))

    def _list_images(self) -> None:
        if self._job:
            self._job.abandon()
        self._job = None
        self._drawn.clear()
        self._thumbnails.clear()
        with QSignalBlocker(self):
            self.clear()
            for entry in self._entries:
                QListWidgetItem(entry.file_name, self).setSizeHint(self.gridSize() - QSize(4, 2))
        self.setVisible(len(self._entries) > 1)
        self._refresh()

    def _refresh(self) -> None:
        entries = self._entries
        if len(entries) != self.count():
            self._list_images()
        if len(entries) < 2:
            return
        current = [entry.path for entry in entries].index(self._workspace.entry.path)
        if self.currentRow() != current:
            with QSignalBlocker(self):
                self.setCurrentRow(current)
            self.viewport().update()
        self._draw_visible()
        self._soon.start()

    def _draw_visible(self) -> list[ImageEntry]:
        """Only what is in sight is drawn and fetched, so that thousands of photos cost nothing up front."""
        entries = self._entries[: self.count()]
        first = bisect(range(len(entries)), 0, key=lambda row: self.visualItemRect(self.item(row)).right())
        shown = entries[first : first + self.viewport().width() // self.gridSize().width() + 2]
        for row, entry in enumerate(shown, first):
            state = (self._workspace.project.status(entry), entry.path in self._thumbnails)
            if self._drawn.get(row) != state:
                self._drawn[row] = state
                self.item(row).setIcon(self._icon(self._thumbnails.get(entry.path), state[0]))
                self.item(row).setToolTip(plain_tip(f"{entry.file_name}: {state[0]}"))
        return shown

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._soon.start()

    def _icon(self, picture: QImage | None, status: str) -> QIcon:
        frame = QPixmap(_SIZE * 2)
        frame.fill(self.palette().dark().color())
        with QPainter(frame) as painter:
            if picture:
                fitted = picture.scaled(
                    frame.size(),
                    Qt.AspectRatioMode.KeepAspectRatioByExpanding,
                    Qt.TransformationMode.SmoothTransformation,
                )
                painter.drawImage(frame.rect().center() - fitted.rect().center(), fitted)
            if status in _BADGES:
                corner = QRect(frame.width() - 46, 4, 42, 42)
                icon("circle", "#14181e").paint(painter, corner)
                icon(*_BADGES[status]).paint(painter, corner)
        result = QIcon(frame)
        result.addPixmap(frame, QIcon.Mode.Selected)
        return result

    def _fetch_visible(self) -> None:
        wanted = (entry for entry in self._draw_visible() if entry.path not in self._thumbnails)
        if self._job is None and self.isVisible() and (entry := next(wanted, None)):
            store = partial(self._store, entry)
            self._job = self._workspace.jobs.start(None, lambda _: _thumbnail(entry), store, lambda _: store(None))

    def _store(self, entry: ImageEntry, picture: QImage | None) -> None:
        self._thumbnails[entry.path], self._job = picture, None
        self._refresh()


def _thumbnail(entry: ImageEntry) -> QImage:
    path = Path(entry.path)
    with (
        FrameImagery(path, entry.name, None, None)
        if entry.frame
        else Imagery(path, bands=entry.bands, turns=entry.turns)
    ) as imagery:
        return to_image(thumbnail(imagery, 2 * _SIZE.width()))
