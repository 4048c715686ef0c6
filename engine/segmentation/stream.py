"""Segments an image block by block. Reading, the network and stitching overlap, and memory stays flat."""

from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..box import Box
from ..errors import OverflightError
from ..imagery.raster import Imagery
from ..maps.legend import NO_DATA
from ..models.model import Tiling
from ..parallel import map_ahead, thread_pool
from ..progress import Progress, unreported
from ..runtimes.runtime import Runtime
from ..vectors.area import Area
from .plan import Index, TilePlan
from .scale import WorkingScale
from .stitching import Scores, blend, decide, make_tile, share_out

# No-data is shown to the network as the grey that it pads with, so that a black or white collar does not tint its
# neighbours' classes.
_NEUTRAL = 114


@dataclass(frozen=True)
class Block:
    """A finished part of the map. Both arrays hold 255 where there is no data."""

    box: Box
    classes: NDArray[np.uint8]
    confidence_percent: NDArray[np.uint8]
    scores: Scores


@dataclass(frozen=True)
class _Tile:
    index: Index
    shares: dict[Index, Scores]
    valid_in_block: NDArray[np.bool_] | None


class BlockStream:
    """The map of ``imagery`` on ``grid``, inside ``area`` if one is given."""

    def __init__(
        self, imagery: Imagery, scale: WorkingScale, tiling: Tiling, *, area: Area | None = None, bands: int = 3
    ) -> None:
        present = 3 + len(imagery.roles.others)
        if bands > present:
            raise OverflightError(f"The model needs {bands} bands, and {imagery.path.name} has {present}.")
        self._imagery, self._area, self._bands, self._factor = imagery, area, bands, scale.factor
        self.grid = imagery.grid.coarsened(scale.factor, scale.factor)
        across, down = (step / scale.factor for step in scale.steps)
        self.plan = TilePlan.cover(self.grid.box, (across, down), tiling)

    def blocks(self, runtime: Runtime, progress: Progress = unreported) -> Generator[Block, None, None]:
        """Row by row. Blocks without a valid pixel are left out."""
        area, plan = self._area, self.plan
        indices = [index for index in plan.indices if not area or area.touches(self.grid.part(plan.source(index)))]
        threads = runtime.streams + 1
        with thread_pool(threads) as pool:
            tiles = map_ahead(pool, lambda index: self._run_tile(index, runtime), indices, threads)
            for done, block in enumerate(map_ahead(pool, self._finish, _with_neighbours(tiles), threads), 1):
                if block:
                    yield block
                progress(done / len(indices))

    def _run_tile(self, index: Index, runtime: Runtime) -> _Tile:
        source = self.plan.source(index)
        pixels = self._imagery.read(source, self._factor, bands=self._bands)
        wanted = pixels.valid & self._area.mask(self.grid.part(source)) if self._area else pixels.valid
        if not wanted.any():
            return _Tile(index, {}, None)
        if not pixels.valid.all():
            pixels.values[~pixels.valid] = _NEUTRAL
        logits = runtime(make_tile(self.plan, index, pixels.values))
        valid = wanted[self.plan.block(index).within(source)]
        return _Tile(index, share_out(self.plan, index, logits), valid if valid.any() else None)

    def _finish(self, ready: tuple[_Tile, list[Scores]]) -> Block | None:
        tile, shares = ready
        if tile.valid_in_block is None:
            return None
        scores = blend(self.plan, tile.index, shares)
        classes, confidence = decide(self.plan, tile.index, scores)
        if not tile.valid_in_block.all():
            classes[~tile.valid_in_block] = confidence[~tile.valid_in_block] = NO_DATA
        return Block(self.plan.block(tile.index), classes, confidence, scores)


def _with_neighbours(tiles: Iterable[_Tile]) -> Iterator[tuple[_Tile, list[Scores]]]:
    """Each tile with all the shares of its block. Only the thin overlaps wait for the next row."""
    waiting: dict[Index, list[Scores]] = defaultdict(list)
    for tile in tiles:
        for block, share in tile.shares.items():
            waiting[block].append(share)
        yield tile, waiting.pop(tile.index, [])
