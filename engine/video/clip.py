"""A video file, with the timestamp of every frame."""

from collections.abc import Generator, Iterable
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from threading import Lock

import av
import numpy as np

from ..progress import Progress, unreported
from .decoding import Decoder, VideoFrame
from .footage import Footage, Frame, Size, frame_stem


class Clip(Footage):
    """Making one reads through the file without decoding it. ``subtitles`` are the embedded cues, with their times."""

    def __init__(self, path: Path, progress: Progress = unreported) -> None:
        super().__init__()
        self.path, self.files, self.name = path, [path], path.name
        self.subtitles: list[tuple[float, str]] = []
        self._resting: Decoder | None = None
        self._lock = Lock()
        with Decoder(path) as decoder:
            first = decoder.first()
            self.size, self.time_base = VideoFrame(0, first).size, Fraction(1) * (decoder.stream.time_base or 1)
        with Decoder(path) as decoder:
            self._index(decoder, first.pts or 0, progress)

    @property
    def notes(self) -> list[str]:
        cut = (
            f"{self.name} is cut short; only its first {len(self):,} frames "
            f"({self.seconds(len(self)):.1f} seconds) can be read."
        )
        return [cut] * self._cut_short + super().notes

    def size_of(self, index: int) -> Size:
        return self.size

    def stem_of(self, index: int) -> str:
        return frame_stem(self.path.stem, index)

    def frames(self, indices: Iterable[int]) -> Generator[Frame, None, None]:
        # The last decoder is kept, so that a step forward decodes one frame and not all since the key frame.
        with self._lock:
            decoder, self._resting = self._resting, None
        decoder = decoder or Decoder(self.path)
        try:
            for index in indices:
                stamp = int(self.stamps[index])
                key = self._keys[max(0, int(np.searchsorted(self._keys, stamp, "right")) - 1)]
                decoded = decoder.at(stamp, int(key))
                if decoded is None:
                    self.unreadable.add(index)
                else:
                    yield VideoFrame(index, decoded)
        finally:
            self._rest(decoder)

    def close(self) -> None:
        self._rest(None)

    def _rest(self, keep: Decoder | None) -> None:
        with self._lock:
            resting, self._resting = self._resting, keep
        if resting:
            resting.close()

    def _index(self, decoder: Decoder, first: int, progress: Progress) -> None:
        container, video, size = decoder.container, decoder.stream, self.path.stat().st_size
        stamps, keys, packets, self.end = [first], [first], 0, first + 1
        with suppress(av.FFmpegError):
            for packet in container.demux(video, *container.streams.subtitles):
                if packet.pts is None or packet.is_corrupt:
                    continue
                if packet.stream is not video:
                    # MP4 puts the text's length before it.
                    text = bytes(packet)[2 if "mov" in container.format.name else 0 :].decode(errors="replace")
                    if text.strip():
                        self.subtitles.append((float(packet.pts * packet.time_base - first * self.time_base), text))
                    continue
                packets += 1
                if packet.pts >= first and not packet.is_discard:
                    stamps.append(packet.pts)
                    self.end = max(self.end, packet.pts + (packet.duration or 1))
                    if packet.is_keyframe:
                        keys.append(packet.pts)
                        progress((packet.pos or 0) / size)
        self.stamps, self._keys = np.unique(stamps), np.unique(keys)
        if "mov" in container.format.name:
            # The index of an MP4 lists every frame, also those past the end of a file that was cut.
            self._cut_short = packets < len(video.index_entries)
        else:
            stated = video.metadata.get("DURATION", "0").split(":")
            with suppress(ValueError):
                self._cut_short = False
                stated_s = sum(float(part) * 60**power for power, part in enumerate(reversed(stated)))
                self._cut_short = stated_s - float(self.end * self.time_base) > 0.2
