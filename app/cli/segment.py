"""``overflight segment``."""

from functools import cache
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from ...engine.errors import OverflightError
from . import options
from .export import report_written
from .terminal import open_model_asking, say, stages


def segment(
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="An image, several, or a folder of them.")],
    outputs: options.Outputs,
    model: Annotated[str, Option(metavar="NAME|FILE", help="A bundled model, .ofmodel or .onnx.")] = "land-cover",
    resolution: Annotated[float | None, Option(metavar="CM", help="The ground pixel to work at.")] = None,
    aoi: options.Aoi = None,
    device: options.Device = "auto",
    bands: Annotated[str | None, Option(metavar="R,G,B", help="Which bands are red, green and blue.")] = None,
    pixel_size: Annotated[float | None, Option(metavar="CM", min=0.01, help="For images without a CRS.")] = None,
    simplify: options.Simplify = None,
    min_area: options.MinArea = None,
    classes: options.Classes = None,
    square: options.Square = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Segment imagery into a class map, polygons, a table of areas or a report."""
    from ...engine.export import check_outputs
    from ...engine.imagery.raster import Imagery
    from ...engine.runtimes.choice import open_runtime
    from ...engine.runtimes.runtime import Runtime
    from ...engine.segmentation.job import Segmentation, pair_with_outputs

    if bands and not all(part.isdecimal() for part in options.comma_list(bands)):
        raise BadParameter("give band numbers, such as 3,2,1", param_hint="--bands")
    roles = [int(part) for part in options.comma_list(bands)] if bands else None
    polygons = options.polygon_options(simplify, min_area, classes, square)
    pairs = pair_with_outputs(inputs, outputs)
    for image, paths in pairs:
        check_outputs(paths, overwrite=overwrite, inputs=[image, *filter(None, [aoi])])
    opened = open_model_asking(model)

    @cache
    def runtime() -> Runtime:
        started = open_runtime(opened, device)
        for note in started.notes:
            say(note)
        return started

    def run(image: Path, paths: list[Path], title: str) -> None:
        with Imagery(image, bands=roles, pixel_cm=pixel_size) as imagery:
            job = Segmentation(imagery, opened, resolution_cm=resolution, aoi=aoi)
            for doubt in job.doubts:
                say(doubt)
            started = runtime()
            with stages() as stage:
                count = job.run_to(started, paths, polygons, overwrite=overwrite, progress=stage(title))
        at = f" at {job.scale.resolution_cm:.3g} cm" if job.scale.resolution_cm else ""
        say(f"Segmented {image.name} with {opened.card.name}{at} ({started.name}).")
        report_written(paths, count)

    if len(pairs) == 1:
        run(*pairs[0], pairs[0][0].name)
        return
    runtime()
    failures = 0
    for number, (image, paths) in enumerate(pairs, 1):
        try:
            run(image, paths, f"{image.name} ({number} of {len(pairs)})")
        except OverflightError as error:
            say(f"Error: {error}")
            failures += 1
    if failures:
        say(f"{failures} of {len(pairs)} images could not be segmented.")
        raise Exit(1)
