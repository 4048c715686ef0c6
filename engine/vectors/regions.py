"""Finds a map's connected regions strip by strip, and merges the specks among them into their neighbours."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..box import Box
from ..maps.legend import NO_DATA
from .graphs import Indices, components


@dataclass(frozen=True)
class Runs:
    """A strip as runs of equal pixels: where each starts in the flattened strip, and the patch that it belongs to."""

    starts: Indices
    patches: Indices

    def at(self, flat_index: Indices) -> Indices:
        return self.patches[np.searchsorted(self.starts, flat_index, "right") - 1]

    def row(self, row: int, width: int) -> "Runs":
        within = slice(*np.searchsorted(self.starts, (row * width, (row + 1) * width)))
        return Runs(self.starts[within] - row * width, self.patches[within])


@dataclass(frozen=True)
class Patches:
    """What is 4-connected within one strip. ``borders`` has rows of two patches and the length that they share.

    ``confidence`` has two columns: the sum of the percentages, and the number of pixels that have one.
    """

    classes: NDArray[np.uint8]
    pixels: NDArray[np.float64]
    least_pixels: NDArray[np.float64]
    confidence: NDArray[np.float64]
    edited: NDArray[np.bool_]
    borders: Indices


@dataclass(frozen=True)
class Regions:
    """The objects of the whole map. ``of_patch`` is indexed by the patches of all strips, numbered through."""

    of_patch: Indices
    classes: NDArray[np.uint8]
    confidence: NDArray[np.float64]
    edited: NDArray[np.bool_]
    last_strip: Indices


def find_patches(
    classes: NDArray[np.uint8],
    confidence: NDArray[np.uint8] | None,
    edited: NDArray[np.bool_] | None,
    least_pixels: NDArray[np.float64],
) -> tuple[Runs, Patches]:
    """``least_pixels`` is, for each class, the size under which a region is a speck."""
    width, flat = classes.shape[1], classes.ravel()
    changes = np.empty(flat.size, bool)
    np.not_equal(flat[1:], flat[:-1], out=changes[1:])
    changes[::width] = True
    starts = np.flatnonzero(changes)
    values, lengths = flat[starts], np.diff(starts, append=flat.size)

    # Wherever a run starts in a row or in the one below, a new pair of runs lies one above the other.
    cuts = np.flatnonzero(changes[:-width] | changes[width:])
    above, below = (np.searchsorted(starts, cuts + shift, "right") - 1 for shift in (0, width))
    shared = np.diff(cuts, append=flat.size - width)
    same = values[above] == values[below]
    count, patches = components(len(starts), above[same], below[same])

    patch_classes = np.empty(count, np.uint8)
    patch_classes[patches] = values
    pixels = _totals(patches, lengths)

    def per_patch(plane: NDArray[Any] | None) -> NDArray[np.float64]:
        if plane is None:
            return np.zeros(count)
        return _totals(patches, np.add.reduceat(plane.ravel(), starts, dtype=np.uint32))

    unrated = pixels if confidence is None else per_patch(None if edited is None else confidence == NO_DATA)
    rated = np.column_stack([per_patch(confidence) - NO_DATA * unrated * (confidence is not None), pixels - unrated])
    by_hand = per_patch(edited) > 0
    beside = np.flatnonzero(starts[1:] % width)
    first = patches[np.concatenate([above[~same], beside])]
    second = patches[np.concatenate([below[~same], beside + 1])]
    length = np.concatenate([shared[~same], np.ones(len(beside), np.intp)])
    # What was corrected by hand is never a speck.
    least = least_pixels[patch_classes] * ~by_hand
    small = pixels < least
    matters = small[first] | small[second]
    borders = _summed(first[matters], second[matters], length[matters])
    return Runs(starts, patches), Patches(patch_classes, pixels, least, rated, by_hand, borders)


def widened(runs: Runs, own_width: int, left: int, width: int) -> Runs:
    """Those of a part of a strip, with its first and last column continued to the whole ``width``."""
    rows, columns = np.divmod(runs.starts, own_width)
    return Runs(rows * width + np.where(columns > 0, columns + left, 0), runs.patches)


class RegionFinder:
    """Takes the strips' patches from top to bottom. Memory grows with the number of patches, not of pixels."""

    def __init__(self) -> None:
        self._columns: list[tuple[NDArray[Any], ...]] = []
        self._borders: list[Indices] = []
        self._row_above: Runs | None = None
        self._count = 0

    def add(self, runs: Runs, patches: Patches, strip: Box) -> int:
        """Returns the number that the strip's first patch has among all."""
        offset, width = self._count, strip.width
        runs = Runs(runs.starts, runs.patches + offset)
        self._columns.append(
            (patches.classes, patches.pixels, patches.least_pixels, patches.confidence, patches.edited)
        )
        self._borders.append(patches.borders + np.array([offset, offset, 0]))
        if self._row_above is not None:
            cuts = np.union1d(self._row_above.starts, runs.row(0, width).starts)
            self._borders.append(_summed(self._row_above.at(cuts), runs.at(cuts), np.diff(cuts, append=width)))
        self._row_above = runs.row(strip.height - 1, width)
        self._count += len(patches.classes)
        return offset

    def finish(self) -> Regions:
        classes, pixels, least, confidence, edited = (
            np.concatenate(column) for column in zip(*self._columns, strict=True)
        )
        borders = np.concatenate(self._borders)
        borders = borders[(classes[borders[:, :2]] != NO_DATA).all(1)]
        of_patch, final = _merge_specks(classes, pixels, least, borders)
        # A speck's confidence was in another class.
        total, rated = (np.bincount(of_patch, column * (final[of_patch] == classes)) for column in confidence.T)
        mean = np.divide(total / 100, rated, out=np.full(len(final), np.nan), where=rated > 0)
        last_strip = np.zeros(len(final), np.intp)
        strips = np.repeat(np.arange(len(self._columns)), [len(column[0]) for column in self._columns])
        np.maximum.at(last_strip, of_patch, strips)
        return Regions(of_patch, final, mean, np.bincount(of_patch, edited) > 0, last_strip)


def _merge_specks(
    classes: NDArray[np.uint8], pixels: NDArray[np.float64], least: NDArray[np.float64], borders: Indices
) -> tuple[Indices, NDArray[np.uint8]]:
    """Each round joins neighbours of one class, then gives every speck the class of a greater neighbour."""
    of_patch = np.arange(len(classes))
    while True:
        first, second, length = borders.T
        same = classes[first] == classes[second]
        count, group = components(len(classes), first[same], second[same])
        member = np.empty(count, np.intp)
        member[group] = np.arange(len(group))
        least = least[member] * (np.bincount(group, least == 0) == 0)
        of_patch, classes, pixels = group[of_patch], classes[member], _totals(group, pixels)
        borders = _summed(group[first[~same]], group[second[~same]], length[~same])

        small = pixels < least
        rank = np.argsort(np.lexsort((pixels, ~small)))
        first, second, length = borders.T
        lesser, greater = np.where(rank[first] < rank[second], [first, second], [second, first])
        moves = np.flatnonzero(small[lesser])
        if not len(moves):
            return of_patch, classes
        # Of several writes to one place the last counts: the longest border, if possible with a region that stays.
        moves = moves[np.lexsort((length[moves], ~small[greater[moves]]))]
        target = np.arange(count)
        target[lesser[moves]] = greater[moves]
        while (target != target[target]).any():
            target = target[target]
        classes, least = classes[target], least[target]


def _summed(first: Indices, second: Indices, length: Indices) -> Indices:
    """One row for each unordered pair, with its total length."""
    pairs, inverse = np.unique(np.minimum(first, second) << 32 | np.maximum(first, second), return_inverse=True)
    return np.column_stack([pairs >> 32, pairs & 0xFFFFFFFF, np.bincount(inverse, length, len(pairs)).astype(np.intp)])


def _totals(groups: Indices, values: NDArray[Any]) -> NDArray[np.float64]:
    return np.bincount(groups, values).astype(np.float64, copy=False)
