"""Outlines an object from a click or a box."""

from dataclasses import replace
from math import dist

import shapely
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen
from PySide6.QtWidgets import QApplication

from ....engine.maps.selection import Prompt
from ....engine.maps.shapes import Point
from ..canvas.decorations import draw_cased, draw_tag
from ..canvas.viewport import Viewport
from ..flows.selecting import Selecting
from ..workspace import Workspace
from .tool import Tool, screen_path, shape_path

_LEAST_BOX_PX = 6
_SUBTRACTING = Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.AltModifier


class SmartSelect(Tool):
    title, icon, shortcut = "Smart select", "auto-fix", "W"
    hint = "Click or box an object. Click to add, Shift-click to subtract, Enter to give it the class."
    cursor = Qt.CursorShape.CrossCursor
    pans, paints = False, True

    def __init__(self, workspace: Workspace, selecting: Selecting) -> None:
        super().__init__(workspace)
        self._selecting = selecting
        self._dragged: tuple[Point, Point] | None = None
        self._scale = 1.0

    def start(self) -> None:
        self._selecting.start()

    def press(self, point: Point, viewport: Viewport) -> None:
        self._dragged, self._scale = (point, point), viewport.scale

    def drag(self, point: Point) -> None:
        self._dragged = self._dragged and (self._dragged[0], point)

    def release(self) -> None:
        dragged, self._dragged, prompt = self._dragged, None, self._selecting.prompt
        if dragged and dist(*dragged) * self._scale >= _LEAST_BOX_PX:
            self._selecting.ask(Prompt(box=dragged))
        elif dragged:
            adds = not (prompt and QApplication.keyboardModifiers() & _SUBTRACTING)
            self._selecting.ask(replace(prompt, clicks=(*prompt.clicks, (dragged[0], adds))))

    def take_back(self) -> None:
        prompt = self._selecting.prompt
        self._selecting.ask(replace(prompt, clicks=prompt.clicks[:-1]) if prompt.clicks else Prompt())

    def finish(self) -> bool:
        if not self._selecting.prompt:
            return False
        self._selecting.when_answered(self._assign)
        return True

    def reset(self) -> None:
        self._dragged = None
        self._selecting.ask(Prompt())

    def draw(self, painter: QPainter, viewport: Viewport, pointer: QPointF | None, settled: bool) -> None:
        selecting = self._selecting
        selecting.follow(viewport.box)
        path = shape_path(selecting.shape, viewport)
        painter.fillPath(path, self.class_colour())
        draw_cased(painter, path)
        if corners := self._dragged or selecting.prompt.box:
            frame = QPainterPath()
            frame.addRect(screen_path(corners, viewport).boundingRect())
            draw_cased(painter, frame, dashed=True)
        painter.setPen(QPen(QColor("white"), 1.5))
        for point, adds in selecting.prompt.clicks:
            centre = viewport.to_screen.map(QPointF(*point))
            painter.setBrush(QColor("#14181e"))
            painter.drawEllipse(centre, 7, 7)
            painter.drawText(
                QRectF(centre - QPointF(7, 8), centre + QPointF(7, 7)), Qt.AlignmentFlag.AlignCenter, "−+"[adds]
            )
        if selecting.looking and pointer is not None:
            draw_tag(painter, pointer, "Looking at the view…")

    def _assign(self, shape: shapely.Geometry) -> None:
        self.reset()
        if self.workspace.paint("smart select", shape):
            self.workspace.show_layer("corrections")
