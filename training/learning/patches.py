"""An image as Learn sees it: the tiles of its segmentation, each with the ground that is its alone."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from threading import Lock

import cv2
import numpy as np
from numpy.typing import NDArray

from ...engine.box import Box
from ...engine.imagery.grid import Grid
from ...engine.imagery.raster import Imagery
from ...engine.models.card import Card
from ...engine.models.features import STRIDE
from ...engine.models.model import Tiling
from ...engine.segmentation.plan import Index, TilePlan
from ...engine.segmentation.scale import working_scale
from ...engine.segmentation.stitching import make_tile
from ...engine.segmentation.stream import BlockStream, read_source

MOST_CACHED_BYTES = 480 * 2**20


@dataclass(frozen=True)
class Layout:
    """``steps`` is the image pixels in a working pixel. Boxes are in working pixels."""

    name: str
    grid: Grid
    plan: TilePlan
    steps: tuple[float, float]
    factor: int

    @classmethod
    def of(cls, imagery: Imagery, card: Card, resolution_cm: float | None) -> "Layout":
        scale = working_scale(imagery, card, resolution_cm if imagery.pixel_size_m else None)
        plan = BlockStream(imagery, scale, Tiling.of(card)).plan
        return cls(imagery.name, imagery.grid, plan, scale.steps, scale.factor)

    @cached_property
    def owned(self) -> dict[Index, Box]:
        """Each tile's share of the image. Neighbours meet in the middle of their overlap."""
        rows, columns = (
            [0, *(at * axis.step + axis.overlap // 2 for at in range(1, axis.count)), axis.length]
            for axis in (self.plan.rows, self.plan.columns)
        )
        return {(i, j): Box(columns[j], rows[i], columns[j + 1], rows[i + 1]) for i, j in self.plan.indices}

    @cached_property
    def _working(self) -> Grid:
        return Grid(self.grid.width, self.grid.height).coarsened(*self.steps)

    def pixel_grid(self, box: Box) -> Grid:
        """The box as a grid whose coordinates are the image's pixels."""
        return self._working.part(box)

    def under(self, view: Box) -> list[Index]:
        """The tiles that own some of these image pixels, from the middle outwards."""
        box = view.scaled(1 / self.steps[0], 1 / self.steps[1])

        def distance(index: Index) -> float:
            own = self.owned[index]
            return np.hypot(own.left + own.right - box.left - box.right, own.top + own.bottom - box.top - box.bottom)

        return sorted((index for index, own in self.owned.items() if not (own & box).empty), key=distance)

    def read(self, imagery: Imagery, index: Index) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
        """The tile's pixels, and which of them hold data."""
        pixels = read_source(imagery, self.plan.source(index), self.factor)
        tile = make_tile(self.plan, index, pixels.values)
        if pixels.valid.all():
            return tile, np.ones(tile.shape[:2], bool)
        return tile, make_tile(self.plan, index, pixels.valid.view(np.uint8)[..., None])[..., 0] > 0


@dataclass(frozen=True)
class Patch:
    """``values`` is ``[channels, h, w]`` at the network's stride over ``tile``; ``valid`` covers ``own``."""

    tile: Box
    own: Box
    values: NDArray[np.float32]
    valid: NDArray[np.bool_]

    def at(self, columns: NDArray[np.intp], rows: NDArray[np.intp]) -> NDArray[np.float32]:
        """``[channels, n]`` at working pixels, enlarged as logits are before a class is chosen."""
        x, y = ((at - start + 0.5) / STRIDE - 0.5 for at, start in ((columns, self.tile.left), (rows, self.tile.top)))
        if not (len(x) and len(self.values)):
            return np.zeros((len(self.values), len(x)), np.float32)
        places = np.dstack([x, y]).astype(np.float32)
        return np.vstack(
            [cv2.remap(plane, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE) for plane in self.values]
        )


class PatchCache:
    """The features of the patches that were used last. Threads may share it."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._patches: OrderedDict[Hashable, Patch] = OrderedDict()
        self._lock = Lock()

    def get(self, name: Hashable, make: Callable[[], Patch]) -> Patch:
        with self._lock:
            patch = self._patches.get(name)
        patch = patch or make()
        with self._lock:
            self._patches[name] = patch
            self._patches.move_to_end(name)
            while sum(each.values.nbytes for each in self._patches.values()) > self._most_bytes:
                self._patches.popitem(last=False)
        return patch
