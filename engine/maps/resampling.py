"""A map's classes on another grid."""

from collections.abc import Callable
from math import ceil

import numpy as np
from numpy.typing import NDArray

from ..box import Box
from ..imagery.grid import Grid
from ..imagery.warping import warp
from .legend import NO_DATA
from .source import MapSource

ReadThinned = Callable[[Box, tuple[int, int]], NDArray[np.uint8]]
_BLOCK = 2048


def resample(read: ReadThinned, source: Grid, grid: Grid) -> NDArray[np.uint8]:
    """The class under the centre of each pixel of ``grid``. Memory grows with that grid alone."""
    result = np.full(grid.box.shape, NO_DATA, np.uint8)
    needed = source.box_under(grid)
    box = needed.grown(1) & source.box
    if box.empty:
        return result
    if source.part(needed).same_as(grid):
        inside = needed & source.box
        if not inside.empty:
            result[inside.within(needed)] = read(inside, inside.shape)
        return result
    if max(grid.box.shape) > 2 * _BLOCK:
        # A long strip that lies askew on the source would need far more of it than its own size.
        for part in grid.box.split(_BLOCK):
            result[part.within(grid.box)] = resample(read, source, grid.part(part))
        return result
    thinning = max(1, min(needed.width // grid.width, needed.height // grid.height) // 4)
    shape = ceil(box.height / thinning), ceil(box.width / thinning)
    thinned = source.part(box).coarsened(box.width / shape[1], box.height / shape[0])
    return warp(read(box, shape), thinned, grid, NO_DATA)


def read_thinned(source: MapSource, box: Box, shape: tuple[int, int]) -> NDArray[np.uint8]:
    """For a map that can only be read at its own scale."""
    if shape == box.shape:
        return source.read(box)
    rows, columns = (
        start + ((np.arange(count) + 0.5) * (end - start) / count).astype(int)
        for (start, end), count in zip(box.ranges, shape, strict=True)
    )
    result = np.empty(shape, np.uint8)
    for part in box.split(_BLOCK):
        down, across = (
            slice(*np.searchsorted(at, ends)) for at, ends in zip((rows, columns), part.ranges, strict=True)
        )
        result[down, across] = source.read(part)[np.ix_(rows[down] - part.top, columns[across] - part.left)]
    return result
