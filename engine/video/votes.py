"""The votes of many views for the class of each cell on the ground. Memory stays flat however far the flight goes."""

from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from ..box import Box
from ..imagery.grid import Grid
from ..maps.legend import NO_DATA
from .camera import Camera

TILE = 256

_MOST_BYTES = 192 * 2**20
# A correction outvotes any number of views of the model.
_CORRECTED_WEIGHT = 1e6


@dataclass(frozen=True)
class View:
    """``confidence_percent`` is 255 where the class was set by hand. ``picture`` is RGB, as large as ``classes``."""

    camera: Camera
    classes: NDArray[np.uint8]
    confidence_percent: NDArray[np.uint8]
    picture: NDArray[np.uint8] | None = None


@dataclass(frozen=True)
class Outcome:
    """A tile of the fused map. ``picture`` is RGBA from the view that saw each cell best."""

    box: Box
    classes: NDArray[np.uint8]
    confidence_percent: NDArray[np.uint8]
    picture: NDArray[np.uint8]


class Votes:
    """Tiles that have not been seen for a while wait in the folder ``scratch``."""

    def __init__(self, grid: Grid, classes: int, scratch: Path) -> None:
        self.grid, self._classes, self._scratch = grid, classes, scratch
        self._tiles: OrderedDict[Box, NDArray[np.float32]] = OrderedDict()
        self._seen: set[Box] = set()

    def add(self, view: View) -> None:
        outline = view.camera.footprint
        if outline is None:
            return
        columns, rows = ~self.grid.transform @ tuple(outline.T)
        covered = Box.around(columns.min(), rows.min(), columns.max(), rows.max()).grown(1) & self.grid.box
        for tile in covered.scaled(1 / TILE, 1 / TILE).scaled(TILE, TILE).split(TILE):
            self._add_to(tile & self.grid.box, view)

    def outcomes(self) -> Iterator[Outcome]:
        for box in sorted(self._seen, key=lambda box: (box.top, box.left)):
            *_, total, _, colours = tile = self._tile(box)
            votes, unseen = tile[: self._classes], total == 0
            classes = votes.argmax(0).astype(np.uint8)
            confidence = np.rint(100 * votes.max(0) / np.where(unseen, 1, total)).astype(np.uint8)
            classes[unseen] = confidence[unseen] = NO_DATA
            yield Outcome(box, classes, confidence, colours.view(np.uint8).reshape(*box.shape, 4))

    def _add_to(self, box: Box, view: View) -> None:
        columns, rows, weight = view.camera.look(self.grid.part(box), (view.classes.shape[1], view.classes.shape[0]))
        if not weight.any():
            return
        classes, confidence = (
            cv2.remap(plane, columns, rows, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
            for plane in (view.classes, view.confidence_percent)
        )
        *_, total, best, colours = tile = self._tile(box)
        if view.picture is not None:
            picture = cv2.remap(view.picture, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            rgba = cv2.cvtColor(picture, cv2.COLOR_RGB2RGBA).view(np.uint32)[..., 0]
            np.copyto(colours.view(np.uint32), rgba, where=weight > best)
            np.maximum(best, weight, out=best)
        weight[classes == NO_DATA] = 0
        weight[confidence == NO_DATA] *= _CORRECTED_WEIGHT
        total += weight
        weight *= confidence.clip(1, 100) * np.float32(0.01)
        for position in np.flatnonzero(cv2.calcHist([classes], [0], None, [self._classes], [0, self._classes])):
            cv2.accumulate(weight, tile[position], (classes == position).view(np.uint8))

    def _tile(self, box: Box) -> NDArray[np.float32]:
        """A plane for each class, then the weight of all votes, that of the best view, and its RGBA as four bytes."""
        if box not in self._tiles:
            fresh = box not in self._seen
            self._tiles[box] = (
                np.zeros((self._classes + 3, *box.shape), np.float32) if fresh else np.load(self._at(box))
            )
            self._seen.add(box)
        self._tiles.move_to_end(box)
        while len(self._tiles) > max(1, _MOST_BYTES // (4 * (self._classes + 3) * TILE**2)):
            oldest, tile = self._tiles.popitem(last=False)
            np.save(self._at(oldest), tile)
        return self._tiles[box]

    def _at(self, box: Box) -> Path:
        return self._scratch / f"votes-{box.left}-{box.top}.npy"
