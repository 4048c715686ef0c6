"""Opens a video with PyAV, and decodes the frame that has a given timestamp."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from threading import local
from typing import Self

import av
import cv2
import numpy as np
from av.stream import Disposition
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from ..errors import OverflightError
from ..storage.inputs import require_file
from .footage import Frame, Size

MOST_SIDE_PX = 8192

# FFmpeg picks the format by content, and a playlist with a video's ending could make it read the network.
_OPTIONS = {"format_whitelist": "mov,matroska"}
_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
_scalers = local()


class VideoFrame(Frame):
    def __init__(self, index: int, decoded: av.VideoFrame) -> None:
        self.index, self._decoded, self._turns = index, decoded, round(decoded.rotation / 90) % 4
        self.size = self._turned((decoded.width, decoded.height))

    def picture(self, size: Size | None = None) -> NDArray[np.uint8]:
        width, height = self._turned(size or self.size)
        # Setting a scaler up takes longer than running it, and one serves only one thread and one size at a time.
        scalers = vars(_scalers)
        if len(scalers) > 8:
            scalers.clear()
        scaler = scalers.get(f"{width}x{height}") or scalers.setdefault(f"{width}x{height}", VideoReformatter())
        rgb = scaler.reformat(self._decoded, width, height, "rgb24", interpolation="AREA", threads=1).to_ndarray()
        return cv2.rotate(rgb, _TURNS[self._turns]) if self._turns else np.ascontiguousarray(rgb, np.uint8)

    def _turned(self, size: Size) -> Size:
        return size[::-1] if self._turns % 2 else size


class Decoder:
    """One thread's place in a video."""

    def __init__(self, path: Path) -> None:
        require_file(path)
        self.path = path
        try:
            self.container = av.open(str(path.absolute()), options=_OPTIONS)
        except av.FFmpegError as error:
            raise OverflightError(
                f"{path.name} is not an MP4, MOV or MKV video, or was cut off before its index was written."
            ) from error
        # DJI adds a thumbnail as a second stream.
        streams = [
            each
            for each in self.container.streams.video
            if each.codec_context and not each.disposition & Disposition.attached_pic
        ]
        largest = max(streams, key=lambda each: each.codec_context.width * each.codec_context.height, default=None)
        if largest is None or max(largest.codec_context.width, largest.codec_context.height) > MOST_SIDE_PX:
            self.container.close()
            raise OverflightError(f"{path.name} holds no video with frames of up to {MOST_SIDE_PX:,} pixels a side.")
        self.stream = largest
        self.stream.codec_context.thread_type = "AUTO"
        self._rest = self._decode()
        self._latest: av.VideoFrame | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._rest = iter(())
        self.container.close()

    def first(self) -> av.VideoFrame:
        """Of a decoder that has not moved yet."""
        self._latest = next(self._rest, None)
        if self._latest is None:
            raise OverflightError(f"{self.path.name} holds no frame that can be read.")
        return self._latest

    def at(self, stamp: int, key_stamp: int | None = None) -> av.VideoFrame | None:
        """None if that frame is damaged. Knowing the key frame before it saves seeking where reading on is quicker."""
        reached = None if self._latest is None else self._latest.pts
        if reached is None or key_stamp is None or reached > stamp or reached < key_stamp - self._ticks(0.5):
            self._seek(stamp)
        while self._latest is not None and (self._latest.pts or 0) < stamp:
            self._latest = next(self._rest, None)
        return self._latest if self._latest is not None and self._latest.pts == stamp else None

    def _seek(self, stamp: int) -> None:
        """Containers index key frames by decoding time, so the one found may come after the frame that is wanted."""
        for back_s in (0, 0.25, 1, 4, 16, 64):
            with suppress(av.FFmpegError):
                self.container.seek(stamp - self._ticks(back_s), stream=self.stream)
            self._rest = self._decode()
            self._latest = next(self._rest, None)
            if self._latest is not None and (self._latest.pts or 0) <= stamp:
                return

    def _ticks(self, seconds: float) -> int:
        return round(seconds / float(self.stream.time_base or 1))

    def _decode(self) -> Iterator[av.VideoFrame]:
        with suppress(av.FFmpegError):
            for packet in self.container.demux(self.stream):
                if packet.size and not packet.is_corrupt:
                    with suppress(av.FFmpegError):
                        yield from self.stream.decode(packet)
        with suppress(av.FFmpegError):
            yield from self.stream.decode(None)
