"""``overflight evaluate``."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from . import options
from .terminal import echo, show_table, stages

if TYPE_CHECKING:
    from ...engine.analysis.scores import Scores

_MOST_MATRIX_CLASSES = 21


def evaluate(
    class_map: Annotated[Path, Argument(metavar="MAP", help="A class map, a project, a folder of maps, or a model.")],
    truth: Annotated[Path, Argument(metavar="TRUTH", help="A mask, polygons, a folder of masks, or a data set.")],
    aoi: options.Aoi = None,
    field: options.Field = None,
    class_name: options.ClassName = None,
    legend: options.LegendFile = None,
    match: Annotated[
        list[str] | None,
        Option(metavar="TRUTH=A,B", help="The map's classes for a truth class: none ignores it, * is the rest."),
    ] = None,
    image: options.Image = None,
    device: options.Device = "auto",
    as_json: Annotated[bool, Option("--json", help="Print JSON, with scores as fractions.")] = False,
) -> None:
    """Score a map against ground truth, or a model on a data set."""
    from ...engine.maps.truth import TruthSource
    from ...training import evaluation

    if not all("=" in each for each in match or ()):
        raise BadParameter("write it as forest=tree", param_hint="--match")
    matches = {name: options.comma_list(to) for name, _, to in (each.rpartition("=") for each in match or ())}
    source = TruthSource(truth, field, class_name, legend)
    with stages() as stage:
        progress = stage("Scoring")
        scores = evaluation.evaluate(
            class_map, source, aoi=aoi, image=image, matches=matches, device=device, progress=progress
        )
    if as_json:
        echo(json.dumps(scores.as_dict(), indent=2))
        return
    show_scores(scores)
    if len(scores.labels) <= _MOST_MATRIX_CLASSES:
        echo("\nConfusion: the share of each true class (row) that the map gives to each class (column), in %")
        shares = 100 * scores.row_shares
        rows = [
            [f"{number} {name}", *(f"{share:.0f}" if share >= 0.5 else "." for share in row)]
            for number, (name, row) in enumerate(zip(scores.labels, shares, strict=True), 1)
        ]
        show_table(["", *(str(number + 1) for number in range(len(rows)))], rows)


def show_scores(scores: "Scores") -> None:
    from ...engine.analysis.scores import percent

    rows = [
        [name, *map(percent, (each.iou, each.precision, each.recall, each.f1))] for name, each in scores.classes.items()
    ]
    show_table(["Class", "IoU", "Precision", "Recall", "F1"], rows)
    echo(
        f"\nmIoU {percent(scores.miou)}   mPA {percent(scores.mpa)}   mean F1 {percent(scores.f1)}   "
        f"overall accuracy {percent(scores.oa)}   ({scores.pixels:,} pixels)"
    )
    for note in scores.notes:
        echo(note)
