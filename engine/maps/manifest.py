"""``project.json``: a project's images, and how the window shows them. Maps and corrections lie beside it."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated
from uuid import uuid4

from msgspec import Meta, Struct, field

from ..errors import OverflightError
from ..imagery.raster_file import Side
from ..models.card import Resolution
from ..storage.inputs import file_stamp
from ..storage.stored import check_version, decode, read_bounded
from ..video.footage import frame_stem, is_video
from ..video.placement import Placement
from .truth import TruthSource

FORMAT_VERSION = 1
MOST_IMAGES = 100_000
_MOST_BYTES = 128 * 2**20

# These become parts of files' names.
_Id = Annotated[str, Meta(pattern=r"^[^\W_]+(-[^\W_]+)*\Z", max_length=80)]
_ClipId = Annotated[str, Meta(pattern=r"^[^\W_]+\Z", max_length=40)]
_MapName = Annotated[str, Meta(pattern=r"^[^\W_]+(-[^\W_]+)*\.sqlite\Z", max_length=120)]
_Path = Annotated[str, Meta(pattern=r"^[^\0]*\Z", max_length=4096)]
_Level = Annotated[int, Meta(ge=0, le=255)]
_Frame = Annotated[int, Meta(ge=0, lt=2**31)]
_Place = Annotated[float, Meta(ge=-1e12, le=1e12)]


class TruthEntry(Struct):
    path: _Path
    field: str | None = None
    class_name: str | None = None
    legend: _Path | None = None
    aoi: _Path | None = None
    matches: dict[str, list[str]] = {}

    @property
    def source(self) -> TruthSource:
        return TruthSource(Path(self.path), self.field, self.class_name, Path(self.legend) if self.legend else None)


class VideoFrame(Struct):
    """Which frame of the video an entry is. All frames of one video share ``clip``.

    ``stamp`` is the frame's timestamp in the file's own units; None is the first frame. A frame that was only paused
    on is dropped again, and one that was ever painted is ``kept``.
    """

    clip: _ClipId
    index: _Frame = 0
    stamp: Annotated[int, Meta(ge=-(2**62), le=2**62)] | None = None
    kept: bool = False


class FlightEntry(Struct):
    """What the user added to a video or to the photos: an SRT file, an orthophoto to look at, a folder of truth
    masks, camera settings, and the first and last frame of the chosen range."""

    telemetry: _Path | None = None
    orthophoto: _Path | None = None
    truth: _Path | None = None
    span: tuple[_Frame, _Frame] | None = None
    placement: Placement = Placement()


class ImageEntry(Struct):
    """``size`` and ``stamp`` are known once the image has been opened; corrections fit only an image of that size.

    ``view`` is the column and row in the middle of the window, and screen pixels per image pixel. ``stretch`` is the
    8-bit levels shown as black and white. ``ground_m`` is how much ground a frame or photo shows, if that is known.
    ``turns`` is the quarter turns that a photo is read with: its EXIF tag's when first opened, and 0 for work from
    before tags were read.
    """

    path: _Path
    id: _Id = field(default_factory=lambda: uuid4().hex[:12])
    size: tuple[Side, Side] | None = None
    stamp: str | None = None
    bands: list[int] | None = None
    stretch: tuple[_Level, _Level] = (0, 255)
    map: _MapName | None = None
    done: bool = False
    truth: TruthEntry | None = None
    references: Annotated[list[_Path], Meta(max_length=10_000)] = []
    view: tuple[_Place, _Place, Annotated[float, Meta(ge=1e-9, le=1e9)]] | None = None
    frame: VideoFrame | None = None
    ground_m: Annotated[float, Meta(gt=0)] | None = None
    turns: Annotated[int, Meta(ge=0, le=3)] | None = 0

    @classmethod
    def of(cls, path: Path) -> "ImageEntry":
        """An image, or the first frame of a video."""
        entry = cls(str(path.absolute()), turns=None)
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
    opacity: Annotated[float, Meta(ge=0, le=1)] = 1.0


class Manifest(Struct, kw_only=True):
    """``folder`` is where the project was when it was saved: files that moved along with it are found again."""

    format_version: int = FORMAT_VERSION
    folder: _Path = ""
    images: list[ImageEntry] = []
    current: int = 0
    model: _Path = "land-cover"
    resolution_cm: Resolution | None = None
    layers: dict[str, LayerSettings] = {}
    outlines: bool = False
    hidden_classes: list[str] = []
    flights: dict[str, FlightEntry] = {}

    def change_paths(self, changed: Callable[[str], str]) -> None:
        """Of every file that it refers to."""
        if Path(self.model).suffix or not self.model[:1].isalnum():
            self.model = changed(self.model)
        for flight in self.flights.values():
            flight.telemetry = flight.telemetry and changed(flight.telemetry)
            flight.truth = flight.truth and changed(flight.truth)
            flight.orthophoto = flight.orthophoto and changed(flight.orthophoto)
        for entry in self.images:
            entry.path, entry.references = changed(entry.path), [changed(path) for path in entry.references]
            if truth := entry.truth:
                truth.path, truth.legend = changed(truth.path), truth.legend and changed(truth.legend)
                truth.aoi = truth.aoi and changed(truth.aoi)


def check_image_count(count: int) -> None:
    if count > MOST_IMAGES:
        raise OverflightError(f"A project holds at most {MOST_IMAGES:,} images, and this would be {count:,}.")


def read_manifest(path: Path) -> Manifest:
    try:
        text = read_bounded(path, _MOST_BYTES, "a project's manifest").decode("utf-8-sig")
        check_version(text, FORMAT_VERSION, path.parent.name)
        manifest = decode(text, Manifest)
        _check(manifest)
    except (FileNotFoundError, NotADirectoryError) as error:
        raise OverflightError(f"{path.parent} is not a project: it has no {path.name}.") from error
    except ValueError as error:
        raise OverflightError(f"{path} is damaged ({error}).") from error
    return manifest


def _check(manifest: Manifest) -> None:
    check_image_count(len(manifest.images))
    if not 0 <= manifest.current < len(manifest.images):
        raise ValueError(f"it has no image number {manifest.current}")
    if len({entry.id for entry in manifest.images}) < len(manifest.images):
        raise ValueError("two images have the same id")
    if any(entry.stretch[0] >= entry.stretch[1] for entry in manifest.images):
        raise ValueError("a stretch's black is not below its white")
