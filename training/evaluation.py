"""Scores maps against their truth, and models on data sets through the same steps as ``segment``."""

from collections.abc import Sequence
from dataclasses import astuple, replace
from pathlib import Path

import shapely

from ..engine.analysis.comparison import Comparison, Matches, compare, compare_folders
from ..engine.analysis.scores import Scores
from ..engine.errors import OverflightError
from ..engine.maps.legend import Legend
from ..engine.maps.opening import open_map
from ..engine.maps.project import project_folder
from ..engine.maps.truth import TruthSource
from ..engine.models.card import Card
from ..engine.models.catalogue import is_model, open_model
from ..engine.models.model import Tiling
from ..engine.progress import Progress, unreported
from ..engine.runtimes.choice import Device, open_runtime
from ..engine.runtimes.runtime import Runtime
from ..engine.segmentation.scale import working_scale
from ..engine.segmentation.stream import BlockStream
from ..engine.vectors.area import Area
from .datasets import Example, open_folder


def evaluate(
    subject: Path,
    truth: TruthSource,
    *,
    aoi: Path | None = None,
    image: str | None = None,
    matches: Matches | None = None,
    device: Device = "auto",
    progress: Progress = unreported,
) -> Scores:
    """``subject`` is a class map, a project, a folder of maps (with one of masks), or a model (with a data set)."""
    if project_folder(subject) or not (is_model(subject) or subject.is_dir()):
        with open_map(subject, image) as source:
            return compare(source, truth, aoi=aoi, progress=progress).scores(matches)
    if aoi:
        raise OverflightError("An area of interest applies to one map, not to a folder or a data set.")
    if not is_model(subject):
        return compare_folders(subject, truth, progress).scores(matches)
    model, data = open_model(subject), open_folder(truth.path)
    if not data.val:
        raise OverflightError(f"{data.name} has no val split to score on.")
    runtime = open_runtime(model, device)
    comparison = compare_model(
        model.card, model.tiling, runtime, data.val, (data.name, data.legend), bands=model.bands, progress=progress
    )
    scores = comparison.scores(matches, unscored=model.card.unscored)
    notes = [f"Scored on {len(data.val)} images of {data.name}/val, with {runtime.name}.", *runtime.notes]
    notes += [f"The means leave out {name}." for name in model.card.unscored]
    return replace(scores, notes=tuple(notes))


def compare_model(
    card: Card,
    tiling: Tiling,
    runtime: Runtime,
    examples: Sequence[Example],
    truth: tuple[str, Legend],
    *,
    bands: int = 3,
    progress: Progress = unreported,
) -> Comparison:
    """The pixels of all examples, pooled. ``truth`` is the data set's name and legend."""
    comparison = Comparison(*truth, card.legend)
    for done, example in enumerate(examples, 1):
        with example.open() as (imagery, read_labels):
            area = Area.of_pixels(shapely.box(*astuple(example.box)), imagery.grid) if example.box else None
            stream = BlockStream(imagery, working_scale(imagery, card), tiling, area=area, bands=bands)
            for block in stream.blocks(runtime):
                comparison.add(read_labels(stream.grid.part(block.box)), block.classes)
        progress(done / len(examples))
    return comparison
