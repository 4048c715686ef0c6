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
from .polygons import Features

DRIVERS = {".gpkg": "GPKG", ".shp": "ESRI Shapefile", ".geojson": "GeoJSON", ".fgb": "FlatGeobuf"}

# The first write builds the spatial index in one go; appending updates it feature by feature, which is slower.
_BATCH_CORNERS = 3_000_000
_MOST_SHAPEFILE_BYTES = 2**31


def write_geopackage(path: Path, features: Iterable[Features], legend: Legend, grid: Grid) -> int:
    """Returns the number of features."""
    names = np.array(legend.names, object)
    values = np.array([each.value for each in legend], np.int32)
    fields = ["class", "class_id", "area_m2" if grid.crs else "area_px", "confidence", "edited"]
    count = 0
    for batch in _batches(features):
        polygons, classes, areas, confidence = (
            np.concatenate([np.empty(0, kind), *(getattr(part, name) for part in batch)])
            for name, kind in (("polygons", object), ("classes", np.uint8), ("areas", float), ("confidence", float))
        )
        with _writing(path):
            pyogrio.raw.write(
                path,
                shapely.to_wkb(polygons),
                [names[classes], values[classes], areas, confidence.round(3), np.zeros(len(classes), bool)],
                fields,
                layer=_layer_name(path),
                driver="GPKG",
                geometry_type="Polygon",
                crs=grid.crs.to_wkt() if grid.crs else None,
                append=count > 0,
                # QGIS 3.28 and ArcGIS warn about later versions.
                dataset_options={"VERSION": "1.2"},
            )
        count += len(classes)
    return count


def convert(geopackage: Path, path: Path, grid: Grid) -> None:
    driver = DRIVERS[path.suffix.lower()]
    # Nine decimals of a degree are a tenth of a millimetre.
    options = {"RFC7946": "YES", "COORDINATE_PRECISION": "9"} if driver == "GeoJSON" and grid.on_earth else {}
    with _writing(path), pyogrio.raw.open_arrow(geopackage, batch_size=8192) as (meta, stream):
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


def _batches(features: Iterable[Features]) -> Iterator[list[Features]]:
    """At least one, so that a map without features still gives a layer."""
    batch: list[Features] = []
    corners = 0
    for part in features:
        if corners > _BATCH_CORNERS:
            yield batch
            batch, corners = [], 0
        batch.append(part)
        # A feature's own overhead is about that of ten corners.
        corners += int(shapely.get_num_coordinates(part.polygons).sum()) + 10 * len(part.polygons)
    yield batch


def _layer_name(path: Path) -> str:
    """GDAL refuses a name that starts with punctuation or a reserved word."""
    return re.sub(r"^(\W|_|gpkg|sqlite_|rtree_)+", "", path.stem, flags=re.IGNORECASE) or "polygons"


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (DataLayerError, DataSourceError) as error:
        raise OverflightError(f"Could not write {path.name}; the disk may be full ({error}).") from error
