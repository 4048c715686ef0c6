"""The analyses. Each function does what ``overflight analyze`` does under its name, and returns a result."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from overflight.arguments import File, optional_path, several_paths
from overflight.engine.analysis.settings import (
    AccuracySettings,
    AreaSettings,
    ChangeSettings,
    Cover,
    DamageSettings,
    FloodSettings,
    Groups,
    MapChoice,
    Names,
    SampleSettings,
    Settings,
    Zoning,
)
from overflight.engine.progress import Progress, unreported
from overflight.engine.vectors.options import LayerSource

if TYPE_CHECKING:
    from overflight.engine.analysis.result import Result

__all__ = ["accuracy", "areas", "change", "damage", "flood", "layer", "load", "placed", "report", "sample", "write"]

Map = File | MapChoice
Layer = File | LayerSource
Outputs = File | Sequence[File]
Classes = str | Sequence[str]


def layer(path: File, name: str | None = None, *, where: str = "", buffer_m: float = 0) -> LayerSource:
    """A vector input with a choice of layer, an attribute filter or a buffer width."""
    return LayerSource(Path(path), name, where, buffer_m)


def placed(class_map: File, *, image: str | None = None, shift: File | tuple[float, float] | None = None) -> MapChoice:
    """A map with a choice of image, or a shift: a file of matching points, or metres east and north."""
    if isinstance(shift, str | PathLike):
        return MapChoice(Path(class_map), image, matching_points=Path(shift))
    return MapChoice(Path(class_map), image, shift)


def areas(
    class_map: Map,
    output: Outputs = (),
    *,
    zones: Layer | None = None,
    grid_m: float | None = None,
    groups: Mapping[str, Classes] | None = None,
    rules: File | Sequence[tuple[str, str]] = (),
    overrides: File | None = None,
    min_area_m2: float | None = None,
    overwrite: bool = False,
    progress: Progress = unreported,
) -> "Result":
    """Area, share and objects per class, overall or per zone. ``rules`` are land uses with their conditions."""
    listed, file = ([], Path(rules)) if isinstance(rules, str | PathLike) else (list(rules), None)
    settings = AreaSettings(
        Zoning(_layer(zones), grid_m), _groups(groups), listed, file, optional_path(overrides), min_area_m2
    )
    return _run(class_map, settings, output, overwrite, progress)


def change(
    before: Map,
    after: Map,
    output: Outputs = (),
    *,
    tolerance_m: float = ChangeSettings.tolerance_m,
    min_area_m2: float = ChangeSettings.min_area_m2,
    groups: Mapping[str, Classes] | None = None,
    zones: Layer | None = None,
    grid_m: float | None = None,
    overwrite: bool = False,
    progress: Progress = unreported,
) -> "Result":
    """What changed between two dates."""
    settings = ChangeSettings(_map(before), Zoning(_layer(zones), grid_m), _groups(groups), tolerance_m, min_area_m2)
    return _run(after, settings, output, overwrite, progress)


def flood(
    class_map: Map,
    output: Outputs = (),
    *,
    before: Map | None = None,
    water: Layer | None = None,
    buildings: Layer | None = None,
    roads: Layer | None = None,
    zones: Layer | None = None,
    grid_m: float | None = None,
    wet: Classes | None = None,
    canopy: Classes | None = None,
    building_classes: Classes | None = None,
    road_classes: Classes | None = None,
    ring_m: float = FloodSettings.ring_m,
    wet_percent: float = FloodSettings.wet_percent,
    overwrite: bool = False,
    progress: Progress = unreported,
) -> "Result":
    """Flooded ground, and the buildings and roads that it reaches. ``before`` or ``water`` gives the normal water."""
    settings = FloodSettings(
        before=_map(before) if before else None,
        normal_water=_layer(water),
        buildings=_layer(buildings),
        roads=_layer(roads),
        zoning=Zoning(_layer(zones), grid_m),
        wet=_names(wet),
        canopy=_names(canopy),
        building_classes=_names(building_classes),
        road_classes=_names(road_classes),
        ring_m=ring_m,
        wet_percent=wet_percent,
    )
    return _run(class_map, settings, output, overwrite, progress)


def damage(
    class_map: Map,
    output: Outputs = (),
    *,
    before: Map | None = None,
    buildings: Layer | None = None,
    grades: File | None = None,
    canopy: Classes | None = None,
    building_classes: Classes | None = None,
    overwrite: bool = False,
    progress: Progress = unreported,
) -> "Result":
    """Buildings, ranked by how much of each is no longer seen."""
    earlier = _map(before) if before else None
    settings = DamageSettings(
        earlier, _layer(buildings), _names(canopy), _names(building_classes), optional_path(grades)
    )
    return _run(class_map, settings, output, overwrite, progress)


def sample(
    class_map: Map,
    output: Outputs = (),
    *,
    target_error: float = SampleSettings.target_error,
    expected: float | Mapping[str, float] = SampleSettings.expected,
    per_class: int = SampleSettings.least_per_class,
    seed: int = SampleSettings.seed,
    overwrite: bool = False,
    progress: Progress = unreported,
) -> "Result":
    """The points to label for an accuracy statement. ``expected`` is the user's accuracy, overall or per class."""
    overall, by_class = (SampleSettings.expected, dict(expected)) if isinstance(expected, Mapping) else (expected, {})
    return _run(
        class_map, SampleSettings(target_error, overall, by_class, per_class, seed), output, overwrite, progress
    )


def accuracy(
    class_map: Map,
    points: Layer | None = None,
    output: Outputs = (),
    *,
    field: str | None = None,
    crs: str | None = None,
    overwrite: bool = False,
    progress: Progress = unreported,
) -> "Result":
    """Error-adjusted areas and accuracies. Without ``points``, those that were labelled in the project serve."""
    return _run(class_map, AccuracySettings(_layer(points), field, crs), output, overwrite, progress)


def write(result: "Result", output: Outputs, *, overwrite: bool = False) -> None:
    """Into files whose endings pick their formats. A stale result is marked as such in them."""
    from overflight.engine.analysis.delivery import deliver

    deliver(result, several_paths(output), overwrite=overwrite)


def load(source: File, *, image: str | None = None) -> "list[Result]":
    """The result in an ``.ofresult`` file, or those that a project holds."""
    from overflight.engine.analysis.running import gather

    return gather([Path(source)], image)


def report(
    results: "Sequence[Result]",
    output: File,
    *,
    title: str = "",
    author: str = "",
    notes: str | Sequence[str] = (),
    overwrite: bool = False,
) -> None:
    """One HTML file with a section for each result."""
    from overflight.engine.analysis import running

    running.report(results, Path(output), Cover(title, author, _names(notes) or []), overwrite=overwrite)


def _run(class_map: Map, settings: Settings, output: Outputs, overwrite: bool, progress: Progress) -> "Result":
    from overflight.engine.analysis.running import analyse

    return analyse(_map(class_map), settings, several_paths(output), overwrite=overwrite, progress=progress)


def _map(given: Map) -> MapChoice:
    return given if isinstance(given, MapChoice) else MapChoice(Path(given))


def _layer(given: Layer | None) -> LayerSource | None:
    return given if given is None or isinstance(given, LayerSource) else layer(given)


def _names(given: Classes | None) -> Names:
    return None if given is None else [given] if isinstance(given, str) else list(given)


def _groups(given: Mapping[str, Classes] | None) -> Groups:
    return {name: _names(members) or [] for name, members in (given or {}).items()}
