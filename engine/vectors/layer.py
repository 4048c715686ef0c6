"""Reads a user's vector layer into the CRS of a raster."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.crs import CRS

from ..errors import OverflightError
from ..imagery.files import require_file
from ..imagery.grid import Grid, transformer
from ..maps.legend import listed, name_key
from .burn import burn

VECTOR_ENDINGS = (".gpkg", ".shp", ".geojson", ".json", ".fgb", ".kml", ".gml", ".zip", ".osm", ".pbf")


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
            hint = "" if self.has_crs else "; it has no CRS, so check its .prj file"
            raise OverflightError(f"Nothing in {name} lies on the {target}{hint}.")


def read_layer(source: Path, grid: Grid, *, only_polygons: bool = True) -> VectorLayer:
    """A layer without a CRS is taken to be in the raster's. It is an error if nothing in it lies on the raster."""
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

    with _reading(path):
        stated = pyogrio.read_info(path, layer)["crs"]
        crs = CRS.from_user_input(stated) if stated else None
        foreign = crs and (crs.is_geographic or crs.is_projected) and grid.on_earth and crs != grid.crs
        near = transformer(grid.crs, crs).transform_bounds(*grid.bounds) if foreign else grid.bounds
        usable = only_near and np.isfinite(near).all() and near[0] < near[2]
        meta, _, wkb, columns = pyogrio.raw.read(
            path, layer, force_2d=True, bbox=near if usable else None, datetime_as_string=as_typed
        )
    if wkb is None:
        raise OverflightError(f"{path.name} holds no shapes.")
    shapes = shapely.from_wkb(wkb, on_invalid="fix")
    if crs and foreign:
        # A long straight edge bends on its way into another CRS.
        straight = 1e-3 if crs.is_geographic else 100
        shapes = shapely.segmentize(shapes, np.maximum(np.nan_to_num(shapely.length(shapes)) / 16, straight))
        shapes = shapely.transform(shapes, transformer(crs, grid.crs).transform, interleaved=False)
    shapes[~np.isfinite(shapely.bounds(shapes)).all(1)] = shapely.Polygon()
    broken = ~shapely.is_valid(shapes)
    shapes[broken] = shapely.make_valid(shapes[broken], method="structure", keep_collapsed=False)
    if as_typed:
        columns = list(map(_as_typed, columns, meta["dtypes"]))
    fields = dict(zip(map(str, meta["fields"]), columns, strict=True))
    features = FeatureSet(layer, bool(crs), shapes, np.arange(len(shapes)) + 1, fields)
    return features.where(~shapely.is_empty(shapes))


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
    import pyogrio

    with _reading(path):
        kinds = {str(name): kind for name, kind in pyogrio.list_layers(path) if kind}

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

    with _reading(path):
        return {
            name: pyogrio.read_info(path, name)["fields"].tolist() for name, kind in pyogrio.list_layers(path) if kind
        }


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    from pyogrio.errors import DataLayerError, DataSourceError

    require_file(path)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (DataLayerError, DataSourceError) as error:
        raise OverflightError(f"{path.name} is not a vector file, or is cut off or damaged.") from error
