"""Rasters of classes: our own maps, index masks and colour masks."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import cv2
import numpy as np
from numpy.typing import NDArray
from rasterio.enums import ColorInterp
from rasterio.io import DatasetReader

from ..box import Box
from ..errors import OverflightError
from ..imagery.bands import has_mask_band
from ..imagery.grid import Grid
from ..imagery.raster_file import RasterFile
from ..storage.outputs import confidence_path, edited_path
from .legend import MOST_CLASSES, NO_DATA, Legend, MapClass, default_colour, hex_colour
from .resampling import resample

# How far, in RGB, lossy compression may have moved a mask's colour.
_COLOUR_TOLERANCE = 20
# Blended edges and JPEG fringes are unlabelled. Beyond this share, the legend is not the mask's.
_MOST_UNKNOWN_COLOURS = 0.2
_LEAST_UNKNOWN_PX = 256


class ClassMap(RasterFile):
    """Reads as positions in ``legend``, 255 for no data.

    The legend is the one given, else the file's own; a file without names has classes called by their values, and
    ``named`` false. With ``only_listed``, values that the legend lacks are no data instead of an error.
    """

    def __init__(self, path: Path, legend: Legend | None = None, *, only_listed: bool = False) -> None:
        super().__init__(path)
        self._only_listed = only_listed
        self._confidence: RasterFile | None = None
        self._edited: RasterFile | None = None
        try:
            self._confidence, self._edited = self._beside(confidence_path(path)), self._beside(edited_path(path))
            self.has_confidence, self.has_edits = bool(self._confidence), bool(self._edited)
            with self.handle() as dataset:
                self.tags: dict[str, str] = dataset.tags()
                self._nodata = dataset.nodata
                self._coloured = dataset.count >= 3
                if self._coloured and (legend is None or dataset.dtypes[0] != "uint8"):
                    raise OverflightError(
                        f"{path.name} has {dataset.count} bands, so it is an image or a colour mask; a class map has "
                        "one, and a colour mask needs its legend (--legend)."
                    )
                if legend and dataset.colorinterp[0] == ColorInterp.palette:
                    legend = self._by_palette(dataset, legend)
                legend = legend or self._own_legend(dataset)
                self.named = legend is not None
                self.legend = legend or self._legend_of_values(dataset)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        super().close()
        for layer in filter(None, (self._confidence, self._edited)):
            layer.close()

    def written(self, box: Box) -> Box:
        # Without a no-data value, a missing block reads as 0, which may be a class.
        return box if self._nodata is None else super().written(box)

    def read_confidence(self, box: Box) -> NDArray[np.uint8] | None:
        return _read_layer(self._confidence, box)

    def read_edited(self, box: Box) -> NDArray[np.bool_] | None:
        flags = _read_layer(self._edited, box)
        return None if flags is None else flags == 1

    def read(self, box: Box, shape: tuple[int, int] | None = None) -> NDArray[np.uint8]:
        """The box, thinned to ``shape`` if one is given."""
        shape = shape or box.shape
        with self.handle() as dataset:
            raw = dataset.read([1, 2, 3] if self._coloured else 1, window=box.ranges, out_shape=shape)
            hidden = None
            if has_mask_band(dataset) or ColorInterp.alpha in dataset.colorinterp:
                hidden = dataset.read_masks(1, window=box.ranges, out_shape=shape) == 0
        positions = self._decode_colours(raw, hidden) if self._coloured else self._decode_values(raw, hidden)
        if hidden is not None:
            positions[hidden] = NO_DATA
        return positions

    def read_on(self, grid: Grid) -> NDArray[np.uint8]:
        """The class under the centre of each pixel of any grid. Memory grows with that grid alone."""
        return resample(self.read, self.grid, grid)

    def _beside(self, path: Path) -> RasterFile | None:
        if not path.is_file():
            return None
        with RasterFile(path) as layer:
            return layer if layer.grid == self.grid else None

    def _decode_values(self, raw: NDArray[Any], hidden: NDArray[np.bool_] | None) -> NDArray[np.uint8]:
        positions = {each.value: index for index, each in enumerate(self.legend) if each.value != self._nodata}
        values = _distinct(raw if hidden is None else raw[~hidden])
        for value in values.tolist():
            if value not in positions and not (self._only_listed or self._is_no_data(value)):
                raise OverflightError(f"{self.path.name} holds the value {value:g}, which its legend does not name.")
        if raw.dtype == np.uint8:
            return cv2.LUT(raw, np.array([positions.get(value, NO_DATA) for value in range(256)], np.uint8))
        table = np.array([positions.get(value, NO_DATA) for value in values.tolist()] + [NO_DATA], np.uint8)
        return table[np.searchsorted(values, raw)]

    def _decode_colours(self, raw: NDArray[np.uint8], hidden: NDArray[np.bool_] | None) -> NDArray[np.uint8]:
        packed = raw[0].astype(np.int32) << 16 | raw[1].astype(np.int32) << 8 | raw[2]
        codes = np.unique(packed)
        colours = np.column_stack([codes >> 16, codes >> 8 & 255, codes & 255])
        table = _nearest_classes(colours, self.legend)
        indices = np.searchsorted(codes, packed)
        # Black and white are how masks usually say "unlabelled".
        unknown = (table == NO_DATA) & (colours.max(1) > _COLOUR_TOLERANCE) & (colours.min(1) < 255 - _COLOUR_TOLERANCE)
        counts = np.bincount((indices if hidden is None else indices[~hidden]).ravel(), minlength=len(codes)) * unknown
        # A class that the legend lacks fills whole areas with one colour; fringes are thin and varied.
        suspect = (indices == counts.argmax()).view(np.uint8) if counts.max() >= _LEAST_UNKNOWN_PX else None
        solid = suspect is not None and cv2.erode(suspect, np.ones((9, 9), np.uint8), borderValue=(0,)).any()
        if not self._only_listed and (solid or counts.sum() > _MOST_UNKNOWN_COLOURS * packed.size):
            colour = hex_colour(colours[counts.argmax()])
            raise OverflightError(f"{self.path.name} holds the colour {colour}, which its legend does not name.")
        return table[indices]

    def _is_no_data(self, value: float) -> bool:
        return value in (NO_DATA, self._nodata) or value != value

    def _own_legend(self, dataset: DatasetReader) -> Legend | None:
        side_file = Path(f"{self.path}.aux.xml")
        try:
            names = json.loads(self.tags.get("CLASS_NAMES", "[]"))
            if not names and side_file.is_file():
                names = [each.text for each in ElementTree.parse(side_file).iterfind(".//CategoryNames/Category")]
            min_areas = {name: float(area) for name, area in json.loads(self.tags.get("MIN_AREA_M2", "{}")).items()}
            if not isinstance(names, list):
                raise TypeError(names)
        except (AttributeError, TypeError, ValueError, ElementTree.ParseError) as error:
            raise OverflightError(f"The class names stored with {self.path.name} are damaged.") from error
        classes = _coloured({value: str(name) for value, name in enumerate(names) if name}, dataset)
        return Legend(tuple(replace(each, min_area_m2=min_areas.get(each.name)) for each in classes)) or None

    def _legend_of_values(self, dataset: DatasetReader) -> Legend:
        found = self._values_in(dataset)
        # In a black and white mask, 255 is the foreground.
        binary = found == {0, NO_DATA} and self._nodata != NO_DATA
        values = sorted(int(value) for value in found if binary or not self._is_no_data(value))
        return Legend(tuple(_coloured({value: str(value) for value in values}, dataset)))

    def _values_in(self, dataset: DatasetReader) -> set[float]:
        found: set[float] = set()
        for box in self.grid.box.split(self.grid.width, max(1, 2**24 // self.grid.width)):
            values = _distinct(dataset.read(1, window=box.ranges))
            values = values[np.isfinite(values) & (values != self._nodata)]
            found.update(values[: MOST_CLASSES + 2].tolist())
            if len(found) > MOST_CLASSES or (values != np.round(values)).any():
                raise OverflightError(
                    f"{self.path.name} is not a class map: its values are not {MOST_CLASSES} or fewer whole numbers."
                )
        return found

    def _by_palette(self, dataset: DatasetReader, legend: Legend) -> Legend:
        """Image editors renumber a palette, so where its colours are the legend's, they decide."""
        palette = dataset.colormap(1)
        values = [int(value) for value in sorted(self._values_in(dataset))]
        colours = np.array([palette.get(value, (0, 0, 0))[:3] for value in values]).reshape(-1, 3)
        positions = _nearest_classes(colours, legend).tolist()
        known = {position: value for value, position in zip(values, positions, strict=True) if position != NO_DATA}
        blank = sum(
            position == NO_DATA and (value == NO_DATA or colour.max() == 0)
            for value, position, colour in zip(values, positions, colours, strict=True)
        )
        if not known or len(known) + blank < len(values):
            return legend
        self._only_listed = True
        return Legend(tuple(replace(each, value=known.get(index, -1 - index)) for index, each in enumerate(legend)))


def _read_layer(layer: RasterFile | None, box: Box) -> NDArray[np.uint8] | None:
    if layer is None:
        return None
    with layer.handle() as dataset:
        return dataset.read(1, window=box.ranges)


def _distinct(raw: NDArray[Any]) -> NDArray[Any]:
    if raw.dtype == np.uint8 and raw.size:
        return np.flatnonzero(cv2.calcHist([np.atleast_2d(raw)], [0], None, [256], [0, 256]))
    return np.unique(raw)


def _nearest_classes(colours: NDArray[Any], legend: Legend) -> NDArray[np.uint8]:
    nearest = np.full(len(colours), NO_DATA, np.uint8)
    least = np.full(len(colours), _COLOUR_TOLERANCE**2 + 1)
    for position, each in enumerate(legend):
        distance = ((colours - np.array(each.rgb)) ** 2).sum(1)
        nearest[distance < least] = position
        least = np.minimum(least, distance)
    return nearest


def _coloured(names: dict[int, str], dataset: DatasetReader) -> list[MapClass]:
    palette = dataset.colormap(1) if dataset.colorinterp[0] == ColorInterp.palette else {}
    return [
        MapClass(value, name, hex_colour(palette[value][:3]) if value in palette else default_colour(position, name))
        for position, (value, name) in enumerate(names.items())
    ]
