"""What there is to learn from: a project's corrections, or an image with a file of labels."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...engine.errors import OverflightError
from ...engine.imagery.grid import Grid
from ...engine.imagery.raster import Imagery
from ...engine.maps.corrections import Classes, Corrections, Painting
from ...engine.maps.labels import define_all
from ...engine.maps.legend import NO_DATA, Legend, listed, negated
from ...engine.maps.manifest import ImageEntry
from ...engine.maps.project import Project, project_folder
from ...engine.maps.truth import Truth, TruthSource, open_truth
from ...engine.vectors.area import Area
from ...engine.vectors.layer import is_vector


@dataclass(frozen=True)
class LabelledImage:
    """``read`` and ``state`` take a grid whose coordinates are the image's pixels.

    ``state`` is equal as long as the labels there are, and false where there are surely none.
    """

    key: str
    open: Callable[[], Imagery]
    read: Callable[[Grid], NDArray[np.uint8] | None]
    state: Callable[[Grid], object]
    order: int = 0


@dataclass(frozen=True)
class Lesson:
    """A label stands for the classes where ``allowed[label]`` is 1: mostly one, or all but some."""

    name: str
    images: list[LabelledImage]
    classes: Classes
    allowed: NDArray[np.float32]
    resolution_cm: float | None = None
    notes: tuple[str, ...] = ()


def of_project(project: Project, corrections: Corrections, known: Legend) -> Lesson:
    """``known`` is the classes of the model that learns."""
    classes = corrections.classes_over(known)
    images = [
        painted_image(project, entry, painting, classes)
        for entry in project.manifest.images
        if (painting := corrections.painting(entry.id)).paints
    ]
    if not images:
        raise OverflightError("Nothing is painted yet; correct a few mistakes with the brush first.")
    allowed = np.eye(256, len(classes.legend), dtype=np.float32)
    return Lesson(project.folder.stem, images, classes, allowed, project.manifest.resolution_cm)


def painted_image(project: Project, entry: ImageEntry, painting: Painting, classes: Classes) -> LabelledImage:
    def state(grid: Grid) -> object:
        near = painting.near(grid.bounds)
        return near and (near, classes.positions)

    read = partial(painting.render, classes=classes)
    order = next((at for at, each in enumerate(project.manifest.images) if each is entry), -1)
    key = repr((entry.id, entry.path, entry.bands, entry.ground_m))
    return LabelledImage(key, partial(project.open_imagery, entry), read, state, order)


@contextmanager
def open_lesson(
    image: Path,
    labels: TruthSource | None,
    known: Legend,
    *,
    aoi: Path | None = None,
    resolution_cm: float | None = None,
) -> Iterator[Lesson]:
    """``image`` may be a project, which brings its own labels."""
    if folder := project_folder(image):
        if labels or aoi:
            raise OverflightError("A project learns from its own corrections; leave out the labels and the area.")
        with Project(folder) as project:
            lesson = of_project(project, project.journal.corrections, known)
            yield replace(lesson, resolution_cm=resolution_cm or lesson.resolution_cm)
        return
    with Imagery(image) as imagery:
        grid = imagery.grid
    if labels is None:
        raise OverflightError(f"Give the labels for {image.name}: a raster, or polygons with a class field.")
    labels, notes = _named(labels, grid, known)
    with open_truth(labels, grid) as truth:
        area = Area.read(aoi, grid) if aoi else None
        # Polygons say nothing about the ground between them, unless an area says where they are complete.
        complete = truth.uncovered is not None and (area is not None or not known or not is_vector(labels.path))
        classes, allowed = _meanings(truth, known, complete=complete)
        if not complete and len(truth.legend) == 1 and known.find(name := truth.legend[0].name) is not None:
            notes += (
                f"Only {name} is labelled, so it can only spread; if it is complete in an area, give that as --aoi.",
            )

        def read(part: Grid) -> NDArray[np.uint8] | None:
            placed = replace(part, transform=grid.transform @ part.transform, crs=grid.crs)
            if area and not area.touches(placed):
                return None
            values = truth.read(placed)
            return np.where(area.mask(placed), values, np.uint8(NO_DATA)) if area else values

        labelled = LabelledImage(str(image), partial(Imagery, image), read, lambda _: True)
        yield Lesson(labels.path.name, [labelled], classes, allowed, resolution_cm, notes)


def _named(labels: TruthSource, grid: Grid, known: Legend) -> tuple[TruthSource, tuple[str, ...]]:
    """Bare numbers are the model's own class numbers, as in a map of its that was corrected elsewhere."""
    with open_truth(labels, grid) as truth:
        if truth.named or labels.legend:
            return labels, ()
        values = [int(name) for name in truth.legend.names if name != str(NO_DATA)]
    if not all(0 <= value < len(known) for value in values):
        raise OverflightError(
            f"The classes of {truth.name} are only numbers, and not those of the model; name them with --legend."
        )
    meanings = listed([f"{value} = {known[value].name}" for value in values])
    note = f"{truth.name} names no classes, so its numbers are read as the model's: {meanings}."
    return replace(labels, legend=known), (note,) * bool(values)


def _meanings(truth: Truth, known: Legend, *, complete: bool) -> tuple[Classes, NDArray[np.float32]]:
    names: Sequence[str] = truth.legend.names
    mentioned = Legend.of_names([*known.names, *names])
    # A model with classes of its own needs no class for "not building"; a new one does.
    denied = {name: to for name in names if known and known.find(name) is None and (to := negated(name, mentioned))}
    wanted = [each for each in truth.legend if each.name not in denied]
    if not known and len(names) == 1 and complete:
        wanted += Legend.of_names([names[0], f"not {names[0]}"]).classes[1:]
    added = define_all(Legend(tuple(wanted)), Corrections().classes_over(known))
    classes = Corrections.after(added).classes_over(known)

    allowed = np.zeros((256, len(classes.legend)), np.float32)
    for label, name in enumerate(names):
        allowed[label, classes.legend.position(denied.get(name, name))] = 1
        if name in denied:
            allowed[label] = 1 - allowed[label]
    if complete:
        allowed[truth.uncovered] = 1 - allowed.max(0)
    return classes, allowed
