"""One frame of a video as ordinary imagery."""

from collections import deque
from pathlib import Path
from threading import Lock

import cv2
import numpy as np
from numpy.typing import NDArray

from ..box import Box
from ..errors import OverflightError
from ..imagery.bands import BandRoles
from ..imagery.grid import Grid
from ..imagery.raster import Imagery, Pixels
from ..storage.inputs import file_stamp, require_file
from .footage import Size

_recent: deque[tuple[tuple[str, int | None], NDArray[np.uint8]]] = deque(maxlen=3)


def remember_frame(path: Path, stamp: int | None, picture: NDArray[np.uint8]) -> None:
    """Saves decoding a frame again that is about to be opened."""
    _recent.append(((file_stamp(path), stamp), picture))


class FrameImagery(Imagery):
    """The frame with the timestamp ``stamp``; None is the first. Given its ``size``, it is decoded only when read."""

    def __init__(self, path: Path, name: str, stamp: int | None, size: Size | None) -> None:
        require_file(path)
        self.path, self.files, self.name, self._stamp = path, [path], name, stamp
        self.roles, self.tags = BandRoles((1, 2, 3), (), None, 255), {}
        self.is_photo, self.has_overviews, self.pixel_size_m = True, True, None
        self._pixels: NDArray[np.uint8] | None = None
        self._lock = Lock()
        self.grid = Grid(*(size or self._decoded().shape[1::-1]))

    def close(self) -> None:
        self._pixels = None

    def written(self, box: Box) -> Box:
        return box

    def read(self, box: Box, factor: int = 1, *, bands: int = 3, quick: bool = False) -> Pixels:
        """All of a frame is valid: a burnt-out sky is no collar."""
        wanted = box.scaled(factor, factor)
        part = self._decoded()[wanted.top : wanted.bottom, wanted.left : wanted.right]
        part = np.pad(part, ((0, wanted.height - part.shape[0]), (0, wanted.width - part.shape[1]), (0, 0)), "edge")
        return Pixels(cv2.resize(part, (box.width, box.height), interpolation=cv2.INTER_AREA), np.ones(box.shape, bool))

    def _decoded(self) -> NDArray[np.uint8]:
        with self._lock:
            pixels = self._pixels
            if pixels is None:
                pixels = dict(_recent.copy()).get((file_stamp(self.path), self._stamp))
            if pixels is None:
                pixels = self._decode()
                remember_frame(self.path, self._stamp, pixels)
            self._pixels = pixels
            return pixels

    def _decode(self) -> NDArray[np.uint8]:
        # Imported here so that a project without video does not wait for FFmpeg to load.
        from .decoding import Decoder, VideoFrame

        with Decoder(self.path) as decoder:
            decoded = decoder.first() if self._stamp is None else decoder.at(self._stamp)
            if decoded is None:
                raise OverflightError(f"{self.path.name} no longer holds the frame {self.name}, or it is damaged.")
            return VideoFrame(0, decoded).picture()
