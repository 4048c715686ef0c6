"""What the user may choose about each analysis. Without a CRS, metres and square metres are pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf
from pathlib import Path

from ..errors import OverflightError
from ..vectors.options import LayerSource

Groups = dict[str, list[str]]
Names = list[str] | None
"""Classes of the map. None picks them by their names."""


def _check(name: str, value: float | None, *, positive: bool = False, most: float = inf) -> None:
    if value is not None and not (0 <= value <= most and value < inf and (value > 0 or not positive)):
        limit = f", and at most {most:g}" if most < inf else ""
        raise OverflightError(f"{name} must be {'more than zero' if positive else 'zero or more'}{limit}.")


@dataclass(frozen=True)
class MapChoice:
    """A class map, or a project and one of its images.

    It is shifted by ``shift_m`` east and north, or by a file of matching points. Else a project's own shift applies.
    """

    path: Path
    image: str | None = None
    shift_m: tuple[float, float] | None = None
    matching_points: Path | None = None


@dataclass(frozen=True)
class Zoning:
    zones: LayerSource | None = None
    grid_m: float | None = None

    def __post_init__(self) -> None:
        if self.zones and self.grid_m is not None:
            raise OverflightError("Give either a layer of zones or a grid, not both.")
        _check("The grid's cell size", self.grid_m, positive=True)


@dataclass(frozen=True)
class AreaSettings:
    """``rules`` are land uses with their conditions. ``overrides`` is a table of zones."""

    zoning: Zoning = Zoning()
    groups: Groups = field(default_factory=dict)
    rules: list[tuple[str, str]] = field(default_factory=list)
    rules_file: Path | None = None
    overrides: Path | None = None
    min_area_m2: float | None = None

    def __post_init__(self) -> None:
        _check("The minimum area", self.min_area_m2)


@dataclass(frozen=True)
class ChangeSettings:
    before: MapChoice
    zoning: Zoning = Zoning()
    groups: Groups = field(default_factory=dict)
    tolerance_m: float = 1.0
    min_area_m2: float = 25.0

    def __post_init__(self) -> None:
        _check("The tolerance", self.tolerance_m)
        _check("The minimum area", self.min_area_m2)


@dataclass(frozen=True)
class FloodSettings:
    before: MapChoice | None = None
    normal_water: LayerSource | None = None
    buildings: LayerSource | None = None
    roads: LayerSource | None = None
    zoning: Zoning = Zoning()
    wet: Names = None
    canopy: Names = None
    building_classes: Names = None
    road_classes: Names = None
    ring_m: float = 3.0
    wet_percent: float = 10.0

    def __post_init__(self) -> None:
        _check("The ring's width", self.ring_m, positive=True, most=100)
        _check("The ring's wet share", self.wet_percent, positive=True, most=100)
        _check("The roads' buffer", self.roads.buffer_m if self.roads else None, most=50)


@dataclass(frozen=True)
class DamageSettings:
    """``grades`` is a table of buildings."""

    before: MapChoice | None = None
    buildings: LayerSource | None = None
    canopy: Names = None
    building_classes: Names = None
    grades: Path | None = None

    def __post_init__(self) -> None:
        if not (self.before or self.buildings):
            raise OverflightError("Damage screening needs the buildings as they were: an earlier map, or footprints.")


@dataclass(frozen=True)
class SampleSettings:
    """``target_error`` is the standard error of the overall accuracy; ``expected`` is the user's accuracy foreseen."""

    target_error: float = 0.02
    expected: float = 0.8
    expected_by_class: dict[str, float] = field(default_factory=dict)
    least_per_class: int = 30
    seed: int = 1

    def __post_init__(self) -> None:
        if not all(0 < each < 1 for each in (self.target_error, self.expected, *self.expected_by_class.values())):
            raise OverflightError("The target error and the expected accuracy are fractions, such as 0.02 and 0.8.")
        if self.least_per_class < 2 or self.seed < 0:
            raise OverflightError("A class needs at least 2 points, and the seed cannot be negative.")


@dataclass(frozen=True)
class AccuracySettings:
    """Without ``points``, the project's own sample serves. ``crs`` is that of a table's x and y, if not the map's."""

    points: LayerSource | None = None
    field: str | None = None
    crs: str | None = None


Settings = AreaSettings | ChangeSettings | FloodSettings | DamageSettings | SampleSettings | AccuracySettings
KINDS = {
    "areas": "Areas and land use",
    "change": "Change",
    "flood": "Flood impact",
    "damage": "Damage screening",
    "accuracy": "Accuracy statement",
}


@dataclass(frozen=True)
class Cover:
    """What a report says on its first page."""

    title: str = ""
    author: str = ""
    notes: Sequence[str] = ()
