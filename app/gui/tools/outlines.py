"""Tools that are used by clicking corner after corner."""

import numpy as np
import shapely
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainter

from ....engine.maps.shapes import Point, outline
from ....engine.units import area_text, length_text
from ..canvas.decorations import draw_cased, draw_tag
from ..canvas.viewport import Viewport
from ..workspace import Workspace
from .tool import Tool, screen_path


class _Corners(Tool):
    cursor = Qt.CursorShape.CrossCursor
    pans = False

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._points: list[Point] = []

    def press(self, point: Point, viewport: Viewport) -> None:
        self._points.append(point)

    def take_back(self) -> None:
        del self._points[-1:]

    def reset(self) -> None:
        self._points = []

    def finish(self) -> bool:
        points, self._points = self._points, []
        if len(points) >= 3 and not (shape := outline(points)).is_empty:
            self._use(shape)
        return bool(points)

    def draw(self, painter: QPainter, viewport: Viewport, pointer: QPointF | None, settled: bool) -> None:
        if self._points:
            path = screen_path(self._with_pointer(viewport, pointer), viewport)
            path.closeSubpath()
            if self.paints:
                painter.fillPath(path, self.class_colour())
            draw_cased(painter, path, dashed=not self.paints)

    def _with_pointer(self, viewport: Viewport, pointer: QPointF | None) -> list[Point]:
        return self._points if pointer is None else [*self._points, viewport.to_image(pointer)]

    def _use(self, shape: shapely.Geometry) -> None:
        raise NotImplementedError


class PolygonTool(_Corners):
    title, icon, shortcut = "Polygon", "vector-polygon", "G"
    hint = "Click the corners; right-click or Enter finishes, Backspace takes one back."
    paints = True

    def _use(self, shape: shapely.Geometry) -> None:
        if self.workspace.paint("polygon", shape, kind="polygon"):
            self.workspace.show_layer("corrections")


class AreaTool(_Corners):
    title, icon, shortcut = "Draw an area", "selection-drag", "A"
    hint = "Click the corners of an area to segment or export; right-click finishes, Esc clears it."

    def _use(self, shape: shapely.Geometry) -> None:
        self.workspace.set_area(shape)

    def escape(self) -> None:
        if not self._points:
            self.workspace.set_area(None)
        self.reset()


class Measure(_Corners):
    title, icon, shortcut = "Measure", "ruler", "M"
    hint = "Click along a line or around an area; right-click finishes."
    _finished = False

    def press(self, point: Point, viewport: Viewport) -> None:
        self._points = [point] if self._finished else [*self._points, point]
        self._finished = False

    def finish(self) -> bool:
        self._finished = True
        return True

    def reading(self, points: list[Point], viewport: Viewport) -> str:
        size = viewport.grid.pixel_size_m
        ground = np.array(points) * (size or 1)
        text = length_text(float(np.linalg.norm(np.diff(ground, axis=0), axis=1).sum()), on_ground=bool(size))
        return text + (
            f"  ·  {area_text(outline(ground.tolist()).area, on_ground=bool(size))}" if len(points) > 2 else ""
        )

    def draw(self, painter: QPainter, viewport: Viewport, pointer: QPointF | None, settled: bool) -> None:
        if self._points:
            points = self._with_pointer(viewport, None if self._finished else pointer)
            draw_cased(painter, screen_path(points, viewport))
            draw_tag(painter, viewport.to_screen.map(QPointF(*points[-1])), self.reading(points, viewport))
