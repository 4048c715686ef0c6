"""Overflight's Python API. This folder installs as the package ``overflight`` itself.

Each function does what the command of the same name does, and raises ``OverflightError`` where that prints one.
The engine is imported on first use, so that the command line starts quickly.
"""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from overflight import analyze
from overflight.arguments import Device, File, optional_path, several_paths
from overflight.clips import track, video
from overflight.engine.errors import Cancelled, OverflightError
from overflight.engine.progress import Progress, unreported
from overflight.engine.vectors.options import PolygonOptions

if TYPE_CHECKING:
    from overflight.engine.analysis.scores import Scores
    from overflight.engine.models.card import Card

__all__ = [
    "Cancelled",
    "OverflightError",
    "PolygonOptions",
    "analyze",
    "evaluate",
    "export",
    "learn",
    "sample",
    "segment",
    "track",
    "train",
    "video",
]


def segment(
    image: File | Sequence[File],
    output: File | Sequence[File],
    *,
    model: File = "land-cover",
    resolution_cm: float | None = None,
    aoi: File | None = None,
    device: Device = "auto",
    scheduler: str | None = None,
    bands: Sequence[int] | None = None,
    pixel_cm: float | None = None,
    polygons: PolygonOptions | None = None,
    overwrite: bool = False,
    progress: Progress = unreported,
) -> None:
    """Segment an image or a mosaic into outputs, whose endings pick their formats, or several images into a folder."""
    from overflight.engine.models.catalogue import open_model
    from overflight.engine.segmentation.request import Request

    settings = (resolution_cm, optional_path(aoi), bands, pixel_cm, polygons or PolygonOptions())
    request = Request(several_paths(image), several_paths(output), *settings, device, scheduler, overwrite)
    errors = [each.error for each in request.run(open_model(Path(model)), progress, warnings.warn) if each.error]
    if errors:
        raise OverflightError(f"{len(errors)} of {len(request.jobs)} images could not be segmented: {errors[0]}")


def export(
    class_map: File,
    output: File | Sequence[File],
    *,
    polygons: PolygonOptions | None = None,
    image: str | None = None,
    overwrite: bool = False,
    progress: Progress = unreported,
) -> None:
    """Write a class map, or the corrected map of a project's ``image``, as polygons."""
    from overflight.engine.export import export_map

    export_map(
        Path(class_map),
        several_paths(output),
        polygons or PolygonOptions(),
        image=image,
        overwrite=overwrite,
        progress=progress,
    )


def evaluate(
    class_map: File,
    truth: File,
    *,
    aoi: File | None = None,
    field: str | None = None,
    class_name: str | None = None,
    legend: File | None = None,
    image: str | None = None,
    matches: Mapping[str, str | Sequence[str]] | None = None,
    progress: Progress = unreported,
) -> "Scores":
    """Score a map against truth, or a model on a data set. ``matches`` maps truth classes to the map's."""
    from overflight.engine.maps.truth import TruthSource
    from overflight.training import evaluation

    source = TruthSource(Path(truth), field, class_name, optional_path(legend))
    lists = {name: [to] if isinstance(to, str) else to for name, to in (matches or {}).items()}
    return evaluation.evaluate(
        Path(class_map), source, aoi=optional_path(aoi), image=image, matches=lists, progress=progress
    )


def train(
    dataset: File, output: File, *, recipe: File | None = None, device: Device = "auto", overwrite: bool = False
) -> "Card":
    """Train a model on a data set folder, and return its card."""
    from overflight.training import run
    from overflight.training.datasets import open_folder
    from overflight.training.recipe import Recipe, load_recipe

    settings = load_recipe(Path(recipe)) if recipe else Recipe()
    return run.train(open_folder(Path(dataset)), settings, Path(output), device=device, overwrite=overwrite)


def learn(
    image: File,
    labels: File | None,
    output: File,
    *,
    model: File | None = "land-cover",
    minutes: float | None = None,
    field: str | None = None,
    class_name: str | None = None,
    legend: File | None = None,
    aoi: File | None = None,
    resolution_cm: float | None = None,
    device: Device = "auto",
    overwrite: bool = False,
    progress: Progress = unreported,
) -> "Card":
    """Refit a model's last layer on labels; with ``minutes``, train all of it; without a ``model``, train a new one."""
    from overflight.engine.maps.truth import TruthSource
    from overflight.engine.models.catalogue import open_model
    from overflight.training.learning.job import Learning

    source = None if labels is None else TruthSource(Path(labels), field, class_name, optional_path(legend))
    parent = None if model is None else open_model(Path(model))
    job = Learning(Path(image), source, parent, minutes, optional_path(aoi), resolution_cm, device)
    return job.run(Path(output), overwrite=overwrite, report=lambda news: progress(news.share), note=warnings.warn)


def sample(folder: File, *, overwrite: bool = False) -> tuple[Path, Path]:
    """Draw the synthetic village. Returns the paths of the orthophoto and of its truth."""
    from overflight.engine.sample.village import write_sample

    return write_sample(Path(folder), overwrite=overwrite)
