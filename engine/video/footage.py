"""Frames in time order, whether they lie in a video or in image files."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import OverflightError

VIDEO_ENDINGS = (".mp4", ".mov", ".mkv", ".m4v")

Size = tuple[int, int]
"""Width and height."""

# Times are shown and typed to the millisecond, and a frame must be found again by the time shown for it.
_ROUNDING_S = 0.0006


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_ENDINGS and not path.is_dir()


def shrunk(size: Size, longest: float) -> Size:
    """The same shape, no longer than ``longest``."""
    factor = min(1, longest / max(size))
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))


class Frame(ABC):
    """``from_camera`` is false for an image that may be anything, such as a tile of a mosaic."""

    index: int
    size: Size
    from_camera: bool = True

    @abstractmethod
    def picture(self, size: Size | None = None) -> NDArray[np.uint8]:
        """Upright RGB, at the frame's own size unless another is given. Any thread may ask."""


class Footage(ABC):
    """``stamps`` are the frames' timestamps in units of ``time_base`` seconds, and ``end`` is where the last one ends.

    Frames are ``continuous`` if each shows nearly what the one before did; photos are not.
    """

    name: str
    files: list[Path]
    stamps: NDArray[np.int64]
    time_base: Fraction
    end: int
    continuous: bool = True

    def __init__(self) -> None:
        self.unreadable: set[int] = set()

    def __len__(self) -> int:
        return len(self.stamps)

    def seconds(self, index: int) -> float:
        """Since the first frame. One past the last frame is the end."""
        return float(int((self.stamps[index] if index < len(self) else self.end) - self.stamps[0]) * self.time_base)

    @property
    def times_s(self) -> NDArray[np.float64]:
        return (self.stamps - self.stamps[0]) * float(self.time_base)

    @property
    def notes(self) -> list[str]:
        """What is wrong with the footage, as far as it has been read."""
        count = len(self.unreadable)
        return [f"{self.name} is damaged: {count:,} of its frames cannot be read and are left out."] * bool(count)

    def index_at(self, seconds: float) -> int:
        """Of the frame that is on screen then."""
        return max(0, int(np.searchsorted(self.times_s, seconds + _ROUNDING_S)) - 1)

    def between(self, start_s: float | None, end_s: float | None) -> range:
        """The frames that start from ``start_s`` on, and before ``end_s``."""
        limits = np.array([start_s or 0, np.inf if end_s is None else end_s])
        chosen = range(*np.searchsorted(self.times_s, limits - _ROUNDING_S).tolist())
        if not chosen or np.isnan(limits).any():
            raise OverflightError(
                f"No frame lies in that time range; {self.name} lasts {self.seconds(len(self)):.6g} seconds."
            )
        return chosen

    def frame(self, index: int) -> Frame:
        with closing(self.frames([index])) as frames:
            for frame in frames:
                return frame
        raise OverflightError(f"Frame {index} of {self.name} is damaged and cannot be read.")

    def close(self) -> None:  # noqa: B027 - only a video holds its file
        """Lets go of any file. Reading again opens it again."""

    @abstractmethod
    def frames(self, indices: Iterable[int]) -> Generator[Frame, None, None]:
        """Those that cannot be read are left out, and added to ``unreadable``. Several threads may each iterate."""

    @abstractmethod
    def size_of(self, index: int) -> Size: ...

    @abstractmethod
    def stem_of(self, index: int) -> str:
        """What files made from this frame are called."""


def frame_stem(video_stem: str, index: int) -> str:
    return f"{video_stem}_{index:06d}"
