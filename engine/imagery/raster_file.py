"""Opening raster files, with errors that name the cause, and reading them from several threads."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, LifoQueue
from threading import BoundedSemaphore
from typing import Annotated, ClassVar, Self

import numpy as np
import rasterio
from msgspec import Meta
from rasterio._err import CPLE_BaseError
from rasterio.enums import Interleaving
from rasterio.env import set_gdal_config
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from ..box import Box
from ..errors import OverflightError
from ..storage.inputs import require_file
from ..storage.offline import OFFLINE, open_local_raster
from .georeferencing import read_grid

MOST_SIDE_PX = 1_000_000
Side = Annotated[int, Meta(ge=1, le=MOST_SIDE_PX)]
"""A raster's width or height, as a stored file may state it."""

_TO_GEOTIFF = "convert it to GeoTIFF in QGIS for Windows (Raster > Conversion > Translate), or ask its maker for one"
_FOREIGN = {
    ".ecw": ("ECW", _TO_GEOTIFF),
    ".sid": ("MrSID", _TO_GEOTIFF),
    ".heic": ("HEIC", "save it as JPEG in a photo viewer"),
    ".zip": ("an archive", "unpack it and open the image inside"),
}

# GDAL's block cache would otherwise grow to a share of the machine's memory.
_CACHE_BYTES = 64 * 2**20
_MOST_CACHE_BYTES = 512 * 2**20
_ROWS_IN_USE = 1400
_cache_bytes = _CACHE_BYTES
set_gdal_config("GDAL_CACHEMAX", _cache_bytes)
# Left alone, these libraries fill the missing part of a cut-off file with grey or black.
set_gdal_config("GDAL_ERROR_ON_LIBJPEG_WARNING", "TRUE")
set_gdal_config("GDAL_PNG_WHOLE_IMAGE_OPTIM", "NO")

warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)


class RasterFile:
    """A handle serves one thread at a time, so readers borrow one each."""

    settings: ClassVar[dict[str, object]] = OFFLINE
    """GDAL's options while it is read."""
    unreadable = "is cut off or damaged; copy or export it again"

    def __init__(self, path: Path) -> None:
        self.path = path
        self._idle: LifoQueue[DatasetReader] = LifoQueue()
        dataset = self._open()
        self._idle.put(dataset)
        try:
            if max(dataset.shape) > MOST_SIDE_PX:
                raise OverflightError(f"{path.name} is over {MOST_SIDE_PX:,} pixels on a side, which is the limit.")
            with rasterio.Env(**self.settings):
                self.grid = read_grid(dataset, path)
                self.files = [path, *(Path(name) for name in dataset.files[1:] if not name.startswith("/vsi"))]
                """With those behind it, such as a VRT's tiles. No output may replace them."""
                # Listing them leaves the error of a damaged overview file standing, and this call takes it away.
                with suppress(CPLE_BaseError):
                    _ = dataset.colorinterp
        except BaseException as error:
            RasterFile.close(self)
            if isinstance(error, RasterioError | CPLE_BaseError):
                raise OverflightError(f"{path.name}, or a file that goes with it, {self.unreadable}.") from error
            raise
        # A file in strips decodes whole rows for any window: one shared handle does that once, if the rows stay cached.
        # The same goes for JPEG 2000's large blocks, which GDAL decodes on all cores by itself.
        (block_height, block_width), jpeg_2000 = dataset.block_shapes[0], dataset.driver == "JP2OpenJPEG"
        shared = block_width == dataset.width or jpeg_2000
        self._readers = BoundedSemaphore(1 if shared else 8)
        if shared:
            rows = _ROWS_IN_USE + block_height * jpeg_2000
            _grow_cache(rows * dataset.width * dataset.count * np.dtype(dataset.dtypes[0]).itemsize)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the file. Reading again opens it again."""
        while not self._idle.empty():
            self._idle.get().close()

    @contextmanager
    def handle(self) -> Iterator[DatasetReader]:
        with self._readers, rasterio.Env(**self.settings):
            try:
                dataset = self._idle.get_nowait()
            except Empty:
                dataset = self._open()
            try:
                yield dataset
            except (RasterioError, CPLE_BaseError) as error:
                raise OverflightError(f"{self.path.name} {self.unreadable}.") from error
            finally:
                self._idle.put(dataset)

    def written(self, box: Box) -> Box:
        """The box, less the columns on both sides where a sparse TIFF has no blocks. Quick for any other file."""
        with self.handle() as dataset:
            if dataset.driver != "GTiff" or (dataset.count > 1 and dataset.interleaving != Interleaving.pixel):
                return box
            height, width = dataset.block_shapes[0]
            rows, columns = (range(*ends) for ends in box.scaled(1 / width, 1 / height).ranges)

            def holds_data(column: int) -> bool:
                return any(dataset.get_tag_item(f"BLOCK_OFFSET_{column}_{row}", "TIFF", bidx=1) for row in rows)

            first = next(filter(holds_data, columns), None)
            last = next(filter(holds_data, reversed(columns))) if first is not None else -1
        return box & Box((first or 0) * width, box.top, (last + 1) * width, box.bottom)

    def _open_dataset(self) -> DatasetReader:
        require_file(self.path)
        return open_local_raster(self.path)

    def _open(self) -> DatasetReader:
        try:
            dataset = self._open_dataset()
        except (RasterioError, UnicodeError) as error:
            if foreign := _FOREIGN.get(self.path.suffix.lower()):
                kind, remedy = foreign
                raise OverflightError(f"{self.path.name} is {kind}, which Overflight cannot read; {remedy}.") from error
            raise OverflightError(f"{self.path.name} is not a raster, or is cut off or damaged.") from error
        if not dataset.count or dataset.transform.is_degenerate:
            dataset.close()
            raise OverflightError(f"{self.path.name} holds no raster bands with a usable pixel size.")
        return dataset


def _grow_cache(needed_bytes: int) -> None:
    global _cache_bytes
    _cache_bytes = max(_cache_bytes, min(_CACHE_BYTES // 2 + needed_bytes, _MOST_CACHE_BYTES))
    set_gdal_config("GDAL_CACHEMAX", _cache_bytes)
