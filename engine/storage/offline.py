"""Keeps GDAL on this machine while it reads a file: the file's links are checked, and the network is shut."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from threading import RLock

import rasterio
from rasterio.errors import RasterioError
from rasterio.io import DatasetReader

from .links import Links

OFFLINE: dict[str, object] = {
    # curl gives up on a proxy of an unknown kind before it looks up any name. The hosts in no_proxy get past it.
    "GDAL_HTTP_PROXY": "offline://offline",
    "GDAL_HTTPS_PROXY": "offline://offline",
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",
    "GDAL_VRT_ENABLE_PYTHON": "NO",
}
"""GDAL's options while it reads a local file."""

_OFFLINE_VECTORS = OFFLINE | {"GML_DOWNLOAD_SCHEMA": "NO", "GML_DOWNLOAD_WFS_SCHEMA": "NO"}
# The CRS takes most of the time of opening a file, and its folder's listing the rest.
_GLANCE = {"GDAL_GEOREF_SOURCES": "PAM", "GDAL_DISABLE_READDIR_ON_OPEN": "TRUE"}
_SERVICES = "DAAS EEDA EEDAI GDALG GTI HTTP NGW OGCAPI PLMOSAIC STACIT STACTA WCS WMS WMTS"
_vector_options = RLock()


def open_local_raster(path: Path) -> DatasetReader:
    """Read it under ``OFFLINE``."""
    _check(path, rasters=True)
    with rasterio.Env(**OFFLINE):
        return DatasetReader(path.absolute(), driver=_local_drivers())


@contextmanager
def local_vectors(path: Path) -> Iterator[None]:
    """Around any reading of ``path`` with pyogrio. Its options hold for the whole process, so threads take turns."""
    import pyogrio

    _check(path, rasters=False)
    with _vector_options:
        before = {key: pyogrio.get_gdal_config_option(key) for key in _OFFLINE_VECTORS}
        pyogrio.set_gdal_config_options(_OFFLINE_VECTORS)
        try:
            yield
        finally:
            pyogrio.set_gdal_config_options(before)


def named_overviews(dataset: DatasetReader) -> str | None:
    """A raster's own tags, or its ``.aux.xml``, may name any other data set as its overviews."""
    return dataset.get_tag_item("OVERVIEW_FILE", "OVERVIEWS")


def _check(path: Path, *, rasters: bool) -> None:
    path = path.absolute()
    _check_once(path, rasters, path.stat().st_mtime_ns, path.parent.stat().st_mtime_ns)


@lru_cache(64)
def _check_once(path: Path, rasters: bool, *modified_ns: int) -> None:
    with rasterio.Env(**OFFLINE, **_GLANCE):
        Links(path, _overviews_of if rasters else None).check()


def _overviews_of(name: str) -> str | None:
    with suppress(RasterioError, UnicodeError), DatasetReader(name, driver=_local_drivers()) as dataset:
        return named_overviews(dataset)
    return None


@cache
def _local_drivers() -> list[str]:
    with rasterio.Env() as environment:
        return [name for name in environment.drivers() if name not in _SERVICES.split()]
