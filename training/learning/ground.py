"""Divides labelled ground into folds, so that a model can be scored on ground that it did not train on."""

import zlib
from dataclasses import dataclass
from math import log2, sqrt

import numpy as np
from numpy.typing import NDArray
from rasterio import warp

from ...engine.units import counted
from .patches import Layout

FOLDS = 3

_BLOCK_PX = 192
# Labels this close to a held-out block, as a share of its side, are not trained on: they show the same objects.
_MARGIN = 1 / 8
_METRES_PER_DEGREE = 111_320
_LEAST_PLACES = 6
_LEAST_PHOTOS_FOR_GAPS = 9


def blocks_at(layout: Layout, columns: NDArray[np.intp], rows: NDArray[np.intp]) -> NDArray[np.uint32]:
    """``[5, n]`` hashes: of the block under each working pixel, and of those under the corners of a margin around it.

    Blocks lie on the Earth where the image does, so overlapping images share them.
    """
    grid, salt = layout.grid, 0
    if grid.on_earth and grid.pixel_size_m and len(columns):
        x, y = grid.transform @ ((columns + 0.5) * layout.steps[0], (rows + 0.5) * layout.steps[1])
        longitude, latitude = np.array(warp.transform(grid.crs, "EPSG:4326", x, y))
        side_m = 2.0 ** round(log2(_BLOCK_PX * layout.steps[0] * grid.pixel_size_m[0]))
        x, y = np.array([longitude * np.cos(np.radians(np.round(latitude))), latitude]) * _METRES_PER_DEGREE / side_m
    else:
        x, y, salt = columns / _BLOCK_PX, rows / _BLOCK_PX, zlib.crc32(f"{layout.name} {grid.box}".encode())
    shifts = _MARGIN * np.array([[0, -1, -1, 1, 1], [0, -1, 1, -1, 1]])[..., None]
    across, down = np.floor([x + shifts[0], y + shifts[1]]).astype(np.int64)
    hashes = ((across * 73_856_093 ^ down * 19_349_663 ^ salt) % 2**30).astype(np.uint32)
    # The remainder is the fold. Diagonal stripes of blocks give each fold a share of any labelled area.
    return hashes * np.uint32(FOLDS) + ((across + down + salt) % FOLDS).astype(np.uint32)


@dataclass(frozen=True)
class Folds:
    """``runs`` gives the fold of each photo, by its place in the project, and then of its neighbours if they matter.

    Without ``runs``, blocks decide.
    """

    runs: dict[int, list[int]]

    @classmethod
    def of(cls, layouts: dict[int, Layout]) -> "Folds":
        """Photos overlap in ways that cannot be seen, but mostly with those taken just before and after."""
        if len(layouts) < 2 or all(layout.grid.on_earth for layout in layouts.values()):
            return cls({})
        own = {order: rank * min(FOLDS, len(layouts)) // len(layouts) for rank, order in enumerate(sorted(layouts))}
        reach = (-1, 1) if len(layouts) >= _LEAST_PHOTOS_FOR_GAPS else ()
        return cls({order: [fold, *(own.get(order + by, fold) for by in reach)] for order, fold in own.items()})

    def held_out(self, fold: int, blocks: NDArray[np.uint32], images: NDArray[np.intp]) -> NDArray[np.bool_]:
        if self.runs:
            return np.isin(images, [order for order, folds in self.runs.items() if folds[0] == fold])
        return blocks[0] % FOLDS == fold

    def trains(self, fold: int, blocks: NDArray[np.uint32], images: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Which samples a trial may train on while ``fold`` is held out."""
        if self.runs:
            return np.isin(images, [order for order, folds in self.runs.items() if fold not in folds])
        return (blocks % FOLDS != fold).all(0)

    def describe(self, blocks: NDArray[np.uint32], images: NDArray[np.intp], part: int = 1) -> str:
        """What these scored samples are, or nothing if they are too few. They are one ``part``th of the labels."""
        places, photos = len(np.unique(blocks[0])), len(np.unique(images))
        if places < _LEAST_PLACES / sqrt(part):
            return ""
        if self.runs:
            return f"the labels of {counted(photos, 'held-out image')}"
        return f"held-out labels in {places} blocks of ground"
