"""``overflight learn``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from . import options
from .models import show_verdict
from .terminal import echo, open_model_asking, say, stages


def learn(
    image: Annotated[Path, Argument(metavar="IMAGE", help="An image, or a project with corrections.")],
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The .ofmodel to write.")],
    labels: Annotated[
        Path | None, Argument(metavar="[LABELS]", help="A raster (255 = unpainted), or polygons with a class field.")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="NAME|FILE", help="The model that learns. Default: land-cover.")
    ] = None,
    thorough: Annotated[bool, Option("--thorough", help="Train the whole network, not only its last layer.")] = False,
    new: Annotated[bool, Option("--new", help="Train a new model, with the labels' classes only.")] = False,
    minutes: Annotated[float | None, Option(help="The most time for --thorough or --new. Default: 3.")] = None,
    field: options.Field = None,
    class_name: options.ClassName = None,
    legend: options.LegendFile = None,
    aoi: Annotated[Path | None, Option(metavar="FILE", help="Polygons inside which the labels are complete.")] = None,
    resolution: Annotated[float | None, Option(metavar="CM", help="The ground pixel to work at.")] = None,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Teach a model with a few labels."""
    from ...engine.maps.truth import TruthSource
    from ...engine.models.catalogue import DEFAULT_MODEL
    from ...training.learning.job import DEFAULT_MINUTES, Learning

    if new and model:
        raise BadParameter("a new model starts from ImageNet weights, not from a model", param_hint="--model")
    if minutes is not None and not (thorough or new):
        raise BadParameter("it applies to --thorough and --new", param_hint="--minutes")
    source = TruthSource(labels, field, class_name, legend) if labels else None
    parent = None if new else open_model_asking(model or DEFAULT_MODEL)
    budget = DEFAULT_MINUTES if thorough and minutes is None else minutes
    with stages() as stage:
        progress = stage("Learning")
        card = Learning(image, source, parent, budget, aoi, resolution, device).run(
            output, overwrite=overwrite, report=lambda news: progress(news.share), note=say
        )
    show_verdict(card)
    echo(f"Wrote {output}")
