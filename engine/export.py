"""A class map into the files that the user asked for. Each name's ending picks its format."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from shapely import Geometry

from .errors import OverflightError
from .maps.legend import Legend
from .maps.manifest import read_manifest
from .maps.opening import open_map, open_sheet
from .maps.project import MANIFEST, project_folder
from .maps.sheet import CorrectedMap, Sheet
from .maps.source import APPROXIMATE, MODEL_CARD, MapSource
from .maps.writer import write_class_map
from .progress import Progress, stage, unreported
from .storage.outputs import check_named_outputs, scratch_beside, staged_together
from .vectors.layer import split_layer
from .vectors.options import PolygonOptions

RASTER_ENDINGS = (".tif", ".tiff")
POLYGON_ENDINGS = (".gpkg", ".shp", ".geojson", ".fgb")
FIGURE_ENDINGS = (".csv", ".xlsx", ".html")
"""A table of the classes' areas, or a report of them."""
OUTPUT_ENDINGS = RASTER_ENDINGS + POLYGON_ENDINGS + FIGURE_ENDINGS
_COPIED_TAGS = ("MODEL", MODEL_CARD, "RUNTIME", "WORKING_RESOLUTION_CM", APPROXIMATE)


def is_raster(path: Path) -> bool:
    return path.suffix.lower() in RASTER_ENDINGS


def is_polygons(path: Path) -> bool:
    return path.suffix.lower() in POLYGON_ENDINGS


def check_outputs(outputs: Sequence[Path], *, overwrite: bool, inputs: Sequence[Path] = ()) -> None:
    check_named_outputs(
        outputs,
        fits=lambda path: path.suffix.lower() in OUTPUT_ENDINGS,
        formats=f".tif for a class map, {', '.join(POLYGON_ENDINGS)} for polygons, .csv or .xlsx for a table of areas, "
        "or .html for a report",
        overwrite=overwrite,
        inputs=[split_layer(path)[0] for path in inputs],
    )


def project_inputs(folder: Path) -> list[Path]:
    """The imagery and the truth that a project refers to, which no export may replace."""
    images = read_manifest(folder / MANIFEST).images
    truth = [name for each in images if each.truth for name in (each.truth.path, each.truth.aoi, each.truth.legend)]
    return [split_layer(Path(name))[0] for name in {*(each.path for each in images), *truth} if name]


def check_options(options: PolygonOptions, legend: Legend, outputs: Sequence[Path]) -> None:
    for name in (*(options.classes or ()), *filter(None, [options.square])):
        legend.position(name)
    if options.square and not any(path.suffix.lower() == ".gpkg" for path in outputs):
        raise OverflightError("Squared outlines are a second layer, which only a GeoPackage can hold; write a .gpkg.")


def export_map(
    path: Path,
    outputs: Sequence[Path],
    options: PolygonOptions,
    *,
    image: str | None = None,
    overwrite: bool = False,
    progress: Progress = unreported,
) -> int | None:
    """From a class map or a project. Returns the number of polygons, if any were asked for."""
    with open_map(path, image) as source:
        others = project_inputs(folder) if (folder := project_folder(path)) else []
        return _write(source, others, outputs, options, overwrite, progress)


def make_and_export(
    make: Callable[[Path, bool, Progress], None],
    outputs: Sequence[Path],
    options: PolygonOptions,
    *,
    share: float,
    overwrite: bool,
    progress: Progress,
) -> int | None:
    """``make`` writes a class map, and is told whether that is among the outputs. The others are derived from it.

    It takes ``share`` of the time if there are others. Returns the number of polygons, if any were asked for.
    """
    with staged_together(outputs, overwrite=overwrite) as drafts, ExitStack() as stack:
        kept = next(filter(is_raster, drafts), None)
        rest = [draft for draft in drafts if draft != kept]
        class_map = kept or stack.enter_context(scratch_beside(drafts[0])) / "map.tif"
        make(class_map, bool(kept), stage(progress, 0, share) if rest else progress)
        return export_map(class_map, rest, options, progress=stage(progress, share, 1)) if rest else None


@dataclass(frozen=True)
class SheetExport:
    """The window's export, as a value that can be sent to another process. ``area`` is in the image's pixels."""

    project: Path
    image: str
    offered: Legend
    options: PolygonOptions
    area: Geometry | None
    only_corrections: bool

    def write(self, output: Path, progress: Progress) -> int | None:
        """Replaces ``output``; the window has asked about that."""
        with open_sheet(self.project, self.image, self.offered) as sheet:
            inputs = project_inputs(self.project)
            return _write(self.source(sheet), inputs, [output], self.effective_options, True, progress)

    def source(self, sheet: Sheet) -> CorrectedMap:
        return CorrectedMap(replace(sheet, prediction=None) if self.only_corrections else sheet, self.area)

    @property
    def effective_options(self) -> PolygonOptions:
        """By default, labels go out as they were painted, so that they come back the same."""
        exact = self.only_corrections and self.options.simplify_m is None
        return replace(self.options, simplify_m=0) if exact else self.options


def _write(
    source: MapSource,
    other_inputs: list[Path],
    outputs: Sequence[Path],
    options: PolygonOptions,
    overwrite: bool,
    progress: Progress,
) -> int | None:
    check_options(options, source.legend, outputs)
    check_outputs(outputs, overwrite=overwrite, inputs=[*source.files, *other_inputs])
    with staged_together(outputs, overwrite=overwrite) as drafts:
        rasters = [path for path in drafts if is_raster(path)]
        vectors = [path for path in drafts if is_polygons(path)]
        figures = [path for path in drafts if path.suffix.lower() in FIGURE_ENDINGS]
        work = 2 * bool(vectors) + bool(figures) + bool(rasters)
        traced, counted = 2 * bool(vectors) / work, 1 - bool(rasters) / work
        count = _write_polygons(source, vectors, options, stage(progress, 0, traced)) if vectors else None
        if figures:
            _write_figures(source, figures, options, stage(progress, traced, counted))
        for path in rasters:
            _write_raster(source, path, stage(progress, counted, 1))
    return count


def _write_figures(class_map: MapSource, drafts: list[Path], options: PolygonOptions, progress: Progress) -> None:
    from .analysis.areas import measure_areas
    from .analysis.delivery import deliver
    from .analysis.settings import AreaSettings
    from .analysis.survey import Survey

    result = measure_areas(Survey(class_map, []), AreaSettings(min_area_m2=options.min_area_m2), progress)
    deliver(result, drafts, overwrite=False)


def _write_polygons(class_map: MapSource, drafts: list[Path], options: PolygonOptions, progress: Progress) -> int:
    # Imported here because they take a fifth of a second, which a plain class map need not wait for.
    from .vectors.polygons import trace_polygons
    from .vectors.writers import convert, write_geopackage

    with ExitStack() as stack:
        package = next((draft for draft in drafts if draft.suffix.lower() == ".gpkg"), None)
        package = package or stack.enter_context(scratch_beside(drafts[0])) / "polygons.gpkg"
        with closing(trace_polygons(class_map, options, stage(progress, 0, 0.9))) as features:
            caveat = class_map.tags.get(APPROXIMATE, "")
            count = write_geopackage(package, features, class_map.legend, class_map.grid, options, caveat)
        for draft in drafts:
            if draft.suffix.lower() == ".gpkg" and draft != package:
                shutil.copyfile(package, draft)
            elif draft != package:
                convert(package, draft, class_map.grid)
        progress(1)
    return count


def _write_raster(class_map: MapSource, path: Path, progress: Progress) -> None:
    tags = {key: class_map.tags[key] for key in _COPIED_TAGS if key in class_map.tags}
    boxes = list(class_map.grid.box.split(2048))
    with write_class_map(
        path,
        class_map.grid,
        class_map.legend,
        tags,
        overwrite=False,
        confidence=class_map.has_confidence,
        edited=class_map.has_edits,
    ) as writer:
        for done, box in enumerate(boxes, 1):
            writer.write(box, class_map.read(box), class_map.read_confidence(box), class_map.read_edited(box))
            progress(done / len(boxes))
