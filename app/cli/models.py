"""``overflight models``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from . import options
from .terminal import echo, open_model_asking, show_table, stages

if TYPE_CHECKING:
    from ...engine.models.card import Card

app = typer.Typer(help="List, describe, download and export models.", rich_markup_mode=None)

Name = Annotated[str, Argument(metavar="NAME", help="A bundled model, or a model file.")]


@app.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_models()


@app.command("list")
def list_models() -> None:
    """The bundled models."""
    from ...engine.models.catalogue import bundled_names, open_model

    models = map(open_model, bundled_names())
    rows = [
        [each.card.label, each.card.purpose + " Not downloaded yet." * bool(each.missing_download)] for each in models
    ]
    show_table(["Model", "For"], rows, left=2)


@app.command()
def show(name: Name) -> None:
    """A model's card: its classes, scores, data, terms and weaknesses."""
    from ...engine.models.catalogue import open_model

    show_card(open_model(name).card)


@app.command()
def download(name: Name) -> None:
    """Fetch the backbone that a model does not bundle."""
    from ...engine.downloads import download_weights
    from ...engine.models.catalogue import open_model

    model = open_model(name)
    if backbone := model.missing_download:
        with stages() as stage:
            download_weights(backbone, stage("Downloading"))
    echo(f"{model.card.label} is complete and works offline.")


@app.command()
def export(
    name: Name,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.onnx")],
    overwrite: options.Overwrite = False,
) -> None:
    """Write a model as ONNX for Deepness and GeoDeep."""
    from ...engine.models.onnx_export import export_onnx

    export_onnx(open_model_asking(name), output, overwrite=overwrite)
    echo(f"Wrote {output}")


def show_card(card: "Card") -> None:
    from ...engine.analysis.scores import percent

    echo(f"{card.label}\n")
    for title, text in card.facts:
        echo(f"{title}: {text}")
    echo()
    if card.lineage:
        show_verdict(card)
        return
    iou = card.scores.iou if card.scores else {}
    show_table(["Class", "IoU"], [[each.name, percent(iou.get(each.name))] for each in card.classes])


def show_verdict(card: "Card") -> None:
    from ...engine.analysis.scores import percent

    assert card.lineage is not None
    verdict = card.lineage.verdict
    rows = [[name, *map(percent, (c.before, c.after, c.lost, c.gained))] for name, c in verdict.classes.items()]
    show_table(["Class", "IoU before", "IoU after", "Unpainted: % lost", "% gained"], rows)
    echo(f"\n{verdict.summary}")
