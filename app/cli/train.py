"""``overflight train``."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from . import options
from .models import show_card
from .terminal import echo, stages


def train(
    dataset: Annotated[Path, Argument(metavar="DATASET", help="A data set folder, or an image with --labels.")],
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The .ofmodel to write.")],
    network: Annotated[Literal["gla-unet", "fem-deeplab"] | None, Option(help="Default: the recipe's.")] = None,
    recipe: Annotated[str | None, Option(metavar="NAME|FILE", help="A bundled recipe or a TOML file.")] = None,
    steps: Annotated[int | None, Option(min=1, help="Default: the recipe's.")] = None,
    seed: Annotated[int | None, Option(min=0, help="Default: the recipe's.")] = None,
    labels: Annotated[Path | None, Option(metavar="FILE", help="Polygons or a mask for a single image.")] = None,
    field: options.Field = None,
    class_name: options.ClassName = None,
    legend: options.LegendFile = None,
    aoi: options.Aoi = None,
    device: options.Device = "auto",
    checkpoints: Annotated[Path | None, Option(metavar="DIR", help="Keep the checkpoints, in this folder.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a model. After a kill, the same command goes on from the last checkpoint."""
    from ...engine.maps.truth import TruthSource
    from ...training import run
    from ...training.datasets import open_folder, open_labelled_image
    from ...training.recipe import Recipe, load_recipe

    settings = (load_recipe(recipe) if recipe else Recipe()).overridden(network=network, steps=steps, seed=seed)
    if labels:
        data = open_labelled_image(dataset, TruthSource(labels, field, class_name, legend), aoi)
    else:
        data = open_folder(dataset)
    with stages() as stage:
        card = run.train(
            data, settings, output, device=device, overwrite=overwrite, checkpoints=checkpoints, stages=stage
        )
    show_card(card)
    echo(f"\nWrote {output} and {run.curves_path(output)}")
