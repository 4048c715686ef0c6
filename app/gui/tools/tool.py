"""The base of all tools, which by itself pans the map."""

from collections.abc import Sequence

import shapely
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath

from ....engine.maps.shapes import Point
from ..canvas.viewport import Viewport
from ..workspace import Workspace


class Tool:
    """Points are in the image's pixels."""

    title, icon, shortcut = "Pan", "hand-back-right-outline", "P"
    hint = "Drag to pan and scroll to zoom. Hold Q to peek under the overlays."
    cursor = Qt.CursorShape.OpenHandCursor
    pans = True
    paints = sized = False

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    def start(self) -> None:
        """The user has picked this tool."""

    def press(self, point: Point, viewport: Viewport) -> None: ...

    def drag(self, point: Point) -> None: ...

    def release(self) -> None: ...

    def finish(self) -> bool:
        """Enter, a double click or a right click. Returns whether there was something to finish."""
        return False

    def take_back(self) -> None:
        """Backspace."""

    def escape(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Drop whatever is half done."""

    def draw(self, painter: QPainter, viewport: Viewport, pointer: QPointF | None, settled: bool) -> None:
        """In screen pixels. ``settled`` says that the tiles show everything that has been saved."""

    def class_colour(self) -> QColor:
        sheet = self.workspace.sheet
        colour = QColor(sheet.classes.legend[self.workspace.class_position].colour if sheet else "white")
        colour.setAlpha(170)
        return colour


def screen_path(points: Sequence[Point], viewport: Viewport) -> QPainterPath:
    path = QPainterPath(QPointF(*points[0]))
    for point in points[1:]:
        path.lineTo(*point)
    return viewport.to_screen.map(path)


def shape_path(shape: shapely.Geometry, viewport: Viewport) -> QPainterPath:
    path = QPainterPath()
    for ring in shapely.get_rings(shapely.get_parts(shape)):
        path.addPath(screen_path(list(ring.coords), viewport))
    return path
