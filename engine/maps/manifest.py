"""``project.json``: a project's images, and how the window shows them. Maps and corrections lie beside it."""

from pathlib import Path
from uuid import uuid4

import msgspec
from msgspec import Struct, field

from ..errors import OverflightError
from ..imagery.files import file_stamp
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


class ImageEntry(Struct):
    """``size`` and ``stamp`` are known once the image has been opened; corrections fit only an image of that size.

    ``view`` is the column and row in the middle of the window, and screen pixels per image pixel. ``stretch`` is the
    8-bit levels shown as black and white.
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

    @property
    def unchanged(self) -> bool:
        """Whether the file is still the one that was last opened here."""
        return self.stamp in (None, file_stamp(Path(self.path)))

    @property
    def name(self) -> str:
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
    return manifest
