"""A camera over flat ground: from a point in its frame to the map, and back."""

from dataclasses import dataclass
from functools import cached_property
from math import atan, degrees, hypot, radians, sin, sqrt, tan

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from rasterio import Affine

from ..imagery.grid import Grid
from .footage import Size

LEAST_DEPRESSION = 15
"""Rays closer to the horizon than this many degrees are left out: there, one degree moves the ground by 7%."""

_REACH = 1 / tan(radians(LEAST_DEPRESSION))
_FILM_DIAGONAL_MM = hypot(36, 24)
_UNDISTORTING = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-9)
_SIDE = np.linspace(0, 1, 12, endpoint=False)
_RIM = np.column_stack([[*_SIDE, *[1] * 12, *1 - _SIDE, *[0] * 12], [*[0] * 12, *_SIDE, *[1] * 12, *1 - _SIDE]])


@dataclass(frozen=True)
class Lens:
    """Lengths are in units of the frame's longer side. ``centre`` is the optical axis, right of and below the middle.

    ``distortion`` is Brown's k1, k2, p1, p2 and k3.
    """

    focal: float
    centre: tuple[float, float] = (0, 0)
    distortion: tuple[float, ...] = (0, 0, 0, 0, 0)

    @classmethod
    def of_view(cls, degrees_across: float, size: Size) -> "Lens":
        return cls(size[0] / max(size) / 2 / tan(radians(degrees_across) / 2))

    @classmethod
    def of_equivalent(cls, focal_mm: float, size: Size) -> "Lens":
        """Makers match the sensor's diagonal to the film's. A frame wider than 3:2 is a band across a 4:3 sensor."""
        aspect = min(size) / max(size)
        return cls(focal_mm / _FILM_DIAGONAL_MM * hypot(1, aspect if aspect > 0.65 else 3 / 4))

    def degrees_across(self, size: Size) -> float:
        return 2 * degrees(atan(size[0] / max(size) / 2 / self.focal))


def camera_axes(heading: ArrayLike, pitch: ArrayLike, roll: ArrayLike) -> NDArray[np.float64]:
    """``[..., 3, 3]``: the frame's right, its down and the line of sight, each as east, north and up."""
    heading, pitch, roll = np.radians(heading), np.radians(pitch), np.radians(roll)[..., None]
    ahead = np.stack([np.sin(heading) * np.cos(pitch), np.cos(heading) * np.cos(pitch), np.sin(pitch)], -1)
    right = np.stack([np.cos(heading), -np.sin(heading), np.zeros_like(heading)], -1)
    down = np.cross(ahead, right)
    return np.stack([np.cos(roll) * right + np.sin(roll) * down, np.cos(roll) * down - np.sin(roll) * right, ahead], -2)


@dataclass(frozen=True)
class Camera:
    """``x``, ``y`` and ``heading`` are on the map's grid; ``height`` is above the ground, in the map's units.

    Points in the frame are shares of its width and height, from the top left corner.
    """

    x: float
    y: float
    height: float
    heading: float
    pitch: float
    roll: float
    lens: Lens
    size: Size

    @property
    def ground_across(self) -> float:
        """The ground along the frame's longer side, at its middle or, if that is far off, 30° below the horizon."""
        return self.height / sin(radians(min(max(-self.pitch, 30), 90))) / self.lens.focal

    def to_ground(self, points: ArrayLike) -> NDArray[np.float64]:
        """``[n, 2]`` on the map; NaN for a ray that is too near the horizon, or above it."""
        offsets, reached = self._offsets(np.asarray(points, float))
        return np.where(reached[:, None], offsets + (self.x, self.y), np.nan)  # noqa: RUF005 - arrays

    @cached_property
    def footprint(self) -> NDArray[np.float64] | None:
        """The outline of the ground that is used, if there is any."""
        offsets, reached = self._offsets(_RIM)
        return offsets + (self.x, self.y) if reached.any() else None  # noqa: RUF005 - arrays

    def look(self, grid: Grid, size: Size) -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.float32]]:
        """For each cell of a north-up grid: its column and row in a picture of ``size``, and the weight of this view.

        The weight is 0 where the cell is not seen, and else grows with the pixels that a square metre there gets.
        """
        a, _, c, _, e, f = tuple(grid.transform)[:6]
        east, north = c + a / 2 - self.x, f + e / 2 - self.y
        to_ray = self._axes @ np.array([[a, 0, east], [0, e, north], [0, 0, -self.height]])
        matrix = np.array([[size[0], 0, -0.5], [0, size[1], -0.5], [0, 0, 1]]) @ self._matrix
        columns, rows = cv2.initUndistortRectifyMap(
            matrix, self._distortion, np.linalg.inv(to_ray), np.eye(3), (grid.width, grid.height), cv2.CV_32FC1
        )
        across, down = np.arange(grid.width, dtype=np.float32), np.arange(grid.height, dtype=np.float32)[:, None]
        distance_squared = (east + a * across) ** 2 + ((north + e * down) ** 2 + self.height**2)
        distance = np.sqrt(distance_squared, dtype=np.float32)
        depth = np.float32(to_ray[2, 0]) * across + (np.float32(to_ray[2, 1]) * down + np.float32(to_ray[2, 2]))
        # Far outside the frame, the distortion's polynomial turns back and would put ground inside it again.
        seen = (depth > self._least_cosine * distance) & (distance <= self.height * hypot(1, _REACH))
        seen &= (columns >= -0.5) & (columns < size[0] - 0.5) & (rows >= -0.5) & (rows < size[1] - 0.5)
        return columns, rows, seen * (np.float32(1e4 * self.height) / (distance * distance * distance))

    def sees(self, x: float, y: float) -> bool:
        return bool(self.look(Grid(1, 1, Affine(1, 0, x - 0.5, 0, -1, y + 0.5)), self.size)[2].any())

    def drape(self, picture: NDArray[np.uint8], grid: Grid) -> NDArray[np.uint8]:
        """A frame's RGB picture as RGBA on the map."""
        columns, rows, weight = self.look(grid, (picture.shape[1], picture.shape[0]))
        colours = cv2.remap(picture, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return np.dstack([colours, (weight > 0) * np.uint8(255)])

    @cached_property
    def _axes(self) -> NDArray[np.float64]:
        return camera_axes(self.heading, self.pitch, self.roll)

    @cached_property
    def _matrix(self) -> NDArray[np.float64]:
        across, down = (max(self.size) / side for side in self.size)
        focal, (right, lower) = self.lens.focal, self.lens.centre
        return np.array([[focal * across, 0, 0.5 + right * across], [0, focal * down, 0.5 + lower * down], [0, 0, 1]])

    @cached_property
    def _distortion(self) -> NDArray[np.float64]:
        return np.array(self.lens.distortion, float)

    @cached_property
    def _least_cosine(self) -> float:
        """Of the angle between the line of sight and any ray of the frame."""
        return 0.999 / sqrt((self._rays(_RIM) ** 2).sum(1).max())

    def _rays(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """In the camera's own axes, one unit deep."""
        flat = points.reshape(-1, 1, 2)
        flat = cv2.undistortPoints(flat, self._matrix, self._distortion, criteria=_UNDISTORTING).reshape(-1, 2)
        return np.column_stack([flat, np.ones(len(flat))])

    def _offsets(self, points: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """From the point under the camera, cut off at the farthest ground that is used; and which rays were not cut."""
        rays = self._rays(points) @ self._axes
        least_descent = np.hypot(rays[:, 0], rays[:, 1]) / _REACH
        descent = np.maximum(-rays[:, 2], least_descent).clip(1e-9)
        return rays[:, :2] * (self.height / descent)[:, None], -rays[:, 2] >= least_descent
