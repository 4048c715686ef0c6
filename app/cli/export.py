"""``overflight export``."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from ...engine.units import counted
from . import options
from .terminal import echo, stages


def export(
    class_map: Annotated[Path, Argument(metavar="MAP", help="A project, or any single-band raster of whole numbers.")],
    outputs: options.Outputs,
    simplify: options.Simplify = None,
    min_area: options.MinArea = None,
    classes: options.Classes = None,
    square: options.Square = None,
    image: options.Image = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a class map as polygons, a table of areas or a report."""
    from ...engine.export import export_map

    polygons = options.polygon_options(simplify, min_area, classes, square)
    with stages() as stage:
        count = export_map(class_map, outputs, polygons, image=image, overwrite=overwrite, progress=stage("Exporting"))
    report_written(outputs, count)


def report_written(paths: list[Path], polygons: int | None) -> None:
    from ...engine.export import is_polygons

    for path in paths:
        echo(f"Wrote {path}" + (f" ({counted(polygons or 0, 'polygon')})" if is_polygons(path) else ""))
