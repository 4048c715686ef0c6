"""Corrections in from rasters, polygons and data sets, and out as a data set."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import OverflightError
from ..imagery.raster import images_in
from ..progress import Progress, stage, unreported
from ..storage.outputs import scratch_beside
from .corrections import Classes, DefineClass, Edit, Paint
from .legend import NO_DATA, Legend, name_key
from .legend_file import write_legend
from .manifest import ImageEntry
from .project import Project
from .shapes import pixels_as_shape
from .sheet import CorrectedMap, Sheet
from .truth import TruthSource, open_truth
from .writer import write_tiff

_BLOCK = 1024
# Photos stay whole, so that a model sees them at the scale that it will later work at.
_LARGEST_WHOLE_PX = 8192


def define_all(legend: Legend, classes: Classes, *, recolour: bool = False) -> list[DefineClass]:
    """For each class of ``legend``, the project's class of that name, or a new one."""
    definitions = []
    for each in legend:
        position = classes.find(each.name)
        if position is None:
            definitions.append(classes.added(each.name, each.colour))
        else:
            known = classes.legend[position]
            definitions.append(classes.changed(position, known.name, each.colour if recolour else known.colour))
    return definitions


def import_labels(sheet: Sheet, source: TruthSource, progress: Progress = unreported) -> list[Edit]:
    """The edits that paint a mask, polygons, or a data set's masks for this image, pixel for pixel."""
    paths = _masks_for(sheet, source.path) if source.path.is_dir() else [source.path]
    edits: list[Edit] = []
    for number, path in enumerate(paths):
        part = stage(progress, number / len(paths), (number + 1) / len(paths))
        edits += _import_file(sheet, replace(source, path=path), part)
    if not edits:
        raise OverflightError(f"{source.path.name} labels no part of {sheet.imagery.path.name}.")
    return edits


def _masks_for(sheet: Sheet, folder: Path) -> list[Path]:
    stem = Path(sheet.imagery.name).stem
    masks = (path for split in folder.glob("*/masks") for path in images_in(split))
    return [path for path in masks if path.stem.partition("@")[0] == stem]


def _import_file(sheet: Sheet, source: TruthSource, progress: Progress) -> list[Edit]:
    grid, edits = sheet.imagery.grid, list[Edit]()
    with open_truth(source, grid) as truth:
        if not truth.named:
            raise OverflightError(f"The classes of {truth.name} are only numbers; give a legend that names them.")
        definitions = define_all(truth.legend, sheet.classes)
        used: set[int] = set()
        boxes = list(grid.box.split(_BLOCK))
        for done, box in enumerate(boxes, 1):
            labels = truth.read(grid.part(box))
            for position in np.flatnonzero(np.bincount(labels.ravel())[: len(definitions)]).tolist():
                shape = pixels_as_shape(labels == position, sheet.pixel_grid(box, 1))
                edits.append(Paint(sheet.image_id, definitions[position].class_id, shape, "imported"))
                used.add(position)
            progress(done / len(boxes))
    return [*(definitions[position] for position in sorted(used)), *edits]


def export_data_set(source: Path, folder: Path, progress: Progress = unreported) -> int:
    """All of a project's corrections as ``train/`` of a new data set. Returns the number of images in it."""
    if folder.exists():
        raise OverflightError(f"{folder} exists already; choose a new folder for the data set.")
    with Project(source) as project:
        corrections = project.journal.corrections
    entries = [entry for entry in project.manifest.images if corrections.painting(entry.id).paints]
    classes, count = corrections.classes_over(Legend(())), 0
    with scratch_beside(folder) as scratch:
        draft = scratch / "draft"
        for number, (entry, stem) in enumerate(zip(entries, _distinct_stems(entries), strict=True)):
            with project.open_imagery(entry) as imagery:
                sheet = Sheet(entry.id, imagery, None, corrections.painting(entry.id), classes)
                count += _export_image(
                    sheet, draft / "train", stem, stage(progress, number / len(entries), (number + 1) / len(entries))
                )
        if not count:
            raise OverflightError("Nothing is painted yet, so there are no labels for a data set.")
        write_legend(classes.legend, draft / "classes.json", overwrite=False)
        draft.rename(folder)
    return count


def _distinct_stems(entries: Sequence[ImageEntry]) -> list[str]:
    stems = [Path(entry.name).stem for entry in entries]
    keys = [name_key(stem) for stem in stems]
    return [
        stem if keys.count(key) == 1 else f"{stem}-{number}"
        for number, (stem, key) in enumerate(zip(stems, keys, strict=True))
    ]


def _export_image(sheet: Sheet, folder: Path, stem: str, progress: Progress) -> int:
    grid, labels, count = sheet.imagery.grid, CorrectedMap(sheet), 0
    boxes = list(grid.box.split(_BLOCK if grid.crs else _LARGEST_WHOLE_PX))
    for done, box in enumerate(boxes, 1):
        mask = labels.read(box)
        if mask.min() != NO_DATA:
            name = f"{stem}@{box.top}_{box.left}.tif" if len(boxes) > 1 else f"{stem}.tif"
            part, pixels = grid.part(box), sheet.imagery.read(box)
            profile = {"width": part.width, "height": part.height, "crs": part.crs, "transform": part.transform}
            for kind, bands in (("images", pixels.values.transpose(2, 0, 1)), ("masks", mask[None])):
                (folder / kind).mkdir(parents=True, exist_ok=True)
                with write_tiff(
                    folder / kind / name, count=len(bands), dtype="uint8", compress="deflate", **profile
                ) as file:
                    file.write(bands)
            count += 1
        progress(done / len(boxes))
    return count
