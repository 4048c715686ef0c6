"""From pixels to a tile, and from tiles' logits to a block of the map. Pure functions of the tile plan."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ..box import Box
from .plan import Axis, Index, TilePlan

_INVERSE_LINEAR = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
# Enlarging works through strips of this many pixels, which stay in the processor's cache.
_STRIP_PIXELS = 2**16


@dataclass(frozen=True)
class Scores:
    """Logits ``[classes, h, w]`` for ``cells``, a box on the grid of ``stride`` working pixels."""

    cells: Box
    stride: float
    logits: NDArray[np.float32]


class Stitcher:
    """The array operations that stitching needs, in NumPy. A runtime whose logits stay on a card brings its own."""

    def __init__(self) -> None:
        self.weights = lru_cache(32)(self._make_weights)

    def placed(self, array: NDArray[Any]) -> Any:
        return array

    def zeros(self, shape: tuple[int, ...]) -> Any:
        return np.zeros(shape, np.float32)

    def fetched(self, values: Any) -> NDArray[Any]:
        return values

    def choose(
        self, box: Box, scale: tuple[float, float], scores: Scores
    ) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        return classes_on(box, scale, scores), confidence_on(box, scale, scores)

    def _make_weights(self, rows: Axis, columns: Axis, index: Index, shape: tuple[int, int]) -> Any:
        return self.placed(rows.weights(index[0], shape[0])[:, None] * columns.weights(index[1], shape[1]))


ON_CPU = Stitcher()


def make_tile(plan: TilePlan, index: Index, pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Resample the pixels of ``plan.source(index)`` to the tile, mirrored beyond the image's edge."""
    tile, source = plan.tile(index), plan.source(index)
    if plan.scale == (1, 1):
        missing = ((0, tile.height - source.height), (0, tile.width - source.width), (0, 0))
        return pixels if tile == source else np.pad(pixels, missing, "symmetric")
    matrix = _sampling(tile, plan.scale, source)
    size = (tile.width, tile.height)
    return np.atleast_3d(cv2.warpAffine(pixels, matrix, size, flags=_INVERSE_LINEAR, borderMode=cv2.BORDER_REFLECT))


def share_out(
    plan: TilePlan, index: Index, logits: Any, stitcher: Stitcher = ON_CPU, crop: Box | None = None
) -> dict[Index, Scores]:
    """The weighted logits of a tile or its ``crop``, cut into what each block needs. Overlapping weights add to one."""
    tile = plan.tile(index)
    crop = crop or tile
    _, height, width = logits.shape
    stride = crop.width / width
    seen = _cells_at(crop, stride, (height, width))
    cells = seen if crop == tile else _cells_at(tile, stride, (round(tile.height / stride), round(tile.width / stride)))
    alike = (plan.rows.alike(index[0]), plan.columns.alike(index[1]))
    weights = stitcher.weights(plan.rows, plan.columns, alike, cells.shape)
    shares = {}
    for block in plan.blocks_of(index):
        part = _cells_of(plan, block, stride) & seen
        if not part.empty:
            shares[block] = Scores(part, stride, logits[:, *part.within(seen)] * weights[part.within(cells)])
    return shares


def blend(plan: TilePlan, block: Index, shares: Sequence[Scores], stitcher: Stitcher = ON_CPU) -> Scores:
    """Add up the shares of ``plan.tiles_of(block)``, given in that order."""
    stride = shares[0].stride
    cells = _cells_of(plan, block, stride)
    logits = stitcher.zeros((len(shares[0].logits), *cells.shape))
    for share in shares:
        logits[:, *share.cells.within(cells)] += share.logits
    return Scores(cells, stride, logits)


def probabilities(logits: NDArray[np.float32]) -> NDArray[np.float32]:
    odds = np.exp(logits - logits.max(0))
    return odds / odds.sum(0)


def cell_sampling(box: Box, scale: tuple[float, float], scores: Scores) -> NDArray[np.float64]:
    """The matrix from a pixel of ``box`` to its place among the scores' cells."""
    return _sampling(box, (1 / (scale[0] * scores.stride), 1 / (scale[1] * scores.stride)), scores.cells)


def confidence_on(box: Box, scale: tuple[float, float], scores: Scores) -> NDArray[np.uint8]:
    """In percent, cell by cell. ``box`` lies on a grid with ``scale`` pixels in a working pixel."""
    percent = np.rint(100 / np.exp(scores.logits - scores.logits.max(0)).sum(0)).astype(np.uint8)
    return _resample(percent, cell_sampling(box, scale, scores), box, cv2.INTER_NEAREST)


def classes_on(box: Box, scale: tuple[float, float], scores: Scores) -> NDArray[np.uint8]:
    """Chosen after the logits are enlarged."""
    logits, cells_per_pixel = scores.logits, (1 / (scale[0] * scores.stride), 1 / (scale[1] * scores.stride))
    classes = np.empty(box.shape, np.uint8)
    winners = (logits == logits.max(0)).any(2)
    for strip in box.split(box.width, max(1, _STRIP_PIXELS // box.width)):
        rows = (strip.scaled(*cells_per_pixel).grown(1) & scores.cells).within(scores.cells)[0]
        # A class that wins no cell could only win a sliver between two others, so it is not enlarged at all.
        first, *others = np.flatnonzero(winners[:, rows].any(1)).tolist() or [0]
        chosen = classes[strip.within(box)]
        chosen[:] = first
        if not others:
            continue
        matrix = cell_sampling(strip, scale, scores)
        highest = _resample(logits[first], matrix, strip, cv2.INTER_LINEAR)
        for other in others:
            enlarged = _resample(logits[other], matrix, strip, cv2.INTER_LINEAR)
            # Classes come in rising order, so the maximum keeps the latest winner.
            np.maximum(chosen, (enlarged > highest).view(np.uint8) * np.uint8(other), out=chosen)
            np.maximum(highest, enlarged, out=highest)
    return classes


def _cells_at(box: Box, stride: float, shape: tuple[int, int]) -> Box:
    return Box(0, 0, *shape[::-1]).moved(round(box.left / stride), round(box.top / stride))


def _cells_of(plan: TilePlan, block: Index, stride: float) -> Box:
    across, down = (1 / (factor * stride) for factor in plan.scale)
    return plan.block(block).scaled(across, down).grown(1) & plan.settled(block).scaled(1 / stride, 1 / stride)


def _sampling(target: Box, steps: tuple[float, float], source: Box) -> NDArray[np.float64]:
    """The matrix from a pixel of an array over ``target`` to its centre in an array over ``source``."""
    across, down = steps
    return np.array(
        [
            [across, 0, (target.left + 0.5) * across - 0.5 - source.left],
            [0, down, (target.top + 0.5) * down - 0.5 - source.top],
        ]
    )


def _resample(plane: NDArray[Any], matrix: NDArray[np.float64], box: Box, method: int) -> NDArray[Any]:
    flags = method | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(plane, matrix, (box.width, box.height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
