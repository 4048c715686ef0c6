"""Random crops for training. A batch depends only on the seed and its step, so a resumed run sees the same ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ..engine.maps.legend import Legend
from .augmentation import random_light, random_tint, random_turn
from .recipe import Recipe

LABEL_STRIDE = 2
_MOST_ENLARGEMENT = 2.0


@dataclass(frozen=True)
class Scene:
    """One image in memory.

    A label stands for a set of the model's classes: ``allowed[label]`` is 1 for each. ``taught`` holds a teacher's
    probabilities, as 0 to 255, on a coarser grid over the same ground; with it, a label may count for less than
    others, by its entry in ``weights``.
    """

    pixels: NDArray[np.uint8]
    labels: NDArray[np.uint8]
    allowed: NDArray[np.float32]
    resolution_cm: float | None = None
    taught: NDArray[np.uint8] | None = None
    weights: NDArray[np.float32] | None = None


@dataclass(frozen=True)
class Pool:
    """Scenes that share their labels' meaning, and the share of the crops that they give."""

    scenes: Sequence[Callable[[], Scene]]
    share: float
    legend: Legend

    @cached_property
    def counts(self) -> NDArray[np.float64]:
        """For each scene, how many pixels carry each label that says something."""
        rows = []
        for load in self.scenes:
            scene = load()
            useful = scene.allowed.any(1) & ~scene.allowed.all(1) | (scene.taught is not None)
            weights = scene.allowed.any(1) * (1 if scene.weights is None else scene.weights)
            rows.append(np.bincount(scene.labels.ravel(), minlength=256) * useful * weights)
        return np.array(rows, float)


@dataclass(frozen=True)
class Batch:
    """``targets`` is ``[N, h, w, classes]``: probabilities where ``exact``, else 1 for each class that is allowed."""

    pixels: NDArray[np.uint8]
    targets: NDArray[np.float32]
    exact: NDArray[np.bool_]


def draw_batch(pools: Sequence[Pool], recipe: Recipe, step: int) -> Batch:
    random = np.random.default_rng([recipe.seed, step])
    shares = np.array([pool.share for pool in pools])
    # Evenly spaced draws keep each batch's mixture close to the shares.
    picks = np.searchsorted(
        np.cumsum(shares) / shares.sum(), (np.arange(recipe.batch) + random.random()) / recipe.batch
    )
    crops = [_draw_crop(pools[pick], recipe, random) for pick in picks]
    batch = Batch(*(np.stack(part) for part in zip(*crops, strict=True)))
    for slot in np.flatnonzero(random.random(recipe.batch) < recipe.augmentation.mix):
        # A part of another crop stops the network from telling a class by the look of the place around it.
        other: tuple[NDArray[Any], ...] = crops[random.integers(recipe.batch)]
        side = recipe.crop_px // LABEL_STRIDE
        size = random.integers(side // 3, side, 2)
        corner = random.integers(2, size=2) * (side - size)
        parts: tuple[NDArray[Any], ...] = (batch.pixels, batch.targets, batch.exact)
        for part, pasted, scale in zip(parts, other, (LABEL_STRIDE, 1, 1), strict=True):
            window = tuple(map(slice, corner * scale, (corner + size) * scale))
            part[slot][window] = pasted[window]
    return batch


def _pick(weights: NDArray[np.float64], random: np.random.Generator) -> int:
    return int(random.choice(len(weights), p=weights / weights.sum()))


def _draw_crop(
    pool: Pool, recipe: Recipe, random: np.random.Generator
) -> tuple[NDArray[np.uint8], NDArray[np.float32], NDArray[np.bool_]]:
    by_label = random.random() < recipe.balance
    label = _pick((pool.counts.sum(0) > 0).astype(float), random)
    scene = pool.scenes[_pick(np.sqrt(pool.counts[:, label] if by_label else pool.counts.sum(1)), random)]()
    size = np.array(scene.labels.shape[::-1])

    step = recipe.augmentation.zoom ** random.uniform(-1, 1)
    if scene.resolution_cm and recipe.resolution_cm:
        step *= np.exp(random.uniform(*np.log(recipe.resolution_cm))) / scene.resolution_cm
        step = max(step, 1 / _MOST_ENLARGEMENT)
    reach = recipe.crop_px * step / 2
    if by_label:
        row, column = divmod(int(random.choice(np.flatnonzero(scene.labels == label))), size[0])
        centre = np.array([column, row]) + random.uniform(-0.7, 0.7, 2) * reach
    else:
        centre = random.uniform(0, size)
    margin = np.minimum(reach, size / 2)
    centre = np.clip(centre, margin, size - margin)
    turn = random_turn(recipe.augmentation, random) * step

    def cut(image: NDArray[np.uint8], stride: int, interpolation: int) -> NDArray[np.uint8]:
        side = recipe.crop_px // stride
        to_image = (np.array(image.shape[1::-1]) / size)[:, None]
        offset = centre + turn @ np.full(2, (stride - recipe.crop_px) / 2)
        matrix = np.column_stack([turn * stride, offset]) * to_image - [0, 0, 0.5]
        flags = interpolation | cv2.WARP_INVERSE_MAP
        return np.asarray(cv2.warpAffine(image, matrix, (side, side), flags=flags, borderMode=cv2.BORDER_REFLECT))

    labels = cut(scene.labels, LABEL_STRIDE, cv2.INTER_NEAREST)
    targets = scene.allowed[labels]
    if scene.taught is None:
        exact = targets.sum(2) == 1
    else:
        planes = [cut(np.ascontiguousarray(plane), LABEL_STRIDE, cv2.INTER_LINEAR) for plane in scene.taught]
        # Squaring sharpens the teacher's doubts; the 1 leaves every allowed class possible.
        targets *= np.stack(planes, 2).astype(np.float32) ** 2 + 1
        total = targets.sum(2, keepdims=True)
        targets /= np.maximum(total, 1)
        exact = total[..., 0] > 0
        if scene.weights is not None:
            targets *= scene.weights[labels, None]
    pixels = cut(scene.pixels, 1, cv2.INTER_LINEAR)
    for name, colours in recipe.augmentation.tints.items():
        pixels = random_tint(pixels, targets[..., pool.legend.position(name)] * exact, colours, random)
    return random_light(pixels, recipe.augmentation, random), targets, exact
