"""Ground truth or training labels in any form, read onto the grid of a map or an image."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from math import ceil
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from rasterio import Affine

from ..errors import OverflightError
from ..imagery.grid import Grid
from ..vectors.layer import VectorLayer, as_text, is_vector, read_layer
from .class_map import ClassMap
from .legend import MOST_CLASSES, NO_DATA, Legend, listed, name_key
from .legend_file import legend_beside, read_legend

CLASS_FIELDS = ("class", "class_name", "classname", "label", "category", "land_cover", "landcover", "class_id")


@dataclass(frozen=True)
class TruthSource:
    """A file, and how to read it: the ``field`` that holds the class, or the one class that all of it shows."""

    path: Path
    field: str | None = None
    class_name: str | None = None
    legend: Path | Legend | None = None
    only_listed: bool = False
    covers: tuple[float, float, float, float] = (0, 0, 1, 1)
    """For a mask without georeferencing: where its left, top, right and bottom edges lie, as shares of the image."""


@dataclass(frozen=True)
class Truth:
    """``read`` gives positions in ``legend``, and 255 where nothing is labelled.

    Polygons have one more class, at ``uncovered``, for the ground between them: whether that is unknown or "none of
    these" depends on the job. A mask of one class has its background there.
    """

    name: str
    legend: Legend
    read: Callable[[Grid], NDArray[np.uint8]]
    named: bool = True
    uncovered: int | None = None


@contextmanager
def open_truth(source: TruthSource, grid: Grid) -> Iterator[Truth]:
    """For reading onto ``grid``, its parts, and coarser or finer grids in its CRS."""
    if source.field and source.class_name:
        raise OverflightError("Give either the field that holds the class or one class for everything, not both.")
    legend = read_legend(source.legend) if isinstance(source.legend, Path) else source.legend
    if is_vector(source.path):
        yield _from_polygons(read_layer(source.path, grid), source, legend)
        return
    if source.field:
        raise OverflightError(f"{source.path.name} is a raster and has no fields; leave out --field.")
    with ClassMap(source.path, legend or legend_beside(source.path), only_listed=source.only_listed) as mask:
        if mask.grid.transform.is_identity or (grid.transform.is_identity and mask.grid.on_earth):
            placed, (left, top, right, bottom) = _by_pixels(mask, grid), source.covers
            onto = Affine(right - left, 0, left * placed.width, 0, bottom - top, top * placed.height)
            mask.grid = replace(placed, transform=placed.transform @ onto)
        yield _one_class(mask, source.class_name) if source.class_name else _whole(mask)


def _whole(mask: ClassMap) -> Truth:
    return Truth(mask.path.name, mask.legend, mask.read_on, mask.named)


def _by_pixels(mask: ClassMap, grid: Grid) -> Grid:
    """A mask without georeferencing lies on the image, whose pixel is the map's or a whole fraction of it."""
    width, height = mask.grid.width, mask.grid.height
    for factor in range(1, width // grid.width + 2):
        if (ceil(width / factor), ceil(height / factor)) == (grid.width, grid.height):
            return replace(mask.grid, transform=grid.transform @ Affine.scale(1 / factor), crs=grid.crs)
    if grid.turns % 2 and (height, width) == (grid.width, grid.height):
        # It was drawn on the photo as that is stored, by a tool that ignores the EXIF rotation.
        upright = Affine(0, 1, 0, -1, 0, width) if grid.turns == 1 else Affine(0, -1, height, 1, 0, 0)
        return replace(mask.grid, transform=upright, crs=None)
    raise OverflightError(
        f"{mask.path.name} can only be placed by its size, as it or the image has no georeferencing, and its "
        f"{width}×{height} pixels do not fit {grid.width}×{grid.height}."
    )


def _one_class(mask: ClassMap, name: str) -> Truth:
    if not mask.named and len(mask.legend) > 2:
        raise OverflightError(f"{mask.path.name} holds more than one class; name them with --legend.")
    table = np.full(256, NO_DATA, np.uint8)
    if mask.named:
        table[: len(mask.legend)] = 1
        table[mask.legend.position(name)] = 0
    else:
        table[: len(mask.legend)] = [each.value == 0 for each in mask.legend]
    return Truth(mask.path.name, Legend.of_names([name]), lambda grid: table[mask.read_on(grid)], uncovered=1)


def _from_polygons(layer: VectorLayer, source: TruthSource, legend: Legend | None) -> Truth:
    file = layer.path.name
    if source.class_name:
        labels = [source.class_name] * len(layer.shapes)
    else:
        candidates = (layer.field(name) for name in ([source.field] if source.field else CLASS_FIELDS))
        column = next((values for values in candidates if values is not None), None)
        if column is None:
            has = f"its fields are {listed(list(layer.fields))}" if layer.fields else "it has no fields"
            raise OverflightError(
                f"{file} has no field '{source.field or 'class'}' ({has}); name the field with --field, or give all "
                "polygons one class with --class.",
            )
        by_value: dict[int | None, str] = {each.value: each.name for each in legend or ()}
        labels = [by_value.get(_code(text), text) for text in map(as_text, column.tolist())]
    spellings = {name_key(label): label for label in reversed(labels) if label}
    if not 0 < len(spellings) < MOST_CLASSES:
        raise OverflightError(
            f"The class field of {file} has {len(spellings)} different values, so it holds no classes."
        )
    classes = Legend.of_names(spellings[key] for key in sorted(spellings))
    positions = np.array([classes.find(label) if label else NO_DATA for label in labels], np.uint8)
    named = any(_code(name) is None for name in classes.names)
    return Truth(file, classes, lambda grid: layer.paint(grid, positions, len(classes)), named, len(classes))


def _code(text: str) -> int | None:
    """In a text field, a code may be spelt 07 or 7.0."""
    found = re.fullmatch(r"(-?\d{1,18})(?:[.,]0{1,2}|\.0+)?", text)
    return int(found[1]) if found else None
