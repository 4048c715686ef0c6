"""Which bands are red, green, blue and alpha, and which value is white. Decided once for a whole raster."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.io import DatasetReader

from ..errors import OverflightError
from .grid import Grid

_COLOURS = ("red", "green", "blue")
_USUAL_WHITES = (1, 255, 4095, 65535)
# Imagery that stays under this share of its usual white (11 bits, reflectance) is stretched instead.
_DARKEST = 0.35
_SAMPLE_SIDE, _SAMPLE_WINDOWS = 256, 48


@dataclass(frozen=True)
class BandRoles:
    """Bands count from 1. ``shown`` is red, green and blue; ``others`` are the remaining bands that hold imagery."""

    shown: tuple[int, ...]
    others: tuple[int, ...]
    alpha: int | None
    white: float
    palette: NDArray[np.uint8] | None = None


def find_roles(dataset: DatasetReader, chosen: Sequence[int] | None = None) -> BandRoles:
    name = Path(dataset.name).name
    if chosen and (len(chosen) != 3 or not all(1 <= band <= dataset.count for band in chosen)):
        raise OverflightError(f"Give three bands for red, green and blue, from 1 to {dataset.count} for {name}.")
    if "complex" in dataset.dtypes[0]:
        raise OverflightError(f"{name} holds complex numbers, not a picture.")
    sample = cache(lambda: _sample(dataset))
    tagged = [band for band in dataset.indexes if dataset.colorinterp[band - 1] == ColorInterp.alpha]
    spare = [4] if dataset.count == 4 and dataset.colorinterp[3] == ColorInterp.undefined else []
    alpha = next((band for band in tagged + spare if _is_a_mask(sample()[band - 1], tagged=band in tagged)), None)
    imagery = [band for band in dataset.indexes if band != alpha] or [1]
    shown = tuple(chosen or _by_name(dataset) or (imagery[:3] if len(imagery) >= 3 else imagery[:1] * 3))
    others = tuple(band for band in imagery if band not in shown)

    if dataset.colorinterp[0] == ColorInterp.palette:
        table = dataset.colormap(1)
        palette = np.array([table.get(value, (0, 0, 0, 0)) for value in range(max(table) + 1)], np.uint8)
        return BandRoles(shown, others, alpha, 255, palette)
    if dataset.dtypes[0] == "uint8":
        return BandRoles(shown, others, alpha, 255)
    values = sample()[[band - 1 for band in shown]]
    brightest = float(np.percentile(values, 99.9)) if values.size else 1.0
    typical = float(np.median(values)) if values.size else 0.0
    if len(imagery) == 1 and "uint" not in dataset.dtypes[0] and (brightest > 1.5 or typical < 0):
        raise OverflightError(f"{name} has one band of measurements, as an elevation model does; open the orthophoto.")
    # Resampled floats overshoot their range a little.
    slack = 1.25 if "float" in dataset.dtypes[0] else 1
    white = next((white for white in _USUAL_WHITES if brightest <= white * slack), brightest)
    return BandRoles(shown, others, alpha, brightest if 0 < brightest < _DARKEST * white else white)


def has_mask_band(dataset: DatasetReader) -> bool:
    flags = dataset.mask_flag_enums[0]
    return MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags


def _by_name(dataset: DatasetReader) -> list[int] | None:
    # Descriptions come first, as GDAL tags any three bytes as red, green and blue by itself.
    described = [(text or "").strip().lower() for text in dataset.descriptions]
    for names in (described, [role.name for role in dataset.colorinterp]):
        if all(colour in names for colour in _COLOURS):
            return [names.index(colour) + 1 for colour in _COLOURS]
    return None


def _is_a_mask(values: NDArray[Any], *, tagged: bool) -> bool:
    """Alpha is opaque nearly wherever it is not clear. Near infrared, which is often tagged as alpha, varies."""
    visible = values[values > 0]
    return bool(np.mean(visible == visible.max()) > (0.5 if tagged else 0.98)) if visible.size else tagged


def _sample(dataset: DatasetReader) -> NDArray[Any]:
    """``[bands, n]`` pixels that hold data, from windows all over the raster."""
    grid = Grid.of(dataset)
    columns, rows = -(-grid.width // _SAMPLE_SIDE), -(-grid.height // _SAMPLE_SIDE)
    found = []
    for number in np.random.default_rng(0).permutation(columns * rows):
        top, left = (int(index) * _SAMPLE_SIDE for index in divmod(number, columns))
        window = ((top, min(top + _SAMPLE_SIDE, grid.height)), (left, min(left + _SAMPLE_SIDE, grid.width)))
        pixels = dataset.read(window=window)[:, ::2, ::2].reshape(dataset.count, -1)
        colours = pixels[:3]
        empty = (colours == 0).all(0) | (colours == dataset.nodata).all(0) | ~np.isfinite(colours).all(0)
        if not empty.all():
            found.append(pixels[:, ~empty])
        if len(found) == _SAMPLE_WINDOWS:
            break
    return np.concatenate(found, 1) if found else np.empty((dataset.count, 0))
