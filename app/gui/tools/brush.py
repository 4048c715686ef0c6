"""The brush and the eraser."""

from math import dist

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from ....engine.maps.shapes import Point, brush_stroke
from ..canvas.decorations import draw_cased
from ..canvas.viewport import Viewport
from ..workspace import Workspace
from .tool import Tool, screen_path


class Brush(Tool):
    title, icon, shortcut = "Brush", "brush", "B"
    hint = "Drag to paint. 1–9: class. [ and ]: size."
    cursor = Qt.CursorShape.CrossCursor
    pans, paints, sized = False, True, True

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._points: list[Point] = []
        self._radius = 1.0
        self._saved = False

    def press(self, point: Point, viewport: Viewport) -> None:
        # Under three quarters of a pixel, a dab could miss every pixel's centre.
        self._points, self._saved, self._radius = (
            [point],
            False,
            max(self.workspace.brush_px / 2 / viewport.scale, 0.75),
        )

    def drag(self, point: Point) -> None:
        if self._points and dist(point, self._points[-1]) > self._radius / 8:
            self._points.append(point)

    def release(self) -> None:
        if self._points:
            stroke = brush_stroke(self._points, self._radius)
            self._saved = self.workspace.paint(self.title.lower(), stroke, erase=not self.paints)
            if self._saved:
                self.workspace.show_layer("corrections")
            else:
                self.reset()

    def reset(self) -> None:
        self._points = []

    def draw(self, painter: QPainter, viewport: Viewport, pointer: QPointF | None, settled: bool) -> None:
        # A saved stroke stays drawn here until the tiles under it have caught up.
        if self._saved and settled:
            self.reset()
        if self._points:
            colour = self.class_colour() if self.paints else QColor(255, 255, 255, 130)
            pen = QPen(
                colour, 2 * self._radius * viewport.scale, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin
            )
            last = self._points[-1]
            painter.strokePath(screen_path([*self._points, (last[0] + 0.01, last[1])], viewport), pen)
        if pointer is not None:
            ring = QPainterPath()
            ring.addEllipse(pointer, self.workspace.brush_px / 2, self.workspace.brush_px / 2)
            draw_cased(painter, ring)


class Eraser(Brush):
    title, icon, shortcut = "Eraser", "eraser", "E"
    hint = "Drag to remove corrections; the model's map shows again."
    paints = False
