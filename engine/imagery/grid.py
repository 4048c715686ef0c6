"""Where a raster's pixels lie, and how large they are on the ground."""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from rasterio import Affine, warp
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS
from rasterio.io import DatasetReader

from ..box import Box

if TYPE_CHECKING:
    from pyproj import Transformer
    from shapely import Geometry

_EQUATOR_RADIUS_M = 6_378_137.0
_ECCENTRICITY_SQUARED = 0.00669437999014
_LATTICE = 33
_NEAR_DATE_LINE = 175


@dataclass(frozen=True)
class Grid:
    width: int
    height: int
    transform: Affine = Affine.identity()  # noqa: RUF009 - immutable
    crs: CRS | None = None
    turns: int = field(default=0, compare=False)
    """For a photo: the anticlockwise quarter turns from the pixels in its file to these."""

    @classmethod
    def of(cls, dataset: DatasetReader) -> "Grid":
        return cls(dataset.width, dataset.height, dataset.transform, dataset.crs or None)

    @property
    def box(self) -> Box:
        return Box(0, 0, self.width, self.height)

    @property
    def on_earth(self) -> bool:
        """Whether the CRS can be turned into longitude and latitude; a site's local grid cannot."""
        return self.crs is not None and (self.crs.is_geographic or self.crs.is_projected)

    @property
    def fits_crs(self) -> bool:
        """False where the CRS cannot be the right one, as for metres that are declared to be degrees."""
        if not self.on_earth:
            return True
        try:
            longitude, latitude = self._middle_degrees
        except CPLE_BaseError:
            return False
        return abs(longitude) <= 400 and abs(latitude) <= 90

    @property
    def at_date_line(self) -> bool:
        return self.on_earth and abs(self._middle_degrees[0]) > _NEAR_DATE_LINE

    def unwrapped(self, x: Any) -> Any:
        """Where a CRS's x jumps at the date line, a map across that line counts on; this is x as the map counts it."""
        if not (width := self.world_width):
            return x
        return x + width * np.round(np.nan_to_num((self.middle[0] - x) / width, posinf=0, neginf=0))

    def from_crs(self, crs: CRS, x: Any, y: Any) -> tuple[Any, Any]:
        """Points in this grid's CRS, and on its side of the date line."""
        x, y = (x, y) if crs == self.crs else transformer(crs, self.crs).transform(x, y)
        return self.unwrapped(x), y

    @property
    def middle(self) -> tuple[float, float]:
        return self.transform @ (self.width / 2, self.height / 2)

    @cached_property
    def _middle_degrees(self) -> tuple[float, float]:
        (longitude,), (latitude,) = warp.transform(self.crs, "EPSG:4326", *zip(self.middle, strict=True))
        return longitude, latitude

    @cached_property
    def world_width(self) -> float:
        """The jump in x at the date line: 0 in a CRS that has none there, and for a grid that is far from it."""
        if not self.at_date_line:
            return 0
        west, east = warp.transform("EPSG:4326", self.crs, [-179.999999, 179.999999], [self._middle_degrees[1]] * 2)[0]
        return (east - west) * 180 / 179.999999 if east - west > 100 else 0

    @cached_property
    def crs_name(self) -> str:
        authority = self.crs.to_authority(confidence_threshold=90) if self.crs else None
        return ":".join(authority) if authority else ""

    def part(self, box: Box) -> "Grid":
        transform = self.transform @ Affine.translation(box.left, box.top)
        return replace(self, width=box.width, height=box.height, transform=transform)

    def coarsened(self, across: float, down: float) -> "Grid":
        """The same origin and ground, with pixels this many times as large."""
        width, height = ceil(self.width / across - 1e-6), ceil(self.height / down - 1e-6)
        return replace(self, width=width, height=height, transform=self.transform @ Affine.scale(across, down))

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """Least x, least y, greatest x and greatest y, however the grid is turned."""
        x, y = self.transform @ (np.array([0, self.width, self.width, 0]), np.array([0, 0, self.height, self.height]))
        return x.min(), y.min(), x.max(), y.max()

    @property
    def outline(self) -> "Geometry":
        """In the grid's CRS."""
        import shapely

        corners = [(0, 0), (self.width, 0), (self.width, self.height), (0, self.height)]
        return shapely.Polygon([self.transform @ corner for corner in corners])

    def box_under(self, other: "Grid") -> Box:
        """The pixels of this grid, continued past its edges, that ``other`` lies on."""
        along = np.linspace(0, 1, 5)
        x, y = other.transform @ np.meshgrid(along * other.width, along * other.height)
        x, y = x.ravel(), y.ravel()
        if self.on_earth and other.on_earth:
            x, y = self.from_crs(other.crs, x, y)
        if not np.isfinite([x, y]).all():
            return Box(-9, -9, -9, -9)
        columns, rows = np.round(~self.transform @ (x, y), 3)
        return Box.around(columns.min(), rows.min(), columns.max(), rows.max())

    def same_as(self, other: "Grid") -> bool:
        """Whether both have the same pixels, to a thousandth of one."""
        same_units = self.crs == other.crs or not (self.on_earth and other.on_earth)
        relative = ~self.transform @ other.transform
        corners = [(0, 0), (other.width, 0), (0, other.height)]
        return same_units and self.box == other.box and np.allclose([relative @ xy for xy in corners], corners, 0, 1e-3)

    @cached_property
    def pixel_size_m(self) -> tuple[float, float] | None:
        """The ground length of the central pixel, along a row and along a column. None without a CRS."""
        if self.crs is None:
            return None
        across, down = self._ground_steps(np.array([self.width / 2]), np.array([self.height / 2]))
        return float(np.linalg.norm(across)), float(np.linalg.norm(down))

    def pixel_area_m2(self, columns: ArrayLike, rows: ArrayLike) -> NDArray[np.float64]:
        """The ground area of one pixel at each position, on the WGS 84 ellipsoid."""
        x = np.clip(np.asarray(columns) / self.width * (_LATTICE - 1), 0, _LATTICE - 1 - 1e-9)
        y = np.clip(np.asarray(rows) / self.height * (_LATTICE - 1), 0, _LATTICE - 1 - 1e-9)
        i, j, areas = y.astype(int), x.astype(int), self._area_lattice
        upper = areas[i, j] + (x - j) * (areas[i, j + 1] - areas[i, j])
        lower = areas[i + 1, j] + (x - j) * (areas[i + 1, j + 1] - areas[i + 1, j])
        return np.asarray(upper + (y - i) * (lower - upper))

    @cached_property
    def _area_lattice(self) -> NDArray[np.float64]:
        columns, rows = np.meshgrid(np.linspace(0, self.width, _LATTICE), np.linspace(0, self.height, _LATTICE))
        across, down = self._ground_steps(columns.ravel(), rows.ravel())
        return np.asarray(np.linalg.norm(np.cross(across, down), axis=1)).reshape(_LATTICE, _LATTICE)

    def _ground_steps(self, columns: NDArray[np.float64], rows: NDArray[np.float64]) -> list[NDArray[np.float64]]:
        return [
            self._in_space(columns + right, rows + down) - self._in_space(columns - right, rows - down)
            for right, down in ((0.5, 0), (0, 0.5))
        ]

    def _in_space(self, columns: NDArray[np.float64], rows: NDArray[np.float64]) -> NDArray[np.float64]:
        """Earth-centred coordinates in metres, in which neither the date line nor a pole is special."""
        x, y = self.transform @ (columns, rows)
        if not self.on_earth:
            metres = self.crs.units_factor[1] if self.crs else 1.0
            return np.asarray(np.column_stack([x, y, np.zeros_like(x)]) * metres)
        longitude, latitude = np.radians(warp.transform(self.crs, "EPSG:4326", x, y))
        radius = _EQUATOR_RADIUS_M / np.sqrt(1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2)
        ring = radius * np.cos(latitude)
        height = radius * (1 - _ECCENTRICITY_SQUARED) * np.sin(latitude)
        return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), height])


@lru_cache(maxsize=16)
def transformer(source: CRS, target: CRS) -> "Transformer":
    """Longitude or easting first. A point that has no place in ``target`` becomes infinite."""
    from pyproj import Transformer

    return Transformer.from_crs(source.to_wkt(), target.to_wkt(), always_xy=True)
