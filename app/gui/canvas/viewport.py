"""Which part of the image is on screen. North is up, and a metre is as long across as down."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import hypot, sqrt

from PySide6.QtCore import QPointF, QRectF, QSize
from PySide6.QtGui import QTransform

from ....engine.box import Box
from ....engine.imagery.grid import Grid

_MOST_SCALE = 48


@dataclass(frozen=True)
class Viewport:
    """``scale`` is screen pixels per image pixel; ``column`` and ``row`` are in the middle of the screen."""

    grid: Grid
    size: QSize
    column: float = 0
    row: float = 0
    scale: float = 1

    @cached_property
    def to_screen(self) -> QTransform:
        middle = QTransform.fromTranslate(self.size.width() / 2, self.size.height() / 2)
        return (
            QTransform.fromTranslate(-self.column, -self.row)
            * self._upright
            * QTransform.fromScale(self.scale, self.scale)
            * middle
        )

    @cached_property
    def box(self) -> Box:
        """The image pixels on screen, which may reach past the image."""
        seen = self.to_screen.inverted()[0].mapRect(QRectF(0, 0, self.size.width(), self.size.height()))
        return Box.around(seen.left(), seen.top(), seen.right(), seen.bottom())

    @property
    def units_per_screen_pixel(self) -> float:
        """Metres, or image pixels without a CRS."""
        across, down = self.grid.pixel_size_m or (1, 1)
        return sqrt(across * down) / self.scale

    def to_image(self, position: QPointF) -> tuple[float, float]:
        point = self.to_screen.inverted()[0].map(position)
        return point.x(), point.y()

    def fitted(self) -> "Viewport":
        return replace(
            self, column=self.grid.width / 2, row=self.grid.height / 2, scale=min(self._fitting_scale, _MOST_SCALE)
        )

    def panned(self, shift: QPointF) -> "Viewport":
        column, row = self.to_image(QPointF(self.size.width() / 2, self.size.height() / 2) - shift)
        return replace(self, column=min(max(column, 0), self.grid.width), row=min(max(row, 0), self.grid.height))

    def zoomed(self, factor: float, anchor: QPointF | None = None) -> "Viewport":
        """What lies under ``anchor`` stays there."""
        zoomed = replace(self, scale=min(max(self.scale * factor, min(self._fitting_scale / 4, 1)), _MOST_SCALE))
        return zoomed.panned(anchor - zoomed.to_screen.map(QPointF(*self.to_image(anchor)))) if anchor else zoomed

    @property
    def _fitting_scale(self) -> float:
        whole = self._upright.mapRect(QRectF(0, 0, self.grid.width, self.grid.height))
        return 0.97 * min(max(self.size.width(), 1) / whole.width(), max(self.size.height(), 1) / whole.height())

    @cached_property
    def _upright(self) -> QTransform:
        if self.grid.pixel_size_m is None:
            return QTransform()
        a, b, _, d, e, _ = tuple(self.grid.transform)[:6]
        stretch = sqrt(self.grid.pixel_size_m[0] / self.grid.pixel_size_m[1])
        # Qt draws much faster when both axes are scaled alike.
        stretch = 1 if abs(stretch - 1) < 0.005 else stretch
        across, down = stretch / hypot(a, d), 1 / stretch / hypot(b, e)
        return QTransform(a * across, -d * across, b * down, -e * down, 0, 0)
