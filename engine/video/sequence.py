"""Image files as footage: a video's frames that were saved one by one, or photos."""

from collections.abc import Generator, Iterable, Sequence
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from ..errors import OverflightError
from ..imagery.raster import Imagery
from ..segmentation.scale import LARGEST_FRAME_PX
from .footage import Footage, Frame, Size

_FRAMES_PER_S, _PHOTOS_PER_S = 30, 1


class StillFrame(Frame):
    def __init__(self, index: int, path: Path, turns: int | None = None) -> None:
        with Imagery(path, turns=turns) as imagery:
            self.index, self.from_camera = index, imagery.is_photo
            self.size = imagery.grid.width, imagery.grid.height
            if max(self.size) > LARGEST_FRAME_PX:
                raise OverflightError(f"{path.name} is larger than any camera's frame; segment it as an image.")
            self._pixels = imagery.read(imagery.grid.box, quick=True).values

    def picture(self, size: Size | None = None) -> NDArray[np.uint8]:
        size = size or self.size
        method = cv2.INTER_AREA if size[0] < self.size[0] else cv2.INTER_LINEAR
        return cv2.resize(self._pixels, size, interpolation=method)


class Stills(Footage):
    """Files carry no timing, so they follow each other at ``fps``. ``turns`` has that of ``Imagery`` for each."""

    def __init__(self, paths: Sequence[Path], fps: float | None = None, turns: Sequence[int | None] = ()) -> None:
        super().__init__()
        if fps is not None and not 0.001 <= fps <= 1000:
            raise OverflightError("The frame rate must lie between 0.001 and 1,000 frames a second.")
        self.files, self._turns = list(paths), dict(enumerate(turns))
        self.name = paths[0].name if len(paths) == 1 else paths[0].absolute().parent.name
        self.continuous = not _are_photos(paths)
        rate = Fraction(fps or (_FRAMES_PER_S if self.continuous else _PHOTOS_PER_S)).limit_denominator(1001)
        self.stamps, self.end, self.time_base = np.arange(len(paths)), len(paths), 1 / rate
        self._sizes: dict[int, Size] = {}
        self._problems: dict[int, str] = {}

    @property
    def notes(self) -> list[str]:
        return super().notes + list(self._problems.values())[:3]

    def open(self, index: int) -> Imagery:
        return Imagery(self.files[index], turns=self._turns.get(index))

    def size_of(self, index: int) -> Size:
        if index not in self._sizes:
            with self.open(index) as file:
                self._sizes[index] = file.grid.width, file.grid.height
        return self._sizes[index]

    def stem_of(self, index: int) -> str:
        return self.files[index].stem

    def frame(self, index: int) -> Frame:
        return StillFrame(index, self.files[index], self._turns.get(index))

    def frames(self, indices: Iterable[int]) -> Generator[Frame, None, None]:
        for index in indices:
            try:
                frame = self.frame(index)
            except OverflightError as error:
                self.unreadable.add(index)
                self._problems[index] = str(error)
            else:
                yield frame


def _are_photos(paths: Sequence[Path]) -> bool:
    """Judged by the first that can be read."""
    for path in paths[:-1]:
        try:
            return StillFrame(0, path).from_camera
        except OverflightError:
            continue
    return StillFrame(0, paths[-1]).from_camera
