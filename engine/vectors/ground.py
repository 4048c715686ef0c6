"""Shapes between a grid's CRS, its pixels, and metres on the ground."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.crs import CRS

from ..imagery.grid import Grid, transformer

Shapes = NDArray[np.object_]
Coordinates = tuple[Any, Any]


@dataclass(frozen=True)
class Ground:
    """Metres are those of an equal-area plane that touches the earth at the grid's middle; without a CRS, pixels."""

    grid: Grid

    def to_pixels(self, shapes: Shapes) -> Shapes:
        # Rounded, so that a border through pixel centres falls to the same side all along.
        return shapely.transform(shapes, lambda x, y: np.round(~self.grid.transform @ (x, y), 6), interleaved=False)

    def from_pixels(self, shapes: Shapes) -> Shapes:
        return shapely.transform(shapes, lambda x, y: self.grid.transform @ (x, y), interleaved=False)

    def metres(self, x: Any, y: Any) -> Coordinates:
        if self.grid.on_earth:
            return transformer(self.grid.crs, self._plane).transform(x, y)
        return (x * self._nominal_m, y * self._nominal_m) if self.grid.crs else ~self.grid.transform @ (x, y)

    def areas(self, shapes: Shapes) -> NDArray[np.float64]:
        return shapely.area(shapely.transform(shapes, self.metres, interleaved=False))

    def buffered(self, shapes: Shapes, width_m: float) -> Shapes:
        flat = shapely.transform(shapes, self.metres, interleaved=False)
        # Corners stay corners: rounding them would multiply a house's vertices by ten.
        square = shapely.get_dimensions(flat) == 2
        flat[square] = shapely.buffer(flat[square], width_m, join_style="mitre", mitre_limit=1.5)
        flat[~square] = shapely.buffer(flat[~square], width_m, quad_segs=16)
        return shapely.transform(flat, self._from_metres, interleaved=False)

    def degrees(self, x: Any, y: Any) -> Coordinates:
        return transformer(self.grid.crs, CRS.from_epsg(4326)).transform(x, y)

    def from_degrees(self, longitude: Any, latitude: Any) -> Coordinates:
        return self.grid.from_crs(CRS.from_epsg(4326), longitude, latitude)

    def from_crs(self, shapes: Shapes, crs: CRS) -> Shapes:
        """Into the grid's CRS, and onto its side of the date line. What has no place there becomes infinite."""
        grid = self.grid
        if crs != grid.crs:
            if crs.is_geographic and grid.at_date_line:
                shapes = _joined(shapes, lambda x: x % 360)
            # A long straight edge bends on its way into another CRS.
            straight = 1e-3 if crs.is_geographic else 100
            shapes = shapely.segmentize(shapes, np.maximum(np.nan_to_num(shapely.length(shapes)) / 16, straight))
            shapes = shapely.transform(shapes, transformer(crs, grid.crs).transform, interleaved=False)
        return _joined(shapes, grid.unwrapped) if grid.at_date_line else shapes

    @cached_property
    def unit_m(self) -> tuple[float, float]:
        """The length of one unit along the CRS's x and y. Where that is all but nominal, as in UTM, it is nominal."""
        (x, y), step = self.grid.middle, abs(self.grid.transform.determinant) ** 0.5
        east, north = self.metres(np.array([x, x + step, x]), np.array([y, y, y + step]))
        across, up = (np.hypot(east[1:] - east[0], north[1:] - north[0]) / step).tolist()
        true_to_scale = self.grid.crs and np.allclose([across, up], self._nominal_m, 0.005)
        return (self._nominal_m, self._nominal_m) if true_to_scale else (across, up)

    @property
    def north_degrees(self) -> float:
        """How far true north lies clockwise from the CRS's y axis."""
        x, y = np.subtract(self._from_metres(0, 10), self._from_metres(0, 0)) * self.unit_m
        return float(np.degrees(np.arctan2(x, y)))

    def _from_metres(self, x: Any, y: Any) -> Coordinates:
        if self.grid.on_earth:
            return self.grid.from_crs(self._plane, x, y)
        return (x / self._nominal_m, y / self._nominal_m) if self.grid.crs else self.grid.transform @ (x, y)

    @property
    def _nominal_m(self) -> float:
        return float(self.grid.crs.units_factor[1]) if self.grid.crs else 1.0

    @cached_property
    def _plane(self) -> CRS:
        longitude, latitude = self.degrees(*self.grid.middle)
        return CRS.from_dict(proj="laea", lon_0=longitude, lat_0=latitude, datum="WGS84")


def _joined(shapes: Shapes, unwrap: Callable[[Any], Any]) -> Shapes:
    """Each x unwrapped, except in shapes that this would tear: those on the far side of the earth, or all around it."""
    unwrapped = shapely.transform(shapes, lambda x, y: (unwrap(x), y), interleaved=False)
    before, after = (np.diff(shapely.bounds(each)[:, ::2])[:, 0] for each in (shapes, unwrapped))
    return np.where((after > 1.001 * before) | (after < 1e-9 * before), shapes, unwrapped)


def moved(shapes: Shapes, offset: tuple[float, float]) -> Shapes:
    return shapely.transform(shapes, lambda points: points + offset) if any(offset) else shapes
