"""Polygon files. Features stream into a GeoPackage, and from there into the other formats."""

import errno
import glob
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
import shapely
from numpy.typing import NDArray
from pyogrio.errors import DataLayerError, DataSourceError
from rasterio.crs import CRS

from ..errors import OverflightError
from ..imagery.grid import Grid
from ..maps.legend import Legend
from ..storage.outputs import confirm_written
from .options import PolygonOptions
from .polygons import Features
from .qgis_style import categorised_style
from .squaring import squared

DRIVERS = {".gpkg": "GPKG", ".shp": "ESRI Shapefile", ".geojson": "GeoJSON", ".fgb": "FlatGeobuf"}

# The first write builds the spatial index in one go; appending updates it feature by feature, which is slower.
_BATCH_CORNERS = 400_000
_MOST_SHAPEFILE_BYTES = 2**31


def write_geopackage(
    path: Path, features: Iterable[Features], legend: Legend, grid: Grid, options: PolygonOptions, caveat: str = ""
) -> int:
    """Returns the number of features in its first layer. A ``caveat`` becomes a field of every feature."""
    layer, count = _layer_name(path), 0
    layers = [layer, *[f"{layer} squared"] * bool(options.square)]
    for batch in _batches(features):
        _append(path, layer, batch, legend, grid, caveat)
        if options.square:
            _append(
                path,
                layers[1],
                squared(batch.where(batch.classes == legend.position(options.square)), grid),
                legend,
                grid,
                caveat,
            )
        count += len(batch.classes)
    style = categorised_style("class_id", [(str(each.value), each.name, each.colour) for each in legend])
    write_styles(path, dict.fromkeys(layers, style))
    return count


def write_styles(path: Path, styles: Mapping[str, str]) -> None:
    """The style that QGIS opens each layer of a GeoPackage with."""
    same = {"f_table_catalog": "", "f_table_schema": "", "f_geometry_column": "geom", "styleName": "classes"}
    columns = {name: np.array([text] * len(styles), object) for name, text in same.items()}
    columns |= {
        "styleQML": np.array(list(styles.values()), object),
        "f_table_name": np.array(list(styles), object),
        "useAsDefault": np.ones(len(styles), bool),
        "update_time": np.zeros(len(styles), "datetime64[ms]"),
    }
    write_layer(path, "layer_styles", None, columns, None)


def write_layer(
    path: Path,
    layer: str,
    shapes: NDArray[np.object_] | None,
    fields: Mapping[str, NDArray[Any]],
    crs: CRS | None,
    kind: str | None = None,
) -> None:
    """Adds to a GeoPackage. Without ``shapes``, the layer is a plain table; ``kind`` is their type, if it is known."""
    if shapes is not None and kind is None:
        kinds = {shapes[at].geom_type for at in np.unique(shapely.get_type_id(shapes), return_index=True)[1]}
        kind = max(kinds, key=len) if len({each.removeprefix("Multi") for each in kinds}) == 1 else "Unknown"
    columns, gaps = zip(*map(_typed, fields.values()), strict=True)
    with writing_features(path, layer if kind else None):
        pyogrio.raw.write(
            path,
            None if shapes is None else shapely.to_wkb(shapes),
            columns,
            list(fields),
            gaps,
            layer=layer,
            driver="GPKG",
            geometry_type=kind,
            promote_to_multi=bool(kind and kind.startswith("Multi")),
            crs=crs.to_wkt() if crs and kind else None,
            append=path.exists() and layer in pyogrio.list_layers(path)[:, 0],
            # QGIS 3.28 and ArcGIS warn about later versions.
            dataset_options={"VERSION": "1.2"},
        )


def _typed(column: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """Whole numbers with gaps are held as objects, which would be written as text."""
    first = next((value for value in column if value is not None), None) if column.dtype == object else None
    if not isinstance(first, int):
        return column, None
    gaps = np.array([value is None for value in column])
    return np.where(gaps, 0, column).astype(type(first)), gaps


def _append(path: Path, layer: str, batch: Features, legend: Legend, grid: Grid, caveat: str) -> None:
    fields = {
        "class": np.array(legend.names, object)[batch.classes],
        "class_id": np.array([each.value for each in legend], np.int32)[batch.classes],
        "area_m2" if grid.crs else "area_px": batch.areas,
        "confidence": batch.confidence.round(3),
        "edited": batch.edited,
    }
    if caveat:
        fields["caveat"] = np.full(len(batch.classes), caveat, object)
    write_layer(path, layer, batch.polygons, fields, grid.crs, "Polygon")


def convert(geopackage: Path, path: Path, grid: Grid) -> None:
    driver = DRIVERS[path.suffix.lower()]
    # Nine decimals of a degree are a tenth of a millimetre.
    options = {"RFC7946": "YES", "COORDINATE_PRECISION": "9"} if driver == "GeoJSON" and grid.on_earth else {}
    with (
        writing_features(path, _layer_name(path)),
        pyogrio.raw.open_arrow(geopackage, layer=0, batch_size=8192) as (meta, stream),
    ):
        pyogrio.raw.write_arrow(
            stream,
            path,
            layer=_layer_name(path),
            driver=driver,
            geometry_name=meta["geometry_name"],
            geometry_type=meta["geometry_type"],
            crs=meta["crs"] if grid.crs else None,
            encoding="UTF-8",
            layer_options=options,
        )
    if driver == "ESRI Shapefile" and any(
        part.stat().st_size >= _MOST_SHAPEFILE_BYTES for part in path.parent.iterdir()
    ):
        raise OverflightError(f"{path.name} would pass the 2 GB that a Shapefile can hold; write a .gpkg instead.")


def _batches(features: Iterable[Features]) -> Iterator[Features]:
    """At least one, so that a map without features still gives a layer."""

    def joined(parts: list[Features]) -> Features:
        return Features(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    batch, corners = [Features(*(np.empty(0, kind) for kind in (object, np.uint8, float, float, bool)))], 0
    for part in features:
        if corners > _BATCH_CORNERS:
            yield joined(batch)
            batch, corners = [], 0
        batch.append(part)
        # A feature's own overhead is about that of ten corners.
        corners += int(shapely.get_num_coordinates(part.polygons).sum()) + 10 * len(part.polygons)
    yield joined(batch)


def _layer_name(path: Path) -> str:
    """GDAL refuses a name that starts with punctuation or a reserved word."""
    return re.sub(r"^(\W|_|gpkg|sqlite_|rtree_|layer_styles)+", "", path.stem, flags=re.IGNORECASE) or "polygons"


@contextmanager
def writing_features(draft: Path, layer: str | None) -> Iterator[None]:
    """However GDAL fails, even without a word as it closes the file, this raises an ``OSError`` for ``staged``.

    ``layer`` is the one that gets shapes.
    """
    ending = draft.suffix.lower()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
            if ending == ".shp":
                # GDAL writes the ending in small letters, whatever it was given.
                draft.with_suffix(ending).rename(draft)
            confirm_written(*draft.parent.glob(f"{glob.escape(draft.stem)}.*"))
            # These two formats free some room as they fail, so what they write last is looked for.
            if ending == ".gpkg" and layer and not _is_indexed(draft, layer):
                raise DataLayerError("its spatial index is missing")
            if ending == ".fgb" and not _has_last_feature(draft):
                raise DataLayerError("its end is missing")
    except (DataLayerError, DataSourceError) as error:
        cause = str(error).rpartition("failed: ")[2]
        number = errno.ENOSPC if re.search("disk is full|No space left", cause) else None
        # SQLite's complaints about what an earlier failure left undone would only mislead.
        detail = "" if re.search("no such table|commit|I/O", cause) else f" ({cause:.120})"
        raise OSError(number, f"the disk may be full{detail}", str(draft)) from error


def _is_indexed(geopackage: Path, layer: str) -> bool:
    return bool(pyogrio.read_info(geopackage, layer=layer)["capabilities"]["fast_spatial_filter"])


def _has_last_feature(path: Path) -> bool:
    count = pyogrio.read_info(path, force_feature_count=True)["features"]
    return not count or len(pyogrio.read_bounds(path, skip_features=count - 1)[0]) == 1
