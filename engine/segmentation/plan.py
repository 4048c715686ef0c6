"""The global tile plan: which tiles the network sees, how they are weighted, and which block each one finishes."""

from dataclasses import dataclass
from itertools import product
from math import ceil

import numpy as np
from numpy.typing import NDArray

from ..box import Box
from ..models.model import TILE_STEP_PX, Tiling

Index = tuple[int, int]
"""A tile's row and column."""

# A runtime prepares anew for each shape, so cropped tiles come in few sizes.
_CROPPED_SIZES = (128, 256, 384, 512, 768)
_CONTEXT_PX = 32


@dataclass(frozen=True)
class Axis:
    """Along one side of ``length`` working pixels, ``count`` tiles of ``size`` start ``step`` apart."""

    length: int
    size: int
    step: int
    count: int
    fixed: bool = False

    @classmethod
    def plan(cls, length: int, most: int, overlap: int, *, fixed: bool) -> "Axis":
        overlap = min(overlap, most // 2)
        count = max(1, ceil((length - overlap) / (most - overlap)))
        # Tiles that share the length evenly waste less than full ones with a last one that is nearly empty.
        even = ceil((max(length - overlap, 0) / count + overlap) / TILE_STEP_PX) * TILE_STEP_PX
        size = most if fixed else min(most, max(even, 2 * overlap if count > 1 else 0))
        return cls(length, size, size - overlap, count, fixed)

    @property
    def overlap(self) -> int:
        return self.size - self.step

    def block_edge(self, index: int) -> int:
        """Where block ``index`` starts: inside the rim where its own tile has no weight, so that it needs only that
        tile and the one before, even for the neighbouring cells that enlarging reads."""
        return 0 if index == 0 else self.length if index == self.count else index * self.step + self.overlap // 8

    def crop(self, index: int, start: int, stop: int) -> tuple[int, int]:
        """The stretch of tile ``index`` that the network has to see, if all its data lies in the given one."""
        first = index * self.step
        start = max(start - first - _CONTEXT_PX, 0) // TILE_STEP_PX * TILE_STEP_PX
        needed = min(stop - first + _CONTEXT_PX, self.size) - start
        size = next((size for size in _CROPPED_SIZES if needed <= size < self.size and not self.fixed), self.size)
        start = first + min(start, self.size - size)
        return start, start + size

    def alike(self, index: int) -> int:
        """The first tile that has the same weights as this one."""
        return index if index == self.count - 1 else min(index, 1)

    def weights(self, index: int, cells: int) -> NDArray[np.float32]:
        """Nothing in the outer quarter of an overlap, where a network lacks context, and a ramp across its middle."""
        centres = (np.arange(cells, dtype=np.float32) + 0.5) * (self.size / cells)
        weights = np.ones(cells, np.float32)
        if index > 0:
            weights *= np.clip(2 * centres / self.overlap - 0.5, 0, 1)
        if index < self.count - 1:
            weights *= np.clip(2 * (self.size - centres) / self.overlap - 0.5, 0, 1)
        return weights


@dataclass(frozen=True)
class TilePlan:
    """Tiles lie on the working grid. Blocks lie on the output grid, which they cover exactly once.

    ``scale`` is the number of output pixels in a working pixel, across and down.
    """

    output: Box
    scale: tuple[float, float]
    columns: Axis
    rows: Axis

    @classmethod
    def cover(cls, output: Box, scale: tuple[float, float], tiling: Tiling) -> "TilePlan":
        columns, rows = (
            Axis.plan(ceil(length / factor - 1e-6), most, tiling.overlap, fixed=tiling.fixed)
            for length, factor, most in zip((output.width, output.height), scale, tiling.shape[::-1], strict=True)
        )
        return cls(output, scale, columns, rows)

    @property
    def indices(self) -> list[Index]:
        return list(product(range(self.rows.count), range(self.columns.count)))

    def tile(self, index: Index) -> Box:
        """In working pixels. It may reach past the image's right and bottom edges."""
        top, left = index[0] * self.rows.step, index[1] * self.columns.step
        return Box(left, top, left + self.columns.size, top + self.rows.size)

    def source(self, index: Index) -> Box:
        """The output pixels that the tile is made from."""
        box = self.tile(index).scaled(*self.scale)
        return (box if self.scale == (1, 1) else box.grown(1)) & self.output

    def crop(self, index: Index, data: Box) -> Box:
        """The part of the tile that the network has to see, if only the output pixels of ``data`` hold any."""
        data = data.scaled(1 / self.scale[0], 1 / self.scale[1])
        left, right = self.columns.crop(index[1], data.left, data.right)
        top, bottom = self.rows.crop(index[0], data.top, data.bottom)
        return Box(left, top, right, bottom)

    def block(self, index: Index) -> Box:
        row, column = index
        left, right = (ceil(self.columns.block_edge(each) * self.scale[0]) for each in (column, column + 1))
        top, bottom = (ceil(self.rows.block_edge(each) * self.scale[1]) for each in (row, row + 1))
        return Box(left, top, right, bottom) & self.output

    def settled(self, index: Index) -> Box:
        """The working pixels, from the origin on, where no later tile has any weight."""
        right, bottom = (
            axis.length if at == axis.count - 1 else (at + 1) * axis.step + axis.overlap // 4
            for axis, at in ((self.columns, index[1]), (self.rows, index[0]))
        )
        return Box(0, 0, right, bottom)

    def tiles_of(self, block: Index) -> list[Index]:
        row, column = block
        return list(product(range(max(row - 1, 0), row + 1), range(max(column - 1, 0), column + 1)))

    def blocks_of(self, tile: Index) -> list[Index]:
        row, column = tile
        return list(
            product(range(row, min(row + 2, self.rows.count)), range(column, min(column + 2, self.columns.count)))
        )
