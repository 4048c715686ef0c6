"""Files that get something for every frame: the overlay video, and masks."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from numpy.typing import NDArray
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from ..errors import OverflightError
from ..maps.legend import Legend
from ..maps.legend_file import write_legend
from ..storage.outputs import check_output, staged
from .footage import Footage, Size, shrunk
from .network import Mask

Write = Callable[[Mask], None]

_OPACITY = 0.5
_LONGEST_VIDEO_PX = 4096
_BT709 = 1
_LEGEND = "classes.json"


@contextmanager
def overlay_writer(path: Path, footage: Footage, indices: range, legend: Legend) -> Iterator[Write]:
    """H.264 in which every frame keeps its timestamp, counted from the first."""
    colours, converter = np.ascontiguousarray(legend.palette()[:, None, :3]), VideoReformatter()
    zero, ends = int(footage.stamps[indices[0]]), np.append(footage.stamps[1:], footage.end)
    durations: dict[int, int] = {}

    def mux(packets: "list[av.Packet[av.VideoStream]]") -> None:
        for packet in packets:
            packet.duration = durations.pop(packet.pts or 0)
            container.mux(packet)

    def write(mask: Mask) -> None:
        if not stream.codec_context.is_open:
            # H.264 needs even sides.
            stream.codec_context.width, stream.codec_context.height = (
                side + side % 2 for side in shrunk(mask.frame.size, _LONGEST_VIDEO_PX)
            )
        picture = _overlaid(mask, colours, (stream.codec_context.width, stream.codec_context.height))
        frame = converter.reformat(
            av.VideoFrame.from_numpy_buffer(picture, "rgb24"),
            format="yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
        )
        index = mask.frame.index
        frame.pts, frame.time_base = int(footage.stamps[index]) - zero, footage.time_base
        durations[frame.pts] = int(ends[index] - footage.stamps[index])
        mux(stream.encode(frame))

    with staged(path, overwrite=False) as draft:
        try:
            with av.open(str(draft.absolute()), "w", "mp4", options={"movflags": "+faststart"}) as container:
                rate = Fraction(len(footage) / footage.seconds(len(footage))).limit_denominator(1001)
                stream = container.add_stream("libx264", rate, {"preset": "superfast", "crf": "21", "bf": "0"})
                assert isinstance(stream, av.VideoStream)
                codec = stream.codec_context
                stream.time_base = codec.time_base = footage.time_base
                codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
                codec.pix_fmt, codec.thread_type = "yuv420p", "AUTO"
                yield write
                mux(stream.encode(None))
        except av.FFmpegError as error:
            raise OSError(error.errno, error.strerror, str(draft)) from error


def _overlaid(mask: Mask, colours: NDArray[np.uint8], size: Size) -> NDArray[np.uint8]:
    """A frame of another shape than the first gets black bars."""
    scale = min(size[0] / mask.frame.size[0], size[1] / mask.frame.size[1])
    width, height = (
        whole if whole - side * scale < 3 else max(1, round(side * scale))
        for side, whole in zip(mask.frame.size, size, strict=True)
    )
    tint = cv2.applyColorMap(mask.classes_at((width, height)), colours)
    picture = cv2.addWeighted(mask.frame.picture((width, height)), 1 - _OPACITY, tint, _OPACITY, 0)
    if (width, height) == size:
        return picture
    across, down = size[0] - width, size[1] - height
    return np.pad(picture, ((down // 2, down - down // 2), (across // 2, across - across // 2), (0, 0)))


def check_mask_folder(folder: Path, footage: Footage, indices: Sequence[int], *, overwrite: bool) -> None:
    if folder.is_file():
        raise OverflightError(f"{folder} is a file; masks need a folder.")
    if folder.is_dir() and any(folder.samefile(parent) for parent in {file.parent for file in footage.files[1:]}):
        raise OverflightError(f"{folder} holds the frames themselves; choose another folder for their masks.")
    stem, count = Counter(footage.stem_of(index).casefold() for index in indices).most_common(1)[0]
    if count > 1:
        raise OverflightError(f"{count} images are called {stem}, and their masks would replace each other.")
    if folder.is_dir():
        for name in (_LEGEND, *(f"{footage.stem_of(index)}.png" for index in indices)):
            check_output(folder / name, overwrite=overwrite, inputs=footage.files[:1])


def mask_writer(folder: Path, footage: Footage, legend: Legend) -> Write:
    """A PNG of class numbers for each frame, with the classes' colours and names, into the draft of a folder."""
    palette, names = legend.palette()[:, :3].tobytes(), PngInfo()
    names.add_text("CLASS_NAMES", json.dumps(legend.names))

    def write(mask: Mask) -> None:
        image = Image.fromarray(mask.classes_at(mask.frame.size))
        image.putpalette(palette)
        image.save(folder / f"{footage.stem_of(mask.frame.index)}.png", compress_level=1, pnginfo=names)

    write_legend(legend, folder / _LEGEND, overwrite=False)
    return write
