"""Pixels drawn from a patch, with their features."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.maps.legend import NO_DATA
from ...engine.models.features import STRIDE, Head
from .ground import blocks_at
from .patches import Layout, Patch

# Neighbouring pixels have nearly the same features.
_PIXELS_PER_SAMPLE = 8
_LEAST_PER_LABEL = 24


@dataclass(frozen=True)
class Samples:
    """The last axis of each array counts the samples. Each stands for ``pixels`` of its ``label``, or 255."""

    features: NDArray[np.float32]
    labels: NDArray[np.uint8]
    pixels: NDArray[np.float64]
    blocks: NDArray[np.uint32]
    images: NDArray[np.intp]
    places: NDArray[np.intp]
    """Column and row, in working pixels."""

    @classmethod
    def joined(cls, parts: Sequence["Samples"]) -> "Samples":
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts], -1) for each in fields(cls)))

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, chosen: NDArray[Any] | slice) -> "Samples":
        return Samples(*(getattr(self, each.name)[..., chosen] for each in fields(self)))


def draw_samples(
    patch: Patch, labels: NDArray[np.uint8] | None, head: Head | None, layout: Layout, image: int, most: int
) -> Samples:
    """Up to ``most`` labelled pixels and half as many others, evenly over the labels and over ``head``'s classes."""
    random = np.random.default_rng([patch.own.left, patch.own.top])
    labels = np.full(patch.own.shape, NO_DATA, np.uint8) if labels is None else labels
    painted = np.flatnonzero((labels != NO_DATA) & patch.valid)
    picks, pixels = _evenly(painted, labels.ravel()[painted], most, random)
    if head is not None:
        # A lattice of the unpainted pixels is enough to draw from.
        gap = 3 * STRIDE
        rows, columns = np.nonzero((labels[::gap, ::gap] == NO_DATA) & patch.valid[::gap, ::gap])
        rows, columns = rows * gap, columns * gap
        left, top = patch.own.left - patch.tile.left, patch.own.top - patch.tile.top
        old = head(patch.values[:, (rows + top) // STRIDE, (columns + left) // STRIDE]).argmax(0)
        others, cells = _evenly(rows * patch.own.width + columns, old, most // 2, random, thinning=1)
        picks, pixels = np.concatenate([picks, others]), np.concatenate([pixels, cells * gap**2])
    places = np.array([picks % patch.own.width + patch.own.left, picks // patch.own.width + patch.own.top])
    blocks, images = blocks_at(layout, *places), np.full(len(picks), image)
    return Samples(patch.at(*places), labels.ravel()[picks], pixels, blocks, images, places)


def _evenly(
    items: NDArray[np.intp],
    kinds: NDArray[Any],
    most: int,
    random: np.random.Generator,
    thinning: int = _PIXELS_PER_SAMPLE,
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Some items of each kind, and for how many each one stands."""
    picks, weights = [items[:0]], [np.zeros(0)]
    present = np.flatnonzero(np.bincount(kinds))
    for kind in present:
        members = items[kinds == kind]
        count = min(len(members), max(_LEAST_PER_LABEL, min(len(members) // thinning, most // len(present))))
        picks.append(random.choice(members, count, replace=False))
        weights.append(np.full(count, len(members) / count))
    return np.concatenate(picks), np.concatenate(weights)
