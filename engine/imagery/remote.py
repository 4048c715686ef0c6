"""A cloud-optimised GeoTIFF at a URL that the user typed. No other path is ever taken for a URL."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import rasterio
from rasterio.errors import RasterioError
from rasterio.io import DatasetReader

from ..errors import OverflightError
from ..storage.offline import named_overviews
from .raster import Imagery

_SETTINGS: dict[str, object] = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_HTTP_MAX_RETRY": 4,
    "GDAL_HTTP_RETRY_DELAY": 0.5,
    "GDAL_HTTP_CONNECTTIMEOUT": 20,
    "GDAL_HTTP_TIMEOUT": 120,
}


def url_of(given: Path) -> str | None:
    """As a path, a URL has lost one of its two slashes."""
    found = re.fullmatch(r"(https?):/(.+)", given.as_posix(), re.IGNORECASE)
    return f"{found[1].lower()}://{found[2]}" if found else None


class RemoteImagery(Imagery):
    """Only the parts that are read are fetched. ``path`` leaves out the query, which may hold a secret."""

    settings = _SETTINGS
    unreadable = "could not be read to its end; check the connection and try again"

    def __init__(self, url: str, *, bands: Sequence[int] | None = None, pixel_cm: float | None = None) -> None:
        self._url = url
        super().__init__(Path(url.partition("?")[0]), bands=bands, pixel_cm=pixel_cm)
        self.opener = partial(RemoteImagery, url, bands=bands, pixel_cm=pixel_cm)

    def _open_dataset(self) -> DatasetReader:
        try:
            with rasterio.Env(**_SETTINGS):
                dataset = rasterio.open(f"/vsicurl/{self._url}", driver="GTiff")
        except RasterioError as error:
            raise OverflightError(
                f"No GeoTIFF could be read at the URL of {self.path.name}; check the address, and that its server "
                "answers range requests."
            ) from error
        if named_overviews(dataset):
            dataset.close()
            raise OverflightError(f"{self.path.name} takes its overviews from another address, which is not followed.")
        return dataset
