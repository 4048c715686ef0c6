"""A model's card: what it is, where it works, what it learnt from and how well it does."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from ..downloads import Backbone
from ..maps.legend import MOST_CLASSES, Legend, MapClass
from ..storage.stored import check_version, decode

FORMAT_VERSION = 1
MOST_TILE_PX = 4096
RESOLUTIONS_CM = (0.001, 1_000_000)
# A smaller drop in mIoU is no reason to call a model worse.
_NOISE = 0.005

Method = Literal["Learn", "Fine-tune", "New model"]
Resolution = Annotated[float, Meta(ge=RESOLUTIONS_CM[0], le=RESOLUTIONS_CM[1])]
Colour = Annotated[str, Meta(pattern="^#[0-9a-fA-F]{6}$", max_length=7)]


class CardClass(Struct, frozen=True):
    name: str
    colour: Colour
    min_area_m2: Annotated[float, Meta(ge=0)] | None = None


class CardScores(Struct, frozen=True):
    """Fractions, measured on ``data`` through ``runtime``. A class absent from both map and truth has no IoU."""

    data: str
    runtime: str
    miou: float | None
    iou: dict[str, float | None]


class ClassVerdict(Struct, frozen=True):
    """IoU on held-out labels, and the share of the class's unpainted ground that it lost and that it gained."""

    before: float | None = None
    after: float | None = None
    lost: float | None = None
    gained: float | None = None


class Verdict(Struct, frozen=True):
    """How a model that learnt from corrections compares with its parent. Without mIoU, the labels were too few."""

    classes: dict[str, ClassVerdict]
    changed: float | None = None
    before: float | None = None
    after: float | None = None
    held_out: str = ""

    @property
    def worse(self) -> bool:
        return self.before is not None and self.after is not None and self.after < self.before - _NOISE

    @property
    def summary(self) -> str:
        if self.after is None:
            scores = "There are too few labels to tell how good it is; paint in more places."
        elif self.before is None:
            scores = f"mIoU is {100 * self.after:.1f} on {self.held_out}."
        else:
            scores = f"mIoU went from {100 * self.before:.1f} to {100 * self.after:.1f} on {self.held_out}."
        changed = "" if self.changed is None else f" {self.changed:.0%} of the unpainted ground changed class."
        return "It is worse than its parent. " * self.worse + scores + changed


class Lineage(Struct, frozen=True):
    """``ground`` has a hash for each place whose labels this model or a forebear trained on."""

    method: Method
    parent: str | None
    verdict: Verdict
    ground: list[int] = []


class Card(Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    name: str
    network: str
    options: dict[str, bool | str] = {}
    backbone_download: Backbone | None = None
    classes: Annotated[list[CardClass], Meta(min_length=1, max_length=MOST_CLASSES)]
    resolution_cm: tuple[Resolution, Resolution] | None = None
    frame_px: Annotated[int, Meta(ge=32, le=16384)] | None = None
    tile_px: Annotated[int, Meta(ge=16, le=MOST_TILE_PX)] = 1088
    purpose: str = ""
    data: list[str] = []
    licence: str = ""
    non_commercial: bool = False
    weaknesses: str = ""
    unscored: list[str] = []
    scores: CardScores | None = None
    lineage: Lineage | None = None

    @property
    def legend(self) -> Legend:
        return Legend(
            tuple(MapClass(value, each.name, each.colour, each.min_area_m2) for value, each in enumerate(self.classes))
        )

    @property
    def label(self) -> str:
        """The name as it is shown wherever a model is picked."""
        return f"{self.name} (non-commercial)" if self.non_commercial else self.name

    @property
    def facts(self) -> list[tuple[str, str]]:
        """The card as titled paragraphs."""
        scales = [f"{self.resolution_cm[0]:g} to {self.resolution_cm[1]:g} cm a pixel"] if self.resolution_cm else []
        scales += [f"frames {self.frame_px} pixels long"] if self.frame_px else []
        scores = self.scores
        facts = [
            ("For", self.purpose),
            ("Network", self.network),
            ("Works at", ", or ".join(scales) or "the image's own pixels"),
            ("mIoU", f"{100 * scores.miou:.1f} on {scores.data} ({scores.runtime})" if scores and scores.miou else ""),
            ("Learnt", self.lineage.verdict.summary if self.lineage else ""),
            ("Where it fails", self.weaknesses),
            ("Terms", self.licence),
            *(("Data", credit) for credit in self.data),
        ]
        return [(title, text) for title, text in facts if text]


def parse_card(text: bytes, source: str) -> Card:
    """Raises ValueError if it is damaged."""
    check_version(text, FORMAT_VERSION, source)
    return decode(text, Card)
