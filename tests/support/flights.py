"""Videos whose right answers are known: numbered frames, pans over a picture, and flights over an orthophoto.

The virtual camera shares no code with the engine's, so that each checks the other.
"""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from pyproj import Transformer
from scipy.spatial.transform import Rotation

BITS = 8


def write_video(path, frames, *, times_ms=None, codec="libx264", pixels="yuv420p", turn=0, cues=(), **options):
    """``times_ms`` defaults to 30 frames a second. ``cues`` are (seconds, text), embedded as subtitles."""
    base = Fraction(1, 30 if times_ms is None else 1000)
    layout = {"movflags": options.pop("movflags", "+faststart")} if Path(path).suffix.lower() != ".mkv" else {}
    quiet = {"x265-params": "log-level=none:keyint=12:min-keyint=12:pools=1"} if codec == "libx265" else {}
    with av.open(str(Path(path).absolute()), "w", options=layout) as file:
        stream = file.add_stream(codec, 30, {"crf": "14", "preset": "veryfast", "g": "12", **quiet, **options})
        stream.codec_context.pix_fmt, stream.codec_context.time_base = pixels, base
        if turn:
            stream.set_display_rotation(turn)
        if cues:
            text = file.add_mux_stream("mov_text" if layout else "subrip")
            text.time_base = Fraction(1, 1000)
        for number, picture in enumerate(frames):
            if not number:
                stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
            frame.pts, frame.time_base = number if times_ms is None else int(times_ms[number]), base
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
        for seconds, cue in cues:
            packet = av.Packet(len(cue.encode()).to_bytes(2) * bool(layout) + cue.encode())
            packet.stream, packet.time_base = text, Fraction(1, 1000)
            packet.pts = packet.dts = round(1000 * seconds)
            packet.duration = 30
            file.mux(packet)
    return Path(path)


def numbered(number, size=(128, 64)):
    """The upper half shows the number as red and green bars; the lower half is blue."""
    picture = np.full((size[1], size[0], 3), (40, 40, 200), np.uint8)
    bits = (number >> (np.arange(size[0]) * BITS // size[0])) & 1
    picture[: size[1] // 2] = np.where(bits[:, None], (40, 200, 40), (200, 40, 40))
    return picture


def number_in(array):
    """Of such a picture, or of its mask, where green is class 1."""
    height, width = array.shape[:2]
    bars = array[height // 4, (2 * np.arange(BITS) + 1) * width // (2 * BITS)].astype(int)
    return int(((bars[:, 1] > bars[:, 0] if array.ndim == 3 else bars == 1) << np.arange(BITS)).sum())


def pan(picture, labels, count, size, *, drift=(0.002, 0.0006), zoom=1.002):
    """Yields frames and their masks. Each moves by ``drift`` of the picture and zooms by ``zoom`` from the last.

    A patch from the picture's middle, an eighth as wide, crosses the frame the other way at 0.4% of its width a frame.
    """
    height, width = labels.shape
    part = np.s_[height // 2 : height // 2 + height // 8, width // 2 : width // 2 + width // 8]
    for number in range(count):
        to_picture = pan_matrix(labels.shape, size, number, drift, zoom)
        layers = []
        for source, method in ((picture, cv2.INTER_CUBIC), (labels, cv2.INTER_NEAREST)):
            layer = cv2.warpAffine(source, to_picture[:2], size, flags=method | cv2.WARP_INVERSE_MAP)
            rows, columns = patch_at(size, number)
            fit = cv2.INTER_NEAREST_EXACT if method == cv2.INTER_NEAREST else method
            layer[rows, columns] = cv2.resize(source[part], layer[rows, columns].shape[1::-1], interpolation=fit)
            layers.append(layer)
        yield layers


def pan_matrix(shape, size, number, drift=(0.002, 0.0006), zoom=1.002):
    """From a frame's pixel to the picture's. The first frame shows 85% of the picture's width."""
    step = 0.85 * shape[1] / size[0] / zoom**number
    left, top = (0.01 + drift[0] * number) * shape[1], (0.05 + drift[1] * number) * shape[0]
    return np.array([[step, 0, left], [0, step, top], [0, 0, 1]])


def patch_at(size, number):
    left, top = size[0] // 5 + round(0.004 * size[0]) * number, size[1] * 2 // 3
    return np.s_[top : top + size[1] // 7, left : left + size[0] // 7]


@dataclass(frozen=True)
class VirtualFlight:
    """A straight, level flight from ``start`` (longitude, latitude). The camera faces the way that it flies."""

    start: tuple[float, float]
    heading: float = 30
    pitch: float = -90
    height_m: float = 60
    speed_m_s: float = 12
    fov: float = 70
    size: tuple[int, int] = (640, 360)
    fps: int = 10

    def _local(self, crs):
        plane = f"+proj=aeqd +lon_0={self.start[0]} +lat_0={self.start[1]} +datum=WGS84"
        return Transformer.from_crs(plane, crs, always_xy=True)

    def _position(self, seconds):
        return self.speed_m_s * seconds * np.array([np.sin(np.radians(self.heading)), np.cos(np.radians(self.heading))])

    def ground(self, seconds, pixels, crs):
        """Where pixel positions, counted from the frame's corner, lie in ``crs``."""
        focal = self.size[0] / 2 / np.tan(np.radians(self.fov / 2))
        right, down = (np.array(pixels, float) - np.array(self.size) / 2).T
        # Aircraft axes: forward, right and down, turned into north, east and down.
        attitude = Rotation.from_euler("ZY", [self.heading, self.pitch], degrees=True)
        north, east, descent = attitude.apply(np.column_stack([np.full_like(right, focal), right, down])).T
        x, y = self._position(seconds)[:, None] + self.height_m / descent * [east, north]
        return np.column_stack(self._local(crs).transform(x, y))

    def film(self, array, transform, crs, count, method=cv2.INTER_LINEAR):
        """Frames of an orthophoto or of its labels. What lies outside it is 255."""
        corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * self.size
        for number in range(count):
            seen = np.column_stack(~transform @ tuple(self.ground(number / self.fps, corners, crs).T))
            matrix = cv2.getPerspectiveTransform(np.float32(corners - 0.5), np.float32(seen - 0.5))
            flags = method | cv2.WARP_INVERSE_MAP
            yield cv2.warpPerspective(array, matrix, self.size, flags=flags, borderValue=(255,) * 3)

    def cues(self, count, *, gimbal=True, take_off_m=0):
        """As a recent DJI drone writes them, from a take-off point that lies ``take_off_m`` above the scene."""
        to_degrees = self._local("EPSG:4326")
        for number in range(count):
            longitude, latitude = to_degrees.transform(*self._position(number / self.fps))
            angles = f" [gb_yaw: {self.heading:.1f} gb_pitch: {self.pitch:.1f} gb_roll: 0.0]" * gimbal
            yield (
                number / self.fps,
                f'<font size="28">FrameCnt: {number + 1}\n[iso: 100] [latitude: {latitude:.6f}] '
                f"[longitude: {longitude:.6f}] [rel_alt: {self.height_m - take_off_m:.3f} "
                f"abs_alt: {self.height_m + 500:.3f}]{angles} </font>",
            )

    def record(self, path, array, transform, crs, count, *, options=None, **telemetry):
        """Writes the video, and the SRT beside it."""
        write_srt(Path(path).with_suffix(".SRT"), self.cues(count, **telemetry))
        times = np.arange(count) * 1000 / self.fps
        return write_video(path, self.film(array, transform, crs, count), times_ms=times, **(options or {}))


def write_srt(path, cues):
    def clock(seconds):
        return f"00:{seconds // 60:02.0f}:{seconds % 60:06.3f}".replace(".", ",")

    blocks = (f"{number}\n{clock(at)} --> {clock(at + 0.03)}\n{text}\n\n" for number, (at, text) in enumerate(cues, 1))
    Path(path).write_text("".join(blocks), encoding="utf-8")
    return Path(path)
