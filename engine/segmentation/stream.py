"""Segments an image block by block. Reading, the network and stitching overlap, and memory stays flat."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import cv2
import numpy as np
from numpy.typing import NDArray

from ..box import Box
from ..errors import OverflightError
from ..imagery.raster import Imagery, Pixels, extent_of
from ..maps.legend import NO_DATA
from ..models.model import Tiling
from ..parallel import map_ahead, thread_pool
from ..progress import Progress, unreported
from ..runtimes.runtime import Runtime
from ..vectors.area import Area
from .plan import Index, TilePlan
from .scale import WorkingScale
from .stitching import Scores, Stitcher, blend, make_tile, share_out

# No-data is shown to the network as the grey that it pads with, so that a black or white collar does not tint its
# neighbours' classes.
_NEUTRAL = 114


@dataclass(frozen=True)
class Block:
    """A finished part of the map. Both arrays hold 255 where there is no data.

    ``scores`` lie where the runtime's stitcher keeps them, and do not come back from a cluster.
    """

    box: Box
    classes: NDArray[np.uint8]
    confidence_percent: NDArray[np.uint8]
    scores: Scores | None = None


@dataclass(frozen=True)
class _Tile:
    index: Index
    shares: dict[Index, Scores]
    valid_in_block: NDArray[np.bool_] | None


@dataclass
class _Gathered:
    index: Index
    shares: dict[Index, Scores | None]
    valid: NDArray[np.bool_] | None = None


def read_source(imagery: Imagery, box: Box, factor: int, bands: int = 3) -> Pixels:
    """The pixels that a tile is made from."""
    pixels = imagery.read(box, factor, bands=bands)
    if not pixels.valid.all():
        neutral = np.full_like(pixels.values, _NEUTRAL)
        return Pixels(np.atleast_3d(cv2.copyTo(pixels.values, pixels.valid.view(np.uint8), neutral)), pixels.valid)
    return pixels


class BlockStream:
    """The map of ``imagery`` on ``grid``, inside ``area`` if one is given."""

    def __init__(
        self, imagery: Imagery, scale: WorkingScale, tiling: Tiling, *, area: Area | None = None, bands: int = 3
    ) -> None:
        present = 3 + len(imagery.roles.others)
        if bands > present:
            raise OverflightError(f"The model needs {bands} bands, and {imagery.path.name} has {present}.")
        self.imagery, self.area, self._bands, self.scale = imagery, area, bands, scale
        self.grid = imagery.grid.coarsened(scale.factor, scale.factor)
        across, down = (step / scale.factor for step in scale.steps)
        self.plan = TilePlan.cover(self.grid.box, (across, down), tiling)
        self._matters: dict[Index, bool] = {}

    @property
    def indices(self) -> list[Index]:
        """The blocks that may hold some of the map, row by row."""
        return [index for index in self.plan.indices if self._may_matter(index)]

    def blocks(
        self, runtime: Runtime, progress: Progress = unreported, indices: Sequence[Index] | None = None
    ) -> Generator[Block, None, None]:
        """All blocks, or the given ones in about that order. Those without a valid pixel are left out."""
        wanted = self.indices if indices is None else indices
        tiles_of = {block: list(filter(self._may_matter, self.plan.tiles_of(block))) for block in wanted}
        needed = dict.fromkeys(chain.from_iterable(tiles_of.values()))
        threads = runtime.streams + 1
        with thread_pool(threads) as pool:
            tiles = map_ahead(pool, partial(self._run_tile, runtime=runtime), needed, threads)
            finish = partial(self._finish, stitcher=runtime.stitcher)
            for done, block in enumerate(map_ahead(pool, finish, self._gather(tiles, tiles_of), threads), 1):
                if block:
                    yield block
                progress(done / len(wanted))

    def _may_matter(self, index: Index) -> bool:
        if index not in self._matters:
            source, factor = self.plan.source(index), self.scale.factor
            inside = self.area is None or self.area.touches(self.grid.part(source))
            in_file = source.scaled(factor, factor) & self.imagery.grid.box
            self._matters[index] = inside and not self.imagery.written(in_file).empty
        return self._matters[index]

    def _gather(self, tiles: Iterable[_Tile], tiles_of: dict[Index, list[Index]]) -> Iterator[_Gathered]:
        """Each block once all its tiles are in. Row by row, only the thin overlaps have to wait."""
        waiting: dict[Index, _Gathered] = {}
        for tile in tiles:
            for index in filter(tiles_of.__contains__, self.plan.blocks_of(tile.index)):
                block = waiting.setdefault(index, _Gathered(index, {}))
                block.shares[tile.index] = tile.shares.get(index)
                if index == tile.index:
                    block.valid = tile.valid_in_block
                if len(block.shares) == len(tiles_of[index]):
                    yield waiting.pop(index)

    def _run_tile(self, index: Index, runtime: Runtime) -> _Tile:
        source = self.plan.source(index)
        pixels = read_source(self.imagery, source, self.scale.factor, self._bands)
        wanted = pixels.valid & self.area.mask(self.grid.part(source)) if self.area else pixels.valid
        if not wanted.any():
            return _Tile(index, {}, None)
        crop = self.plan.crop(index, extent_of(pixels.valid, source))
        tile = make_tile(self.plan, index, pixels.values)[crop.within(self.plan.tile(index))]
        shares = share_out(self.plan, index, runtime.for_stitching(tile), runtime.stitcher, crop)
        valid = wanted[self.plan.block(index).within(source)]
        return _Tile(index, shares, valid if valid.any() else None)

    def _finish(self, block: _Gathered, stitcher: Stitcher) -> Block | None:
        if block.valid is None:
            return None
        shares = [share for tile in self.plan.tiles_of(block.index) if (share := block.shares.get(tile))]
        scores = blend(self.plan, block.index, shares, stitcher)
        box = self.plan.block(block.index)
        if block.valid.all():
            return Block(box, *stitcher.choose(box, self.plan.scale, scores), scores)
        part, planes = extent_of(block.valid, box), np.full((2, *box.shape), NO_DATA, np.uint8)
        inside = part.within(box)
        for plane, chosen in zip(planes, stitcher.choose(part, self.plan.scale, scores), strict=True):
            np.copyto(plane[inside], chosen, where=block.valid[inside])
        return Block(box, planes[0], planes[1], scores)
