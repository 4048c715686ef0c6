"""Reads a user's vector layer into the CRS of a raster."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.crs import CRS

from ..errors import OverflightError
from ..imagery.grid import Grid, transformer
from ..maps.legend import listed, name_key
from .burn import burn
from .ground import Ground
from .sources import LAYER_ENDINGS, reading, stored_layers

VECTOR_ENDINGS = (*LAYER_ENDINGS, ".json", ".kmz", ".zip", ".osm", ".pbf")
_DEGREES = shapely.box(-180, -90, 360, 90)


@dataclass(frozen=True)
class VectorLayer:
    """Valid single shapes, and each field's value for each of them."""

    path: Path
    shapes: NDArray[np.object_]
    fields: dict[str, NDArray[Any]]
    tree: shapely.STRtree

    def field(self, name: str) -> NDArray[Any] | None:
        """A field's values, whatever the letter case of its name."""
        alike = (values for key, values in self.fields.items() if name_key(key) == name_key(name))
        return self.fields.get(name, next(alike, None))

    def near(self, grid: Grid) -> NDArray[np.intp]:
        """The shapes whose bounds meet the grid's, in the file's order."""
        return np.sort(self.tree.query(shapely.box(*grid.bounds)))

    def paint(self, grid: Grid, values: NDArray[np.uint8], background: int) -> NDArray[np.uint8]:
        """Each pixel gets the value of the smallest polygon that covers its centre: a house in a field stays."""
        near = self.near(grid)
        near = near[np.argsort(-shapely.area(self.shapes[near]), kind="stable")]
        painted = np.full(grid.box.shape, background, np.uint8)
        burn(painted, grid, list(zip(self.shapes[near], values[near], strict=True)))
        return painted


@dataclass(frozen=True)
class FeatureSet:
    """Valid, whole features in a raster's CRS. ``numbers`` are their places in what was read, counted from 1."""

    layer: str
    has_crs: bool
    shapes: NDArray[np.object_]
    numbers: NDArray[np.intp]
    fields: dict[str, NDArray[Any]]

    def where(self, chosen: NDArray[Any]) -> "FeatureSet":
        fields = {name: column[chosen] for name, column in self.fields.items()}
        return replace(self, shapes=self.shapes[chosen], numbers=self.numbers[chosen], fields=fields)

    def require_overlap(self, name: str, grid: Grid, target: str) -> None:
        if not shapely.intersects(self.shapes, grid.outline).any():
            hint = (
                "; check that it is of this place, and its CRS"
                if self.has_crs
                else "; it has no CRS, so check its .prj file"
            )
            raise OverflightError(f"Nothing in {name} lies on the {target}{hint}.")


def read_layer(source: Path, grid: Grid, *, only_polygons: bool = True) -> VectorLayer:
    """It is an error if nothing in it lies on the raster."""
    path, layer = split_layer(source)
    features = read_features(path, choose_layer(path, layer, [2] if only_polygons else [0, 1, 2]), grid)
    shapes, owners = single_parts(features.shapes)
    keep = (shapely.get_dimensions(shapes) == 2) | (not only_polygons)
    features = replace(features.where(owners[keep]), shapes=shapes[keep])
    features.require_overlap(path.name, grid, "raster")
    return VectorLayer(path, features.shapes, features.fields, shapely.STRtree(features.shapes))


def read_features(path: Path, layer: str, grid: Grid, *, only_near: bool = False, as_typed: bool = False) -> FeatureSet:
    """``only_near`` skips what lies off the grid. ``as_typed`` keeps whole numbers whole in a field with gaps."""
    import pyogrio

    stored = stored_layers(path)[layer]
    with reading(path):
        info = pyogrio.read_info(stored.dataset, stored.name)
        crs = _crs_of(info, grid)
        near = transformer(grid.crs, crs).transform_bounds(*grid.bounds) if crs and crs != grid.crs else grid.bounds
        usable = only_near and np.isfinite(near).all() and not grid.at_date_line
        meta, _, wkb, columns = pyogrio.raw.read(
            stored.dataset, stored.name, force_2d=True, bbox=near if usable else None, datetime_as_string=as_typed
        )
        shapes = shapely.from_wkb(wkb, on_invalid="fix")
    if not usable and (shapely.is_missing(shapes) | shapely.is_empty(shapes)).all():
        raise OverflightError(f"{path.name} holds no shapes.")
    if crs:
        shapes = Ground(grid).from_crs(_finite(shapes), crs)
    shapes = _finite(shapes)
    broken = ~shapely.is_valid(shapes)
    shapes[broken] = shapely.make_valid(shapes[broken], method="structure", keep_collapsed=False)
    if as_typed:
        columns = list(map(_as_typed, columns, meta["dtypes"]))
    fields = dict(zip(map(str, meta["fields"]), columns, strict=True))
    features = FeatureSet(layer, bool(info["crs"]), shapes, np.arange(len(shapes)) + 1, fields)
    return features.where(~shapely.is_empty(shapes))


def _crs_of(info: dict[str, Any], grid: Grid) -> CRS | None:
    """None where the layer's coordinates are to be taken as the grid's own."""
    if not grid.on_earth:
        return None
    crs = CRS.from_user_input(info["crs"]) if info["crs"] else None
    extent = shapely.box(*info["total_bounds"] or [np.nan] * 4)
    # GeoJSON counts as degrees by default, and scripts write metres into it all the same.
    if crs and crs.is_geographic and extent and not _DEGREES.intersects(extent):
        return grid.crs
    if crs and (crs.is_geographic or crs.is_projected):
        return crs
    in_degrees = extent and _DEGREES.covers(extent) and not extent.intersects(grid.outline)
    return CRS.from_epsg(4326) if in_degrees else grid.crs


def _finite(shapes: NDArray[np.object_]) -> NDArray[np.object_]:
    return np.where(np.isfinite(shapely.length(shapes) + shapely.bounds(shapes).sum(1)), shapes, shapely.Polygon())


def single_parts(shapes: NDArray[np.object_]) -> tuple[NDArray[np.object_], NDArray[np.intp]]:
    """The points, lines and polygons that the shapes are made of, and the shape that each belongs to."""
    owners = np.arange(len(shapes))
    while (shapely.get_type_id(shapes) > shapely.GeometryType.POLYGON).any():
        shapes, within = shapely.get_parts(shapes, return_index=True)
        owners = owners[within]
    present = ~(shapely.is_empty(shapes) | shapely.is_missing(shapes))
    return shapes[present], owners[present]


def _as_typed(column: NDArray[Any], declared: str) -> NDArray[Any]:
    if column.dtype.kind == "f" and declared.startswith(("int", "bool")):
        kind = bool if declared == "bool" else int
        return np.array([kind(value) if value == value else None for value in column.tolist()], object)
    if column.dtype.kind not in "biuf":
        return np.array([None if value is None else str(value) for value in column.tolist()], object)
    return column


def choose_layer(path: Path, wanted: str | None, dimensions: Sequence[int], favoured: int | None = None) -> str:
    """Among those with shapes of these ``dimensions``. Without a name, it is the only one, or the only ``favoured``."""
    kinds = {name: layer.kind for name, layer in stored_layers(path).items()}

    def holding(allowed: Sequence[int | None]) -> list[str]:
        barred = [word for dimension, word in enumerate(("Point", "Line", "Polygon")) if dimension not in allowed]
        return [name for name, kind in kinds.items() if not any(word in kind for word in barred)]

    names = holding(dimensions)
    if not names:
        raise OverflightError(f"{path.name} holds no {shape_words(dimensions)}.")
    matching = [name for name in names if wanted is None or name_key(name) == name_key(wanted)]
    if wanted is None and favoured is not None:
        matching = holding([favoured]) or matching
    if len(matching) != 1:
        example = (matching or names)[0]
        raise OverflightError(f"{path.name} has the layers {listed(names)}; choose one, as in {path.name}:{example}.")
    return matching[0]


def shape_words(dimensions: Sequence[int]) -> str:
    return "shapes" if len(dimensions) == 3 else " or ".join(("points", "lines", "polygons")[at] for at in dimensions)


def split_layer(given: Path) -> tuple[Path, str | None]:
    """``site.gpkg:parcels`` names a layer in a file."""
    file, _, layer = given.name.rpartition(":")
    return (given.with_name(file), layer) if file and not given.exists() else (given, None)


def is_vector(given: Path) -> bool:
    return split_layer(given)[0].suffix.lower() in VECTOR_ENDINGS


def layer_fields(path: Path) -> dict[str, list[str]]:
    """The fields of each layer that has shapes."""
    import pyogrio

    layers = stored_layers(path)
    with reading(path):
        return {name: pyogrio.read_info(each.dataset, each.name)["fields"].tolist() for name, each in layers.items()}


def as_text(value: Any) -> str:
    """A field's value. A missing one is empty."""
    if value is None or value != value:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
