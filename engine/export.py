"""A class map into the files that the user asked for. Each name's ending picks its format."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from .errors import OverflightError
from .maps.class_map import ClassMap
from .maps.writer import write_class_map
from .outputs import check_output, scratch_beside, staged
from .progress import Progress, stage, unreported
from .vectors.options import PolygonOptions

RASTER_ENDINGS = (".tif", ".tiff")
POLYGON_ENDINGS = (".gpkg", ".shp", ".geojson", ".fgb")
_COPIED_TAGS = ("MODEL", "RUNTIME", "WORKING_RESOLUTION_CM")


def is_raster(path: Path) -> bool:
    return path.suffix.lower() in RASTER_ENDINGS


def check_outputs(outputs: Sequence[Path], *, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    if not outputs:
        raise OverflightError("Name at least one file to write.")
    for path in outputs:
        if path.suffix.lower() not in RASTER_ENDINGS + POLYGON_ENDINGS:
            raise OverflightError(
                f"The ending of {path.name} picks no format; use .tif for a class map, or "
                f"{', '.join(POLYGON_ENDINGS)} for polygons."
            )
        check_output(path, overwrite=overwrite, inputs=inputs)
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise OverflightError("The same output is named twice.")


def export_map(
    source: Path,
    outputs: Sequence[Path],
    options: PolygonOptions,
    *,
    overwrite: bool = False,
    progress: Progress = unreported,
) -> int | None:
    """Returns the number of polygons, if any were asked for. ``options`` apply to polygons only."""
    check_outputs(outputs, overwrite=overwrite, inputs=[source])
    rasters = [path for path in outputs if is_raster(path)]
    vectors = [path for path in outputs if not is_raster(path)]
    count = None
    with ClassMap(source) as class_map:
        share = 1 - 0.3 * bool(rasters) if vectors else 0
        if vectors:
            count = _write_polygons(class_map, vectors, options, overwrite, stage(progress, 0, share))
        for path in rasters:
            _write_raster(class_map, path, overwrite, stage(progress, share, 1))
    return count


def _write_polygons(
    class_map: ClassMap, outputs: list[Path], options: PolygonOptions, overwrite: bool, progress: Progress
) -> int:
    # Imported here because they take a fifth of a second, which a plain class map need not wait for.
    from .vectors.polygons import trace_polygons
    from .vectors.writers import convert, write_geopackage

    with ExitStack() as stack:
        drafts = [stack.enter_context(staged(path, overwrite=overwrite)) for path in outputs]
        package = next((draft for draft in drafts if draft.suffix.lower() == ".gpkg"), None)
        package = package or stack.enter_context(scratch_beside(outputs[0])) / "polygons.gpkg"
        with closing(trace_polygons(class_map, options, stage(progress, 0, 0.9))) as features:
            count = write_geopackage(package, features, class_map.legend, class_map.grid)
        for draft in drafts:
            if draft != package:
                convert(package, draft, class_map.grid)
        progress(1)
    return count


def _write_raster(class_map: ClassMap, path: Path, overwrite: bool, progress: Progress) -> None:
    tags = {key: class_map.tags[key] for key in _COPIED_TAGS if key in class_map.tags}
    boxes = list(class_map.grid.box.split(2048))
    confidence = class_map.confidence is not None
    with write_class_map(
        path, class_map.grid, class_map.legend, tags, overwrite=overwrite, confidence=confidence
    ) as writer:
        for done, box in enumerate(boxes, 1):
            writer.write(box, class_map.read(box), class_map.read_confidence(box))
            progress(done / len(boxes))
