"""A small map of the flight: its track, the drone and what it sees, over an orthophoto if there is one."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QImage,
    QMouseEvent,
    QPainter,
    QPainterPath,
    QPaintEvent,
    QPen,
    QPolygonF,
    QResizeEvent,
    QShowEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget
from rasterio import Affine

from ....engine.imagery.grid import Grid
from ....engine.video.flight import Flight
from ..canvas.decorations import draw_cased, draw_scale_and_north
from ..canvas.tiles import to_image
from ..canvas.viewport import Viewport
from ..jobs import Job, Jobs
from ..theme import ACCENT
from .recording import Recording

_MOST_TRACK_POINTS = 600
_CLICK_PX = 4
_SEEN = QColor("#ffc21a")


class FlightMap(QWidget):
    """A frame's ``picture``, where one is given, is laid on the ground at ``opacity``."""

    picked = Signal(float, float)
    """With a place that was clicked, in the flight's CRS."""

    def __init__(self, jobs: Jobs, recording: Recording) -> None:
        super().__init__()
        self._jobs, self._recording = jobs, recording
        self.flight: Flight | None = None
        self.picture: NDArray[np.uint8] | None = None
        self.index, self.opacity = 0, 0.6
        self._viewport: Viewport | None = None
        self._backdrop: tuple[QRectF, QImage] | None = None
        self._track, self._fitted = QPainterPath(), True
        self._job: Job | None = None
        self._pressed = self._pointer = QPointF()
        self._soon = QTimer(self, singleShot=True, interval=80)
        self._soon.timeout.connect(self._fetch_backdrop)
        recording.backdrop_changed.connect(self._fetch_backdrop)
        self.setMinimumSize(200, 160)
        self.setCursor(Qt.CursorShape.CrossCursor)

    def show_flight(self, flight: Flight | None) -> None:
        """The view stays where it is while only the camera's settings change."""
        same = flight and self.flight and flight.telemetry is self.flight.telemetry
        self.flight = flight
        if not same:
            self._backdrop, self._track, self._fitted = None, QPainterPath(), True
            self._viewport = Viewport(flight.surroundings, self.size()).fitted() if flight else None
            for line in flight.track(_MOST_TRACK_POINTS) if flight else ():
                self._track.addPolygon(self._polygon(line))
            self._soon.start()
        self.update()

    def show_frame(self, index: int, picture: NDArray[np.uint8] | None = None) -> None:
        self.index, self.picture = index, picture
        self.update()

    def zoom_to_frame(self) -> None:
        camera = self.flight.camera(self.index) if self.flight else None
        if self._viewport and camera and camera.footprint is not None:
            seen = self._polygon(camera.footprint).boundingRect()
            scale = 0.8 * min(self.width() / max(seen.width(), 1), self.height() / max(seen.height(), 1))
            self._look_at(replace(self._viewport, column=seen.center().x(), row=seen.center().y(), scale=scale))

    def on_screen(self, x: float, y: float) -> QPointF:
        assert self._viewport is not None
        return self._viewport.to_screen.map(self._polygon(np.array([[x, y]]))).at(0)

    def stop(self) -> None:
        self._soon.stop()
        if self._job:
            self._job.abandon()

    def paintEvent(self, event: QPaintEvent) -> None:
        flight, viewport = self.flight, self._viewport
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().dark())
            if flight is None or viewport is None:
                return
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            if self._backdrop:
                painter.drawImage(viewport.to_screen.mapRect(self._backdrop[0]), self._backdrop[1])
            index = min(self.index, len(flight.xy) - 1)
            camera = flight.camera(index)
            if camera and self.picture is not None:
                painter.setOpacity(self.opacity if self._backdrop else 1)
                painter.drawImage(self.rect(), to_image(camera.drape(self.picture, self._screen_grid(viewport, 1))))
                painter.setOpacity(1)
            if camera and camera.footprint is not None:
                painter.setPen(QPen(_SEEN, 1.5))
                painter.setBrush(QColor(_SEEN.red(), _SEEN.green(), _SEEN.blue(), 50 * (self.picture is None)))
                painter.drawPolygon(viewport.to_screen.map(self._polygon(camera.footprint)))
            draw_cased(painter, viewport.to_screen.map(self._track))
            if np.isfinite(flight.xy[index]).all():
                painter.setPen(QPen(QColor("white"), 2))
                painter.setBrush(ACCENT)
                painter.drawEllipse(self.on_screen(*flight.xy[index]), 6, 6)
            draw_scale_and_north(painter, viewport)

    def showEvent(self, event: QShowEvent) -> None:
        self._soon.start()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._viewport:
            resized = replace(self._viewport, size=self.size())
            self._look_at(resized.fitted() if self._fitted else resized, fitted=self._fitted)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self._viewport:
            self._look_at(self._viewport.zoomed(1.5 ** (event.angleDelta().y() / 120), event.position()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = self._pointer = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        before, self._pointer = self._pointer, event.position()
        if self._viewport:
            self._look_at(self._viewport.panned(self._pointer - before))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._viewport and (event.position() - self._pressed).manhattanLength() < _CLICK_PX:
            self.picked.emit(*self._viewport.grid.transform @ self._viewport.to_image(event.position()))

    def _look_at(self, viewport: Viewport, *, fitted: bool = False) -> None:
        self._viewport, self._fitted = viewport, fitted
        self._soon.start()
        self.update()

    def _polygon(self, points: NDArray[np.float64]) -> QPolygonF:
        """From the flight's CRS to the cells of the viewport's grid."""
        assert self._viewport is not None
        columns, rows = ~self._viewport.grid.transform @ tuple(points.T)
        return QPolygonF([QPointF(*point) for point in zip(columns.tolist(), rows.tolist(), strict=True)])

    def _screen_grid(self, viewport: Viewport, sharpness: float) -> Grid:
        corner = Affine.translation(*viewport.to_image(QPointF(0, 0))) @ Affine.scale(1 / viewport.scale / sharpness)
        size = self.size() * sharpness
        return Grid(size.width(), size.height(), viewport.grid.transform @ corner, viewport.grid.crs)

    def _fetch_backdrop(self) -> None:
        pictures, viewport = self._recording.backdrop, self._viewport
        self.stop()
        if pictures and viewport and self.isVisible():
            grid, area = self._screen_grid(viewport, self.devicePixelRatioF()), QRectF(self.rect())

            def show(image: QImage) -> None:
                self._backdrop = viewport.to_screen.inverted()[0].mapRect(area), image
                self.update()

            self._job = self._jobs.start(None, lambda _: to_image(pictures.picture_on(grid)), show)
