"""Random changes of view and of light."""

import cv2
import numpy as np
from numpy.typing import NDArray

from .recipe import Augmentation

_GREY = np.tile([0.299, 0.587, 0.114], (3, 1))
_ABOUT_GREY = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / np.sqrt(3)


def random_turn(settings: Augmentation, random: np.random.Generator) -> NDArray[np.float64]:
    """A 2×2 matrix that mirrors and rotates."""
    mirror = np.diag([random.choice([-1.0, 1.0]), 1.0])
    if settings.turns == "mirror":
        return mirror
    quarters = 2 * random.integers(2) if settings.turns == "flips" else random.integers(4)
    # Half of the crops keep the pixel grid, and with it the sharpness that real tiles have.
    free = random.random() if settings.turns == "any" and random.random() < 0.5 else 0
    angle = (quarters + free) * np.pi / 2
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) @ mirror


def random_tint(
    pixels: NDArray[np.uint8], share: NDArray[np.float32], colours: list[str], random: np.random.Generator
) -> NDArray[np.uint8]:
    """A third of the time, move a class towards one of ``colours`` and keep its texture. ``share`` says where it is."""
    if random.random() > 1 / 3 or share.max() < 0.9:
        return pixels
    weight = cv2.resize(cv2.blur(np.clip(2 * share - 1, 0, 1), (3, 3)), pixels.shape[1::-1])[..., None]
    wanted = np.array(list(bytes.fromhex(str(random.choice(colours))[1:]))) + random.normal(0, 6, 3)
    present = (pixels * weight).sum((0, 1)) / weight.sum()
    shift = ((wanted - present) * random.uniform(0.5, 1)).astype(np.float32)
    return np.clip(pixels + weight * shift, 0, 255).astype(np.uint8)


def random_light(pixels: NDArray[np.uint8], settings: Augmentation, random: np.random.Generator) -> NDArray[np.uint8]:
    """The same ground as another camera might show it on another day."""

    def factor(strength: float) -> float:
        return float(np.exp(random.uniform(-strength, strength)))

    if settings.shadows and random.random() < settings.shadows:
        pixels = _shaded(pixels, random)
    strength = settings.colour * random.random() ** 0.5
    saturation, contrast = factor(0.7 * strength), factor(0.5 * strength)
    mixing = saturation * np.eye(3) + (1 - saturation) * _GREY + random.uniform(-0.3, 0.3) * strength * _ABOUT_GREY
    mixing = np.diag([factor(0.12 * strength) for _ in range(3)]) @ mixing * factor(settings.brightness) * contrast
    lit = cv2.transform(pixels, np.column_stack([mixing, np.full(3, 110 * (1 - contrast))]))
    lit = cv2.LUT(lit, np.rint(255 * np.linspace(0, 1, 256) ** factor(0.4 * strength)).astype(np.uint8))
    if random.random() < settings.blur:
        blurred = cv2.GaussianBlur(lit, (0, 0), random.uniform(0.5, 1.4))
        lit = blurred if random.random() < 0.7 else cv2.addWeighted(lit, 1.8, blurred, -0.8, 0)
    if random.random() < settings.blur:
        grain = random.integers(-8, 9, (*lit.shape[:2], 1), dtype=np.int16)
        lit = np.clip(lit + grain, 0, 255).astype(np.uint8)
    return np.asarray(lit, np.uint8)


def _shaded(pixels: NDArray[np.uint8], random: np.random.Generator) -> NDArray[np.uint8]:
    """Patches of the dark, bluish light that the sky alone gives, which is otherwise taken for water."""
    field = sum(
        weight
        * cv2.resize(random.normal(size=cells).astype(np.float32), pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC)
        for cells, weight in ((random.integers(2, 7, 2), 1), ((24, 24), 0.3 * random.random()))
    )
    shade = np.clip((field - random.uniform(0.2, 0.9)) * 12, 0, 1)[..., None]
    light = random.uniform(0.25, 0.55) * (1 + random.uniform(0, 0.3) * np.array([-1, 0, 1.5], np.float32))
    return (pixels * (1 + shade * (light - 1))).astype(np.uint8)
