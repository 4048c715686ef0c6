"""Writes a class map and its confidence layer, block by block."""

import ctypes
import json
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio._err import CPLE_BaseError
from rasterio.enums import Resampling
from rasterio.errors import RasterioError
from rasterio.io import DatasetWriter

from ..box import Box
from ..imagery.grid import Grid
from ..storage.outputs import confidence_path, confirm_written, edited_path, staged
from .legend import NO_DATA, Legend

_TILE = 256

# When a write fails, libtiff prints a line of its own for every block, past GDAL and ahead of our one sentence.
with suppress(AttributeError, OSError):
    ctypes.CDLL(rasterio._base.__file__).TIFFSetErrorHandler(None)


@dataclass(frozen=True)
class ClassMapWriter:
    _classes: DatasetWriter
    _confidence: DatasetWriter | None
    _edited: DatasetWriter | None
    _values: NDArray[np.uint8] | None

    def write(
        self,
        box: Box,
        classes: NDArray[np.uint8],
        confidence_percent: NDArray[np.uint8] | None = None,
        edited: NDArray[np.bool_] | None = None,
    ) -> None:
        """``classes`` holds positions in the legend. What is never written is no data."""
        self._classes.write(classes if self._values is None else self._values[classes], 1, window=box.ranges)
        if self._confidence is not None and confidence_percent is not None:
            self._confidence.write(confidence_percent, 1, window=box.ranges)
        if self._edited is not None and edited is not None:
            self._edited.write(np.where(edited, np.uint8(1), np.uint8(NO_DATA)), 1, window=box.ranges)


@contextmanager
def write_class_map(
    path: Path,
    grid: Grid,
    legend: Legend,
    tags: Mapping[str, str],
    *,
    overwrite: bool,
    confidence: bool = True,
    edited: bool = False,
    overviews: bool = True,
) -> Iterator[ClassMapWriter]:
    """The files appear when the block ends without an error."""
    values = [each.value for each in legend]
    if not all(0 <= value < NO_DATA for value in values):
        values = list(range(len(legend)))
    by_value = dict(zip(values, legend, strict=True))
    names = [by_value[value].name if value in by_value else "" for value in range(max(values, default=-1) + 1)]
    lookup = np.array(values + [NO_DATA] * (256 - len(values)), np.uint8)
    min_areas = {each.name: each.min_area_m2 for each in legend if each.min_area_m2 is not None}

    with staged(path, overwrite=overwrite) as draft, rasterio.Env(ZLEVEL_OVERVIEW=1):
        drafts = [draft, *[confidence_path(draft)] * confidence, *[edited_path(draft)] * edited]
        with ExitStack() as files:
            classes, *beside = (files.enter_context(_create(file, grid)) for file in drafts)
            classes.write_colormap(1, {value: (*each.rgb, 255) for value, each in by_value.items()})
            classes.update_tags(**tags, CLASS_NAMES=json.dumps(names), MIN_AREA_M2=json.dumps(min_areas))
            if confidence:
                beside[0].scales, beside[0].descriptions = (0.01,), ("confidence",)
            in_order = values == list(range(len(values)))
            yield ClassMapWriter(
                classes, beside[0] if confidence else None, beside[-1] if edited else None, None if in_order else lookup
            )
            for dataset in (classes, *beside) if overviews else ():
                _add_overviews(dataset)
        _write_side_file(draft, names, {value: each.rgb for value, each in by_value.items()})


@contextmanager
def write_tiff(draft: Path, **profile: Any) -> Iterator[DatasetWriter]:
    """However GDAL fails, even without a word as it closes the file, this raises an ``OSError`` for ``staged``."""
    try:
        with rasterio.open(draft.absolute(), "w", driver="GTiff", **profile) as dataset:
            yield dataset
    except (RasterioError, CPLE_BaseError) as error:
        confirm_written(draft)
        raise OSError(None, None, str(draft)) from error
    confirm_written(draft)


def _add_overviews(dataset: DatasetWriter) -> None:
    # Starting at 4 takes a quarter of the time, and viewers read half scale quickly enough from the full one.
    factors = [4**level for level in range(1, 10) if max(dataset.shape) / 4 ** (level - 1) > 2 * _TILE]
    dataset.build_overviews(factors or [2], Resampling.nearest)


def _create(path: Path, grid: Grid) -> AbstractContextManager[DatasetWriter]:
    return write_tiff(
        path,
        width=grid.width,
        height=grid.height,
        count=1,
        dtype="uint8",
        crs=grid.crs,
        transform=None if grid.transform.is_identity else grid.transform,
        nodata=NO_DATA,
        tiled=True,
        blockxsize=_TILE,
        blockysize=_TILE,
        compress="deflate",
        zlevel=1,
        sparse_ok=True,
        bigtiff="if_safer",
    )


def _write_side_file(path: Path, names: list[str], colours: Mapping[int, tuple[int, int, int]]) -> None:
    """QGIS takes its legend from here; a TIFF's own colour table would list 256 entries."""
    side_file = Path(f"{path}.aux.xml")
    # GDAL keeps a CRS there if GeoTIFF cannot express it.
    root = ElementTree.parse(side_file).getroot() if side_file.exists() else ElementTree.Element("PAMDataset")
    band = ElementTree.SubElement(root, "PAMRasterBand", band="1")
    ElementTree.SubElement(band, "ColorInterp").text = "Palette"
    categories, table = ElementTree.SubElement(band, "CategoryNames"), ElementTree.SubElement(band, "ColorTable")
    for value, name in enumerate(names):
        ElementTree.SubElement(categories, "Category").text = name
        rgba = (*colours[value], 255) if value in colours else (0, 0, 0, 0)
        ElementTree.SubElement(table, "Entry", {f"c{number}": str(part) for number, part in enumerate(rgba, 1)})
    ElementTree.ElementTree(root).write(side_file, encoding="utf-8")
