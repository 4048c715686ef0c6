"""An image, read window by window as 8-bit RGB with its valid area."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import sqrt
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from rasterio.enums import Resampling

from ..box import Box
from .bands import find_roles, has_mask_band
from .blanks import find_blanks
from .georeferencing import exif_turns, rough_grid
from .grid import Grid
from .raster_file import RasterFile

IMAGE_ENDINGS = (".tif", ".tiff", ".jp2", ".jpg", ".jpeg", ".png", ".vrt", ".webp", ".img", ".bmp")

# Only for judging the size of blank patches in imagery that has no scale.
_ASSUMED_PIXEL_M = 0.2
# Blank patches are sought only so far beyond the declared data, which is enough to show most of them to be large.
_BLANKS_MARGIN_PX = 64


@dataclass(frozen=True)
class Pixels:
    """``values`` is ``[H, W, bands]``, red, green and blue first."""

    values: NDArray[np.uint8]
    valid: NDArray[np.bool_]


class Imagery(RasterFile):
    """``bands`` overrides which are red, green and blue. ``pixel_cm`` gives a scale to imagery that has none.

    A photo is read upright, as its EXIF tag asks, unless ``turns`` gives the anticlockwise quarter turns instead.
    """

    ground_m: float | None = None
    """For a photo or a frame whose camera is known: about how much ground lies along its longer side."""
    needs_warping = False
    """Whether it has only RPCs, or control points that would bend it. They give it a scale, but no place."""

    def __init__(
        self, path: Path, *, bands: Sequence[int] | None = None, pixel_cm: float | None = None, turns: int | None = None
    ) -> None:
        super().__init__(path)
        self.name = path.name
        self.opener: Callable[[], Imagery] = partial(
            Imagery, path.absolute(), bands=bands, pixel_cm=pixel_cm, turns=turns
        )
        """Opens the same image in another process."""
        try:
            with self.handle() as dataset:
                self.roles = find_roles(dataset, bands)
                self.tags: dict[str, str] = dataset.tags()
                self.is_photo = "EXIF_FocalLength" in self.tags | dataset.tags(ns="EXIF")
                self.has_overviews = bool(dataset.overviews(1))
                unplaced = self.grid.transform.is_identity
                rough = rough_grid(dataset) if unplaced else None
                turns = (exif_turns(dataset) if unplaced and not rough else 0) if turns is None else turns
        except BaseException:
            self.close()
            raise
        if turns:
            height, width = self.grid.box.shape[:: -1 if turns % 2 else 1]
            self.grid = Grid(width, height, turns=turns)
        stated = (pixel_cm / 100, pixel_cm / 100) if pixel_cm else None
        self.pixel_size_m = self.grid.pixel_size_m or stated or (rough.pixel_size_m if rough else None)
        self.needs_warping = rough is not None

    def read(self, box: Box, factor: int = 1, *, bands: int = 3, quick: bool = False) -> Pixels:
        """``box`` of the grid that is ``factor`` times coarser than the image's; memory grows with the box alone.

        ``quick`` is for looking: it reads nothing beyond the box, and so may miss the tip of a blank patch.
        """
        pixels = self._read_declared(box, factor, bands)
        if not pixels.valid.any():
            return pixels
        size, part = self.pixel_size_m, extent_of(pixels.valid, box).grown(_BLANKS_MARGIN_PX) & box
        blank = find_blanks(
            np.ascontiguousarray(pixels.values[part.within(box)][..., :3]),
            part,
            self.grid.coarsened(factor, factor).box,
            factor * (sqrt(size[0] * size[1]) if size else _ASSUMED_PIXEL_M),
            None if quick else lambda wider: self._read_declared(wider, factor, 3).values,
        )
        if blank is not None:
            pixels.valid[part.within(box)] &= ~blank
        return pixels

    def _read_declared(self, box: Box, factor: int, bands: int) -> Pixels:
        roles, turns = self.roles, self.grid.turns
        # A last row or column that is only partly there repeats its neighbour; stretching would shift the rest.
        whole = Box(0, 0, max(1, self.grid.width // factor), max(1, self.grid.height // factor))
        left, top = min(box.left, whole.right - 1), min(box.top, whole.bottom - 1)
        inner = Box(left, top, box.right, box.bottom) & whole
        window = self._in_file(inner.scaled(factor, factor) & self.grid.box).ranges
        shape = inner.shape[::-1] if turns % 2 else inner.shape
        indexes = list((roles.shown + roles.others)[:bands])
        with self.handle() as dataset:
            raw = np.empty((*shape, bands), dataset.dtypes[0])
            method = Resampling.average if roles.palette is None else Resampling.nearest
            dataset.read(indexes, window=window, out=raw.transpose(2, 0, 1), resampling=method)
            valid = np.ones(shape, bool)
            if roles.alpha:
                valid = dataset.read(roles.alpha, window=window, out_shape=shape) > 0
            elif has_mask_band(dataset):
                valid = dataset.read_masks(1, window=window, out_shape=shape) > 0
            if (nodata := dataset.nodata) is not None:
                valid &= (raw[..., 0] != nodata) | (raw[..., 1] != nodata) | (raw[..., 2] != nodata)
        values = self._to_bytes(raw, valid)
        if turns:
            values, valid = np.rot90(values, turns).copy(), np.rot90(valid, turns).copy()
        if inner != box:
            rows = np.minimum(np.arange(box.top, box.bottom), inner.bottom - 1)[:, None] - inner.top
            columns = np.minimum(np.arange(box.left, box.right), inner.right - 1) - inner.left
            values, valid = values[rows, columns], valid[rows, columns]
        return Pixels(values, valid)

    def _in_file(self, box: Box) -> Box:
        height, width = self.grid.box.shape
        for _ in range(self.grid.turns):
            box, height, width = Box(height - box.bottom, box.left, height - box.top, box.right), width, height
        return box

    def _to_bytes(self, raw: NDArray[Any], valid: NDArray[np.bool_]) -> NDArray[np.uint8]:
        """Also takes clear and undefined pixels out of ``valid``."""
        if self.roles.palette is not None:
            colours = self.roles.palette.take(raw[..., 0], axis=0, mode="clip")
            valid &= colours[..., 3] > 0
            return np.ascontiguousarray(colours[..., :3])
        if raw.dtype == np.uint8:
            return raw
        if raw.dtype.kind == "f":
            valid &= np.isfinite(raw[..., :3]).all(2)
            raw = np.nan_to_num(raw)
        scaled = np.clip(raw, 0, self.roles.white).astype(np.float32) * np.float32(255 / self.roles.white)
        return np.rint(scaled, out=scaled).astype(np.uint8)


def extent_of(mask: NDArray[np.bool_], box: Box) -> Box:
    """Around all that is set in a mask over ``box``."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return Box(0, 0, width, height).moved(box.left + left, box.top + top)


def images_in(folder: Path) -> list[Path]:
    """The images directly inside a folder, without hidden files and a class map's side layers; 9 comes before 10."""
    images = (
        path
        for path in folder.iterdir()
        if path.suffix.lower() in IMAGE_ENDINGS
        and not path.name.startswith(".")
        and not path.stem.endswith((".confidence", ".edited"))
    )
    return sorted(images, key=lambda path: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name), path))
