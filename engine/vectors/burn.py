"""Polygons onto a grid."""

from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio import features

from ..imagery.grid import Grid

_MARGIN_PX = 12.3719


def bounds_around(grid: Grid) -> tuple[float, float, float, float]:
    """To clip by. GEOS fails where the rectangle runs through a shape's corners, so it keeps off the pixels' own."""
    (left, bottom, right, top), margin = grid.bounds, _MARGIN_PX * abs(grid.transform.determinant) ** 0.5
    return left - margin, bottom - margin, right + margin, top + margin


def burn(target: NDArray[np.uint8], grid: Grid, shapes: Sequence[tuple[shapely.Geometry, int]]) -> None:
    """Each pixel whose centre a shape covers gets that shape's value; later shapes lie on top."""
    # A road network would otherwise be converted whole for every block.
    clipped = shapely.clip_by_rect([shape for shape, _ in shapes], *bounds_around(grid))
    visible = [(shape, int(value)) for shape, (_, value) in zip(clipped, shapes, strict=True) if not shape.is_empty]
    if visible:
        features.rasterize(visible, out=target, transform=grid.transform)
