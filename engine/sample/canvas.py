"""A patch of ground to draw on: colour, height and class for each pixel, lit at the end by a low sun."""

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..box import Box

PIXEL_M = 0.25
CLASSES = ("bare ground", "grass", "developed", "road", "tree", "water", "cropland", "building")

Field = NDArray[np.float32]
Mask = NDArray[np.bool_]
Window = tuple[slice, slice]

SUN = np.array([-0.55, -0.83])
"""The direction towards the sun, across and down the image."""
_SHADOW_PX_PER_M = 2.6
_SHADE = np.array([0.42, 0.47, 0.58], np.float32)


class Canvas:
    def __init__(self, width: int, height: int, seed: int) -> None:
        self.box = Box(0, 0, width, height)
        self.random = np.random.default_rng(seed)
        self.colour = np.zeros((height, width, 3), np.float32)
        self.height_m = np.zeros((height, width), np.float32)
        self.classes = np.zeros((height, width), np.uint8)
        self.rows, self.columns = np.indices((height, width), np.float32)
        self.grain, self.mottle, self.clumps, self.drift = (self.noise(size) for size in (1.3, 4, 14, 90))

    def noise(self, size_px: float) -> Field:
        """Smooth noise with features of about this size, and a deviation of about one."""
        cells = [int(side / size_px) + 2 for side in self.box.shape]
        coarse = self.random.standard_normal(cells, np.float32)
        return cv2.resize(coarse, self.box.shape[::-1], interpolation=cv2.INTER_CUBIC)

    def texture(self, grain: float, mottle: float, clumps: float, drift: float, window: Window) -> Field:
        """Brightness around one, from noise at four sizes."""
        layers = (self.grain, self.mottle, self.clumps, self.drift)
        weights = np.array([grain, mottle, clumps, drift], np.float32)
        return 1 + np.stack([layer[window] for layer in layers], 2) @ weights

    def around(self, centre: ArrayLike, reach: float) -> tuple[Window, Field, Field]:
        """The window within ``reach`` of a point, and each of its pixels' offset from the point."""
        x, y = np.asarray(centre, np.float32)
        window = (Box.around(x - reach, y - reach, x + reach, y + reach) & self.box).within(self.box)
        return window, self.columns[window] - x, self.rows[window] - y

    def turned(self, centre: ArrayLike, reach: float, angle: float) -> tuple[Window, Field, Field]:
        """As ``around``, with offsets along and across a direction."""
        window, x, y = self.around(centre, reach)
        cos, sin = np.float32(np.cos(angle)), np.float32(np.sin(angle))
        return window, x * cos + y * sin, y * cos - x * sin

    def distance_to(self, path: NDArray[np.float64]) -> Field:
        off_path = np.full(self.box.shape, 255, np.uint8)
        cv2.polylines(off_path, [path.round().astype(np.int32)], False, (0,))
        return cv2.distanceTransform(off_path, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)

    def paint(self, window: Window, mask: Mask, name: str | None, rgb: ArrayLike, light: Field | float = 1) -> None:
        """``name`` None changes the look and leaves the class."""
        brightness = np.broadcast_to(np.float32(light), mask.shape)[mask][:, None]
        self.colour[window][mask] = np.broadcast_to(np.asarray(rgb, np.float32), (*mask.shape, 3))[mask] * brightness
        if name:
            self.classes[window][mask] = CLASSES.index(name)

    def holds_only(self, window: Window, mask: Mask, *names: str) -> bool:
        return bool(mask.any() and np.isin(self.classes[window][mask], [CLASSES.index(name) for name in names]).all())

    def photograph(self) -> NDArray[np.uint8]:
        """Cast the shadows, then add a lens's softness, haze and a sensor's noise."""
        shaded = np.zeros(self.box.shape, bool)
        for step in range(1, int(self.height_m.max() * _SHADOW_PX_PER_M), 2):
            right, down = np.rint(-SUN * step).astype(int)
            sunward = self.height_m[:-down, :-right] - step / _SHADOW_PX_PER_M
            shaded[down:, right:] |= sunward > self.height_m[down:, right:] + 0.3
        shade = cv2.GaussianBlur(shaded.astype(np.float32), (0, 0), 0.9)[..., None]
        lit = cv2.GaussianBlur(self.colour * (1 + shade * (_SHADE - 1)), (0, 0), 0.55)
        noise = 2.2 * self.random.standard_normal((*self.box.shape, 1), np.float32)
        return np.clip(0.92 * lit + [12, 13, 15] + noise, 1, 254).astype(np.uint8)
