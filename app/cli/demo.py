"""``overflight demo``."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from . import options
from .evaluate import show_scores
from .segment import segment
from .terminal import echo


def demo(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="Where the files go.")] = Path("overflight-demo"),
    overwrite: options.Overwrite = False,
) -> None:
    """The whole job on a synthetic village: draw, segment, export and score. Needs no display."""
    from ...engine.export import check_outputs
    from ...engine.maps.truth import TruthSource
    from ...engine.sample.village import write_sample
    from ...training.evaluation import evaluate

    outputs = [folder / "map.tif", folder / "map.gpkg"]
    check_outputs(outputs, overwrite=overwrite)
    image, truth = write_sample(folder, overwrite=overwrite)
    echo(f"Drew {image} and {truth.name}")
    segment([image], outputs, overwrite=overwrite)
    echo()
    show_scores(evaluate(outputs[0], TruthSource(truth)))
    echo(
        f'The village is synthetic, so these scores say nothing about real imagery.\nSee it with: overflight "{image}"'
    )
