"""Moves the corners of polygons that were drawn earlier."""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from ....engine.maps.corrections import Paint, Reshape
from ....engine.maps.shapes import Point, mended
from ..canvas.decorations import draw_cased
from ..canvas.viewport import Viewport
from .tool import Tool, screen_path

_REACH_PX = 10


@dataclass
class _Grip:
    paint: Paint
    moving: NDArray[np.bool_]
    shape: shapely.Geometry


class Vertices(Tool):
    title, icon, shortcut = "Move vertices", "vector-square-edit", "V"
    hint = "Drag a corner of a polygon that you drew."
    cursor = Qt.CursorShape.ArrowCursor
    pans = False
    _grip: _Grip | None = None

    def press(self, point: Point, viewport: Viewport) -> None:
        least = _REACH_PX / viewport.scale
        for paint in self._polygons(viewport):
            distances = np.linalg.norm(shapely.get_coordinates(paint.shape) - point, axis=1)
            if distances.min() <= least:
                least = distances.min()
                self._grip = _Grip(paint, distances == least, paint.shape)

    def drag(self, point: Point) -> None:
        if grip := self._grip:
            grip.shape = shapely.transform(grip.shape, lambda corners: np.where(grip.moving[:, None], point, corners))

    def release(self) -> None:
        grip, self._grip = self._grip, None
        if grip and grip.shape is not grip.paint.shape and not (shape := mended(grip.shape)).is_empty:
            self.workspace.record("moving a vertex", [Reshape(grip.paint.image, grip.paint.id, shape)])

    def reset(self) -> None:
        self._grip = None

    def draw(self, painter: QPainter, viewport: Viewport, pointer: QPointF | None, settled: bool) -> None:
        for paint in self._polygons(viewport):
            shape = self._grip.shape if self._grip and self._grip.paint is paint else paint.shape
            for ring in shapely.get_rings(shapely.get_parts(shape)):
                draw_cased(painter, screen_path(list(ring.coords), viewport))
                painter.setPen(QColor("black"))
                painter.setBrush(QColor("white"))
                for corner in ring.coords:
                    painter.drawRect(QRectF(-3.5, -3.5, 7, 7).translated(viewport.to_screen.map(QPointF(*corner))))

    def _polygons(self, viewport: Viewport) -> list[Paint]:
        sheet, box = self.workspace.sheet, viewport.box
        near = sheet.painting.near((box.left, box.top, box.right, box.bottom)) if sheet else []
        return [paint for paint in near if paint.kind == "polygon"]
