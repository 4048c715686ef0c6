"""Pictures of an image at any zoom. For a large one without overviews, a small copy is built in our own cache."""

import hashlib
from collections.abc import Callable
from contextlib import suppress

import cv2
import numpy as np
from numpy.typing import NDArray

from ..box import Box
from ..progress import Progress
from ..storage.cache import cache_folder, keep_newest
from ..storage.outputs import CannotWrite, staged
from .grid import Grid
from .raster import Imagery
from .warping import warp

_LEAST_PIXELS = 16e6
_MOST_COPY_PIXELS = 24e6
_MOST_COPIES = 12
_BLOCK = 2048
_THUMBNAIL_REACH = 3000


class Pictures:
    """Until ``build`` has run, zoomed-out pictures of such an image show only what it has reached."""

    def __init__(self, imagery: Imagery) -> None:
        self.imagery = imagery
        grid = imagery.grid
        self._factor = 4
        while grid.width * grid.height / self._factor**2 > _MOST_COPY_PIXELS:
            self._factor *= 2
        self._copy: NDArray[np.uint8] | None = None
        if not imagery.has_overviews and grid.width * grid.height > _LEAST_PIXELS:
            self._copy = np.zeros((*grid.coarsened(self._factor, self._factor).box.shape, 4), np.uint8)

    @property
    def needs_building(self) -> bool:
        return self._copy is not None

    def build(self, progress: Progress, on_part: Callable[[Box], None]) -> None:
        """``on_part`` gets the image pixels that have just become visible."""
        assert self._copy is not None
        imagery, factor, status = self.imagery, self._factor, self.imagery.path.stat()
        look = (imagery.roles.shown, imagery.grid.turns, factor)
        identity = repr((imagery.path.resolve(), status.st_size, status.st_mtime_ns, *look))
        path = cache_folder("overviews") / f"{hashlib.sha256(identity.encode()).hexdigest()[:24]}.npy"
        if path.exists():
            self._copy = np.load(path)
            on_part(imagery.grid.box)
            return
        whole = imagery.grid.coarsened(factor, factor).box
        boxes = list(whole.split(_BLOCK // factor, _BLOCK // factor // 2))
        for done, box in enumerate(boxes, 1):
            pixels = box.scaled(factor, factor)
            if not imagery.written(pixels & imagery.grid.box).empty:
                self._copy[box.within(whole)] = _picture(imagery, box, factor)
                on_part(pixels)
            progress(done / len(boxes))
        keep_newest(path.parent, "*.npy", _MOST_COPIES - 1)
        # The copy in memory is whole, so a full cache only means building it again next time.
        with suppress(CannotWrite), staged(path, overwrite=True) as draft:
            np.save(draft, self._copy)

    def picture(self, box: Box, factor: int) -> NDArray[np.uint8]:
        """RGBA for a box of the grid that is ``factor``, a power of two, times coarser than the image's."""
        if self._copy is None or factor < self._factor:
            return _picture(self.imagery, box, factor)
        ratio = factor // self._factor
        wanted = box.scaled(ratio, ratio)
        part = self._copy[wanted.top : wanted.bottom, wanted.left : wanted.right]
        part = np.pad(part, ((0, wanted.height - part.shape[0]), (0, wanted.width - part.shape[1]), (0, 0)), "edge")
        return cv2.resize(part, (box.width, box.height), interpolation=cv2.INTER_AREA)

    def picture_on(self, grid: Grid) -> NDArray[np.uint8]:
        """RGBA on any grid, in any CRS."""
        needed = self.imagery.grid.box_under(grid)
        factor = 2 ** max(0, int(np.log2(max(1, min(needed.width / grid.width, needed.height / grid.height)))))
        coarse = self.imagery.grid.coarsened(factor, factor)
        box = needed.scaled(1 / factor, 1 / factor).grown(1) & coarse.box
        if box.empty:
            return np.zeros((*grid.box.shape, 4), np.uint8)
        return warp(self.picture(box, factor), coarse.part(box), grid, 0)


def thumbnail(imagery: Imagery, side_px: int) -> NDArray[np.uint8]:
    """RGBA, about ``side_px`` long. Of a large image without overviews, it shows the middle."""
    box = imagery.grid.box
    if not imagery.has_overviews:
        box &= Box(box.width // 2, box.height // 2, box.width // 2, box.height // 2).grown(_THUMBNAIL_REACH)
    factor = max(1, max(box.shape) // side_px)
    return _picture(imagery, box.scaled(1 / factor, 1 / factor), factor)


def _picture(imagery: Imagery, box: Box, factor: int) -> NDArray[np.uint8]:
    pixels = imagery.read(box, factor, quick=True)
    picture = cv2.cvtColor(pixels.values, cv2.COLOR_RGB2RGBA)
    if not pixels.valid.all():
        picture[~pixels.valid] = 0
    return picture
