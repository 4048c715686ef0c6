"""Reads a user's vector layer into the CRS of a raster."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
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

VECTOR_ENDINGS = (".gpkg", ".shp", ".geojson", ".json", ".fgb", ".kml", ".gml", ".zip")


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


def read_layer(source: Path, grid: Grid, *, only_polygons: bool = True) -> VectorLayer:
    """A layer without a CRS is taken to be in the raster's. It is an error if nothing in it lies on the raster."""
    import pyogrio

    path, layer = split_layer(source)
    with _reading(path):
        chosen = _choose_layer(path, pyogrio.list_layers(path), layer, only_polygons)
        meta, _, wkb, columns = pyogrio.raw.read(path, chosen, force_2d=True)
    shapes = shapely.from_wkb(wkb, on_invalid="fix")
    crs = CRS.from_user_input(meta["crs"]) if meta["crs"] else None
    if crs and (crs.is_geographic or crs.is_projected) and grid.on_earth and crs != grid.crs:
        # A long straight edge bends on its way into another CRS.
        shapes = shapely.segmentize(shapes, np.maximum(np.nan_to_num(shapely.length(shapes)) / 16, 1e-9))
        shapes = shapely.transform(shapes, transformer(crs, grid.crs).transform, interleaved=False)
    present = np.flatnonzero(np.isfinite(shapely.bounds(shapes)).all(1))
    shapes = shapes[present]
    broken = ~shapely.is_valid(shapes)
    shapes[broken] = shapely.make_valid(shapes[broken], method="structure", keep_collapsed=False)
    for _ in range(2):  # A collection may hold multipolygons.
        shapes, owners = shapely.get_parts(shapes, return_index=True)
        present = present[owners]
    keep = ((shapely.get_dimensions(shapes) == 2) | (not only_polygons)) & ~shapely.is_empty(shapes)
    shapes, present = shapes[keep], present[keep]
    fields = {str(name): column[present] for name, column in zip(meta["fields"], columns, strict=True)}
    result = VectorLayer(path, shapes, fields, shapely.STRtree(shapes))
    if not len(result.tree.query(shapely.box(*grid.bounds), "intersects")):
        hint = "" if crs else "; it has no CRS, so check its .prj file"
        raise OverflightError(f"Nothing in {path.name} lies on the raster{hint}.")
    return result


def _choose_layer(path: Path, layers: Sequence[Sequence[Any]], wanted: str | None, only_polygons: bool) -> str:
    names = [str(name) for name, kind in layers if kind and not (only_polygons and ("Point" in kind or "Line" in kind))]
    if not names:
        raise OverflightError(f"{path.name} holds no {'polygons' if only_polygons else 'shapes'}.")
    matching = [name for name in names if wanted is None or name_key(name) == name_key(wanted)]
    if len(matching) != 1:
        raise OverflightError(f"{path.name} has the layers {listed(names)}; choose one, as in {path.name}:{names[0]}.")
    return matching[0]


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
