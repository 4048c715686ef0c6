"""``overflight segment``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from . import options
from .export import report_written
from .terminal import open_model_asking, say, stages


def segment(
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="An image or its URL, several, or a folder.")],
    outputs: options.Outputs,
    model: options.Model = "land-cover",
    resolution: Annotated[float | None, Option(metavar="CM", help="The ground pixel to work at.")] = None,
    aoi: options.Aoi = None,
    device: options.Device = "auto",
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler to run on, or local.")] = None,
    bands: Annotated[str | None, Option(metavar="R,G,B", help="Which bands are red, green and blue.")] = None,
    pixel_size: Annotated[float | None, Option(metavar="CM", min=0.01, help="For images without a CRS.")] = None,
    simplify: options.Simplify = None,
    min_area: options.MinArea = None,
    classes: options.Classes = None,
    square: options.Square = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Segment imagery into a class map, polygons, a table of areas or a report."""
    from ...engine.segmentation.request import Request

    if bands and not all(part.isdecimal() for part in options.comma_list(bands)):
        raise BadParameter("give band numbers, such as 3,2,1", param_hint="--bands")
    roles = [int(part) for part in options.comma_list(bands)] if bands else None
    polygons = options.polygon_options(simplify, min_area, classes, square)
    request = Request(inputs, outputs, resolution, aoi, roles, pixel_size, polygons, device, scheduler, overwrite)
    count, failures = len(request.jobs), 0
    opened = open_model_asking(model)
    with stages() as stage:
        for outcome in request.run(opened, stage("Segmenting"), say):
            if outcome.error:
                say(f"Error: {outcome.error}")
                failures += 1
            else:
                say(outcome.summary)
                report_written(outcome.outputs, outcome.polygons)
    if failures:
        say(f"{failures} of {count} images could not be segmented.")
        raise Exit(1)
