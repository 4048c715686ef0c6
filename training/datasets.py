"""Data sets: which images there are, and where their labels come from."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..engine.box import Box
from ..engine.errors import OverflightError
from ..engine.imagery.grid import Grid
from ..engine.imagery.raster import Imagery
from ..engine.imagery.raster_file import RasterFile
from ..engine.maps.legend import NO_DATA, Legend
from ..engine.maps.truth import TruthSource, open_truth
from ..engine.vectors.area import Area
from .layouts import Layout, SplitName, layouts
from .recipe import MisplacedMasks

ReadLabels = Callable[[Grid], NDArray[np.uint8]]

_PIECE_PX = 1024


@dataclass(frozen=True)
class Example:
    """An image, or the ``box`` of one. Without ``labels``, every pixel has the label 0."""

    image: Path
    labels: TruthSource | ReadLabels | None = None
    box: Box | None = None
    pixel_cm: float | None = None

    @contextmanager
    def open(self) -> Iterator[tuple[Imagery, ReadLabels]]:
        with Imagery(self.image, pixel_cm=self.pixel_cm) as imagery:
            if isinstance(self.labels, TruthSource):
                with open_truth(self.labels, imagery.grid) as truth:
                    yield imagery, truth.read
            else:
                yield imagery, self.labels or (lambda grid: np.zeros(grid.box.shape, np.uint8))


@dataclass(frozen=True)
class DataSet:
    name: str
    folder: Path
    legend: Legend
    train: list[Example]
    val: list[Example] = field(default_factory=list)


def open_folder(folder: Path, pixel_cm: float | None = None) -> DataSet:
    """A folder in our layout or a published one. ``pixel_cm`` is for images that have no scale of their own."""
    if not folder.is_dir():
        raise OverflightError(f"{folder} is not a folder; a single image needs its labels too (--labels).")
    for layout in layouts():
        train, val = (_examples(layout, folder, split, pixel_cm) for split in ("train", "val"))
        if train or val:
            return DataSet(folder.resolve().name, folder, layout.legend(folder), train, val)
    known = ", ".join(layout.name for layout in layouts()[1:])
    raise OverflightError(
        f"{folder} is not a data set: it needs classes.json, train/images and train/masks, or the layout of {known}."
    )


def _examples(layout: Layout, folder: Path, split: SplitName, pixel_cm: float | None) -> list[Example]:
    pairs = layout.pairs(folder, split)
    legend = layout.legend(folder) if pairs else None
    examples = []
    for image, mask in pairs:
        if mask is None:
            raise OverflightError(f"{image} has no mask of the same name; add one, or move the image out.")
        labels = TruthSource(mask, legend=legend, only_listed=layout.other_values_unlabelled)
        examples.append(Example(image, labels, pixel_cm=pixel_cm or layout.resolution_cm))
    return examples


def open_labelled_image(image: Path, source: TruthSource, aoi: Path | None = None) -> DataSet:
    """One image with label polygons or a mask, in pieces. Pieces without a label are left out.

    Ground between the polygons is unlabelled, unless they are all of one class: then it is "not" that class.
    """
    with Imagery(image) as imagery, open_truth(source, imagery.grid) as truth:
        grid, area = imagery.grid, Area.read(aoi, imagery.grid) if aoi else None
        names = truth.legend.names
        if len(names) == 1 and truth.uncovered is None:
            raise OverflightError(f"{truth.name} has only the class {names[0]}, and a model needs two to tell apart.")
        legend = Legend.of_names(names + [f"not {names[0]}"] * (len(names) == 1))

        def read(part: Grid) -> NDArray[np.uint8]:
            labels = truth.read(part)
            labels[labels >= len(legend)] = NO_DATA
            if area:
                labels[~area.mask(part)] = NO_DATA
            return labels

        side = min(_PIECE_PX, max(256, max(grid.width, grid.height) // 4))
        pieces = [box for box in grid.box.split(side) if read(grid.part(box).coarsened(2, 2)).min() != NO_DATA]
    if not pieces:
        raise OverflightError(f"{truth.name} labels no part of {image.name}.")
    return DataSet(image.stem, image.parent, legend, [Example(image, read, box) for box in pieces])


def realigned(examples: list[Example], rules: Sequence[MisplacedMasks]) -> list[Example]:
    """The last rule that fits an example says where its mask lies."""

    def placed(example: Example) -> Example:
        with RasterFile(example.image) as file:
            size = (file.grid.width, file.grid.height)
        for rule in rules:
            if isinstance(example.labels, TruthSource) and (rule.size == size or example.image.stem in rule.stems):
                example = replace(example, labels=replace(example.labels, covers=rule.covers))
        return example

    return list(map(placed, examples)) if rules else examples


def hold_out(examples: list[Example], share: float) -> tuple[list[Example], list[Example]]:
    """Those to learn from, and those held out. Neighbours in name or place are alike, so the last ones go together."""
    count = min(max(round(share * len(examples)), 1), 50) if share and len(examples) >= 4 else 0
    return examples[: len(examples) - count], examples[len(examples) - count :]
