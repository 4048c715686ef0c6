"""Writes a class map and its confidence layer, block by block."""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.enums import Resampling
from rasterio.errors import RasterioError
from rasterio.io import DatasetWriter

from ..box import Box
from ..errors import OverflightError
from ..imagery.grid import Grid
from ..outputs import confidence_path, edited_path, staged
from .legend import NO_DATA, Legend

_TILE = 256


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

    with staged(path, overwrite=overwrite) as draft, rasterio.Env():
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
        for file in drafts:
            if overviews:
                _add_overviews(file)
            _check_whole(file, path)
        _write_side_file(draft, names, {value: each.rgb for value, each in by_value.items()})


def _add_overviews(path: Path) -> None:
    with rasterio.Env(ZLEVEL_OVERVIEW=1), rasterio.open(path, "r+") as dataset:
        # Starting at 4 takes a quarter of the time, and viewers read half scale quickly enough from the full one.
        factors = [4**level for level in range(1, 10) if max(dataset.shape) / 4 ** (level - 1) > 2 * _TILE]
        dataset.build_overviews(factors or [2], Resampling.nearest)


def _create(path: Path, grid: Grid) -> DatasetWriter:
    return rasterio.open(
        path.absolute(),
        "w",
        driver="GTiff",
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


def _check_whole(draft: Path, path: Path) -> None:
    """GDAL flushes as it closes, and rasterio raises nothing if that fails. A disk that was full then still is."""
    try:
        with draft.open("r+b") as file:
            size = file.seek(0, 2)
            file.write(bytes(_TILE * _TILE))
            file.flush()
            file.truncate(size)
        rasterio.open(draft).close()
    except RasterioError as error:
        raise OverflightError(f"Could not write {path}; the disk may be full.") from error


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
