"""What is drawn over the map in screen pixels: the scale bar, the north arrow, the swipe handle and tags."""

from math import floor, log10

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QPolygonF

from ....engine.units import length_text
from .viewport import Viewport

_PLATE, _WHITE = QColor(20, 24, 30, 190), QColor("white")


def draw_scale_and_north(painter: QPainter, viewport: Viewport) -> None:
    on_ground, per_pixel = viewport.grid.crs is not None, viewport.units_per_screen_pixel
    power = 10.0 ** floor(log10(130 * per_pixel))
    length = max(step * power for step in (1, 2, 5) if step * power <= 130 * per_pixel)
    width, bottom = length / per_pixel, viewport.size.height() - 10
    _plate(painter, QRectF(10, bottom - 32, width + 20, 32))
    painter.setPen(QPen(_WHITE, 1.5))
    painter.drawPolyline([QPointF(x, bottom - y) for x, y in ((20, 12), (20, 7), (20 + width, 7), (20 + width, 12))])
    painter.drawText(
        QRectF(10, bottom - 31, width + 20, 20), Qt.AlignmentFlag.AlignCenter, length_text(length, on_ground=on_ground)
    )
    if viewport.grid.on_earth:
        x, y = viewport.size.width() - 24, bottom - 42
        _plate(painter, QRectF(x - 14, y, 28, 42))
        painter.setBrush(_WHITE)
        painter.drawPolygon(QPolygonF([QPointF(x + dx, y + dy) for dx, dy in ((0, 5), (6, 21), (0, 17), (-6, 21))]))
        painter.setPen(_WHITE)
        painter.drawText(QRectF(x - 14, y + 22, 28, 18), Qt.AlignmentFlag.AlignCenter, "N")


def draw_swipe(painter: QPainter, x: float, height: int) -> None:
    path = QPainterPath(QPointF(x, 0))
    path.lineTo(x, height)
    draw_cased(painter, path)
    painter.setBrush(_PLATE)
    painter.drawEllipse(QPointF(x, height / 2), 13, 13)
    painter.drawText(QRectF(x - 13, height / 2 - 13, 26, 24), Qt.AlignmentFlag.AlignCenter, "‹ ›")


def draw_cased(painter: QPainter, path: QPainterPath, *, dashed: bool = False) -> None:
    """A white line in a dark casing, which shows on any ground."""
    painter.strokePath(path, QPen(QColor(0, 0, 0, 150), 3.2))
    painter.setPen(QPen(_WHITE, 1.4, Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine))
    painter.strokePath(path, painter.pen())


def draw_tag(painter: QPainter, anchor: QPointF, text: str) -> None:
    rect = QRectF(painter.fontMetrics().boundingRect(text)).adjusted(-8, -4, 8, 4)
    rect.moveTopLeft(anchor + QPointF(12, 12))
    _plate(painter, rect)
    painter.setPen(_WHITE)
    painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, text)


def _plate(painter: QPainter, rect: QRectF) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(_PLATE)
    painter.drawRoundedRect(rect, 4, 4)
