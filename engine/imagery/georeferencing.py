"""Where a raster file says that it lies: in its header, in the files beside it, or by control points."""

from dataclasses import replace
from pathlib import Path

import affine
import numpy as np
from numpy.typing import NDArray
from rasterio import Affine
from rasterio.crs import CRS
from rasterio.io import DatasetReader
from rasterio.transform import RPCTransformer

from ..errors import OverflightError
from .grid import Grid

Points = NDArray[np.float64]

_MOST_MISFIT_PX = 2
_MOST_SIDE_FILE_BYTES = 2**16
# EXIF's orientations, as anticlockwise quarter turns. The others are mirror images, which no aerial camera takes.
_TURNS = {"3": 2, "6": 3, "8": 1}


def read_grid(dataset: DatasetReader, path: Path) -> Grid:
    """A CRS that comes without a place for the pixels says nothing, and is dropped."""
    grid = Grid.of(dataset)
    if grid.transform.is_identity:
        fitted, misfit_px = _fit_control_points(dataset)
        grid = fitted if fitted and misfit_px <= _MOST_MISFIT_PX else replace(grid, transform=_world_file(path))
    if grid.transform.is_identity:
        return Grid(grid.width, grid.height)
    grid = replace(grid, crs=grid.crs or _prj_file(path))
    if not grid.fits_crs:
        raise OverflightError(
            f"The coordinates of {path.name} do not fit its CRS, {grid.crs_name or 'which has no code'}; assign the "
            "right CRS to it."
        )
    return grid


def rough_grid(dataset: DatasetReader) -> Grid | None:
    """For a picture that its control points or RPCs would bend: good for its scale, and not for places or areas."""
    fitted = _fit_control_points(dataset)[0]
    if fitted is None and (rpcs := dataset.rpcs):
        pixels = np.array([(0, 0), (dataset.width, 0), (0, dataset.height)], float)
        with RPCTransformer(rpcs) as transformer:
            places = transformer.xy(pixels[:, 1], pixels[:, 0], zs=rpcs.height_off, offset="ul")
        fitted = _fit(dataset, pixels, np.transpose(places), CRS.from_epsg(4326))[0]
    return fitted if fitted and fitted.fits_crs else None


def exif_turns(dataset: DatasetReader) -> int:
    """The anticlockwise quarter turns that set a photo upright. In a TIFF, the tag is a mere leftover."""
    tags = dataset.tags() | dataset.tags(ns="EXIF")
    return 0 if dataset.driver == "GTiff" else _TURNS.get(tags.get("EXIF_Orientation", "").strip(), 0)


def _fit_control_points(dataset: DatasetReader) -> tuple[Grid | None, float]:
    points, crs = dataset.gcps
    if not (points and crs):
        return None, np.inf
    return _fit(dataset, np.array([(p.col, p.row) for p in points]), np.array([(p.x, p.y) for p in points]), crs)


def _fit(dataset: DatasetReader, pixels: Points, places: Points, crs: CRS) -> tuple[Grid | None, float]:
    """The grid that comes closest to putting the pixels at their places, and its worst miss in pixels."""
    if not np.isfinite([pixels, places]).all():
        return None, np.inf
    if crs.is_geographic:
        places = np.column_stack([np.unwrap(places[:, 0], period=360), places[:, 1]])
    terms, _, rank, _ = np.linalg.lstsq(np.column_stack([pixels, np.ones(len(pixels))]), places - places[0])
    # Rounding errors would make a north-up sheet a rotated one.
    terms[:2][np.abs(terms[:2]) < 1e-9 * np.abs(terms[:2]).max()] = 0
    transform = Affine.translation(*places[0].tolist()) @ Affine(*terms.T.ravel().tolist())
    if rank < 3 or transform.is_degenerate:
        return None, np.inf
    misses = np.transpose(~transform @ tuple(places.T)) - pixels
    return Grid(dataset.width, dataset.height, transform, crs), float(np.hypot(*misses.T).max())


def _world_file(path: Path) -> Affine:
    """GDAL passes over one that Notepad saved."""
    ending = path.suffix.lower()
    text = _side_file(path, f"{ending[:2]}{ending[-1:]}w", f"{ending}w", ".wld") if ending else ""
    try:
        transform = affine.loadsw(text.replace(",", "."))
    except ValueError:
        return Affine.identity()
    return transform if np.isfinite(tuple(transform)).all() and not transform.is_degenerate else Affine.identity()


def _prj_file(path: Path) -> CRS | None:
    """Agencies deliver one with each world file, and GDAL does not read it."""
    try:
        return CRS.from_wkt(text.strip()) if (text := _side_file(path, ".prj")) else None
    except ValueError:
        return None


def _side_file(path: Path, *endings: str) -> str:
    for file in (path.with_suffix(spelt) for ending in endings for spelt in (ending, ending.upper())):
        if file.is_file() and file.stat().st_size <= _MOST_SIDE_FILE_BYTES:
            return file.read_text(encoding="utf-8-sig", errors="replace")
    return ""
