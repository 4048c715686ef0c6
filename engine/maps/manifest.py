"""``project.json``: a project's images, and how the window shows them. Maps and corrections lie beside it."""

from pathlib import Path
from typing import Annotated
from uuid import uuid4

import msgspec
from msgspec import Meta, Struct, field

from ..errors import OverflightError
from ..imagery.files import file_stamp
from ..video.footage import frame_stem, is_video
from ..video.placement import Placement
from .truth import TruthSource

FORMAT_VERSION = 1


class TruthEntry(Struct):
    path: str
    field: str | None = None
    class_name: str | None = None
    legend: str | None = None
    aoi: str | None = None
    matches: dict[str, list[str]] = {}

    @property
    def source(self) -> TruthSource:
        return TruthSource(Path(self.path), self.field, self.class_name, Path(self.legend) if self.legend else None)


class VideoFrame(Struct):
    """Which frame of the video an entry is. All frames of one video share ``clip``.

    ``stamp`` is the frame's timestamp in the file's own units; None is the first frame. A frame that was only paused
    on is dropped again, and one that was ever painted is ``kept``.
    """

    clip: str
    index: int = 0
    stamp: int | None = None
    kept: bool = False


class FlightEntry(Struct):
    """What the user added to a video or to the photos: an SRT file, an orthophoto to look at, a folder of truth
    masks, camera settings, and the first and last frame of the chosen range."""

    telemetry: str | None = None
    orthophoto: str | None = None
    truth: str | None = None
    span: tuple[int, int] | None = None
    placement: Placement = Placement()


class ImageEntry(Struct):
    """``size`` and ``stamp`` are known once the image has been opened; corrections fit only an image of that size.

    ``view`` is the column and row in the middle of the window, and screen pixels per image pixel. ``stretch`` is the
    8-bit levels shown as black and white. ``ground_m`` is how much ground a frame or photo shows, if that is known.
    """

    path: str
    id: str = field(default_factory=lambda: uuid4().hex[:12])
    size: tuple[int, int] | None = None
    stamp: str | None = None
    bands: list[int] | None = None
    stretch: tuple[int, int] = (0, 255)
    map: str | None = None
    done: bool = False
    truth: TruthEntry | None = None
    references: list[str] = []
    view: tuple[float, float, float] | None = None
    frame: VideoFrame | None = None
    ground_m: Annotated[float, Meta(gt=0)] | None = None

    @classmethod
    def of(cls, path: Path) -> "ImageEntry":
        """An image, or the first frame of a video."""
        entry = cls(str(path.absolute()))
        if is_video(path):
            entry.frame, entry.id = VideoFrame(entry.id), f"{entry.id}-0"
        return entry

    @property
    def unchanged(self) -> bool:
        """Whether the file is still the one that was last opened here."""
        return self.stamp in (None, file_stamp(Path(self.path)))

    @property
    def name(self) -> str:
        return frame_stem(Path(self.file_name).stem, self.frame.index) if self.frame else self.file_name

    @property
    def fused(self) -> bool:
        """Whether its map is the vote of a flight's frames."""
        return self.map == self.fused_map

    @property
    def fused_map(self) -> str:
        return f"{self.id}-fused.sqlite"

    @property
    def file_name(self) -> str:
        return self.path.replace("\\", "/").rpartition("/")[2]


class LayerSettings(Struct):
    visible: bool = True
    opacity: float = 1.0


class Manifest(Struct, kw_only=True):
    """``folder`` is where the project was when it was saved: files that moved along with it are found again."""

    format_version: int = FORMAT_VERSION
    folder: str = ""
    images: list[ImageEntry] = []
    current: int = 0
    model: str = "land-cover"
    resolution_cm: float | None = None
    layers: dict[str, LayerSettings] = {}
    outlines: bool = False
    hidden_classes: list[str] = []
    flights: dict[str, FlightEntry] = {}


class _Versioned(Struct):
    format_version: int


def read_manifest(path: Path) -> Manifest:
    try:
        text = path.read_text(encoding="utf-8-sig")
        if msgspec.json.decode(text, type=_Versioned).format_version > FORMAT_VERSION:
            raise OverflightError(f"{path.parent.name} was saved by a newer Overflight; update Overflight to open it.")
        manifest = msgspec.json.decode(text, type=Manifest)
    except FileNotFoundError as error:
        raise OverflightError(f"{path.parent} is not a project: it has no {path.name}.") from error
    except ValueError as error:
        raise OverflightError(f"{path} is damaged ({error}).") from error
    if not 0 <= manifest.current < len(manifest.images):
        raise OverflightError(f"{path} is damaged (it has no image number {manifest.current}).")
    if not all(
        image.map is None or image.map.removesuffix(".sqlite").replace("-", "").isalnum() for image in manifest.images
    ):
        raise OverflightError(f"{path} is damaged (a map lies outside the project).")
    if not all(image.frame is None or image.frame.clip.isalnum() for image in manifest.images):
        raise OverflightError(f"{path} is damaged (a video's id is not made of letters and digits).")
    return manifest
