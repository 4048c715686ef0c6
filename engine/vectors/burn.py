"""Polygons onto a grid."""

from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio import features

from ..imagery.grid import Grid


def burn(target: NDArray[np.uint8], grid: Grid, shapes: Sequence[tuple[shapely.Geometry, int]]) -> None:
    """Each pixel whose centre a shape covers gets that shape's value; later shapes lie on top."""
    left, bottom, right, top = grid.bounds
    margin = (right - left + top - bottom) / 100
    around = (left - margin, bottom - margin, right + margin, top + margin)
    # A road network would otherwise be converted whole for every block.
    clipped = shapely.clip_by_rect([shape for shape, _ in shapes], *around)
    visible = [(shape, int(value)) for shape, (_, value) in zip(clipped, shapes, strict=True) if not shape.is_empty]
    if visible:
        features.rasterize(visible, out=target, transform=grid.transform)
