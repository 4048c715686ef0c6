"""Polygon files. Features stream into a GeoPackage, and from there into the other formats."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from ..errors import OverflightError
from ..imagery.grid import Grid
from ..maps.legend import Legend
from .options import PolygonOptions
from .polygons import Features
from .qgis_style import categorised_style
from .squaring import squared

DRIVERS = {".gpkg": "GPKG", ".shp": "ESRI Shapefile", ".geojson": "GeoJSON", ".fgb": "FlatGeobuf"}

# The first write builds the spatial index in one go; appending updates it feature by feature, which is slower.
_BATCH_CORNERS = 3_000_000
_MOST_SHAPEFILE_BYTES = 2**31


def write_geopackage(
    path: Path, features: Iterable[Features], legend: Legend, grid: Grid, options: PolygonOptions
) -> int:
    """Returns the number of features in its first layer."""
    layer, count = _layer_name(path), 0
    layers = [layer, *[f"{layer} squared"] * bool(options.square)]
    for batch in _batches(features):
        _append(path, layer, batch, legend, grid)
        if options.square:
            _append(
                path,
                layers[1],
                squared(batch.where(batch.classes == legend.position(options.square)), grid),
                legend,
                grid,
            )
        count += len(batch.classes)
    style = {
        "f_table_catalog": "",
        "f_table_schema": "",
        "f_geometry_column": "geom",
        "styleName": "classes",
        "styleQML": categorised_style(legend),
    }
    columns = {name: np.array([text] * len(layers), object) for name, text in style.items()}
    columns |= {
        "f_table_name": np.array(layers, object),
        "useAsDefault": np.ones(len(layers), bool),
        "update_time": np.zeros(len(layers), "datetime64[ms]"),
    }
    with _writing(path):
        pyogrio.raw.write(path, None, list(columns.values()), list(columns), layer="layer_styles", driver="GPKG")
    return count


def _append(path: Path, layer: str, batch: Features, legend: Legend, grid: Grid) -> None:
    fields = {
        "class": np.array(legend.names, object)[batch.classes],
        "class_id": np.array([each.value for each in legend], np.int32)[batch.classes],
        "area_m2" if grid.crs else "area_px": batch.areas,
        "confidence": batch.confidence.round(3),
        "edited": batch.edited,
    }
    with _writing(path):
        pyogrio.raw.write(
            path,
            shapely.to_wkb(batch.polygons),
            list(fields.values()),
            list(fields),
            layer=layer,
            driver="GPKG",
            geometry_type="Polygon",
            crs=grid.crs.to_wkt() if grid.crs else None,
            append=path.exists() and layer in pyogrio.list_layers(path)[:, 0],
            # QGIS 3.28 and ArcGIS warn about later versions.
            dataset_options={"VERSION": "1.2"},
        )


def convert(geopackage: Path, path: Path, grid: Grid) -> None:
    driver = DRIVERS[path.suffix.lower()]
    # Nine decimals of a degree are a tenth of a millimetre.
    options = {"RFC7946": "YES", "COORDINATE_PRECISION": "9"} if driver == "GeoJSON" and grid.on_earth else {}
    with _writing(path), pyogrio.raw.open_arrow(geopackage, layer=0, batch_size=8192) as (meta, stream):
        pyogrio.raw.write_arrow(
            stream,
            path,
            layer=_layer_name(path),
            driver=driver,
            geometry_name=meta["geometry_name"],
            geometry_type="Polygon",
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
def _writing(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (DataLayerError, DataSourceError) as error:
        raise OverflightError(f"Could not write {path.name}; the disk may be full ({error}).") from error
