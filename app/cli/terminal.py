"""What the commands show: results on stdout; notes and progress on stderr. Users' text is never read as markup."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from time import monotonic
from typing import TYPE_CHECKING

import typer

from ...engine.progress import Progress
from .interruption import stop_if_interrupted

if TYPE_CHECKING:
    from ...engine.models.model import Model

_LOG_EVERY_S = 10


def _plain(text: str) -> str:
    """Names and cards come from other people's files, and a terminal obeys the control codes in them."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", " ", text)


def echo(text: str = "") -> None:
    typer.echo(_plain(text))


def say(text: str) -> None:
    typer.echo(_plain(text), err=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, left: int = 1) -> None:
    """The first ``left`` columns are text, and the rest numbers."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, title in enumerate(header):
        table.add_column(_plain(title), justify="left" if index < left else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(_plain, row))
    Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 200).print(table)


@contextmanager
def stages() -> Iterator[Callable[[str], Progress]]:
    """Gives a function that starts a titled stage: a bar in a terminal, and a line now and then in a log."""
    if not sys.stderr.isatty():
        yield _logged
        return
    from rich import progress
    from rich.console import Console

    title = progress.TextColumn("{task.description}", markup=False)
    columns = (title, progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn())
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, speed_estimate_period=120) as bars:

        def start(description: str) -> Progress:
            for finished in bars.task_ids:
                bars.remove_task(finished)
            task = bars.add_task(_plain(description), total=1)

            def report(share: float) -> None:
                stop_if_interrupted()
                bars.update(task, completed=share)

            return report

        yield start


def _logged(title: str) -> Progress:
    # Timed from the first report, because a resumed job does not start at zero.
    first: tuple[float, float] | None = None
    shown = monotonic()

    def report(share: float) -> None:
        nonlocal first, shown
        stop_if_interrupted()
        now = monotonic()
        first = first or (now, share)
        if now - shown > _LOG_EVERY_S and share > first[1]:
            left = timedelta(seconds=round((now - first[0]) * (1 - share) / (share - first[1])))
            say(f"{title}: {share:.0%}, {left} left")
            shown = now

    return report


def open_model_asking(name: str) -> "Model":
    """In a terminal, offers to download a missing backbone. Elsewhere the model's own error says how."""
    from ...engine.downloads import download_question, download_weights
    from ...engine.models.catalogue import open_model

    model = open_model(name)
    backbone = model.missing_download
    if backbone and sys.stdin.isatty() and typer.confirm(download_question(model.card.name, backbone), err=True):
        with stages() as stage:
            download_weights(backbone, stage("Downloading"))
    if model.card.non_commercial:
        say(f"{model.card.name} is for non-commercial use only.")
    return model
