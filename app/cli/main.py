"""The ``overflight`` command. Each subcommand imports the engine when it runs, so that help is instant."""

import io
import os
import sys
from pathlib import Path

import typer

from ...engine.errors import OverflightError, sentence
from . import analyze, demo, doctor, evaluate, export, learn, models, segment, track, train, video
from .interruption import interruptible
from .terminal import say

app = typer.Typer(
    help="Segment drone and aerial imagery, score the map, and export polygons. "
    "Without a command, overflight [FILE ...] opens the window.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS = (
    segment.segment,
    evaluate.evaluate,
    export.export,
    learn.learn,
    train.train,
    video.video,
    track.track,
    demo.demo,
    doctor.doctor,
)
for _command in _COMMANDS:
    app.command()(_command)
app.add_typer(analyze.app, name="analyze")
app.add_typer(models.app, name="models")


def main(arguments: list[str] | None = None) -> None:
    given = sys.argv[1:] if arguments is None else arguments
    # QGIS and other GIS installations point these at their own files, which the wheels' PROJ and GDAL cannot read.
    for variable in ("PROJ_LIB", "PROJ_DATA", "GDAL_DATA", "GDAL_DRIVER_PATH"):
        os.environ.pop(variable, None)
    try:
        if _asks_for_the_window(given):
            from ..gui.launch import launch

            sys.exit(launch([Path(each) for each in given]))
        # On Windows, output that goes to a file would be in a code page that lacks most letters.
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        with interruptible():
            # Given None, Typer expands *.tif on Windows, whose shells do not.
            app(arguments, prog_name="overflight")
    except (OverflightError, OSError) as error:
        say(f"Error: {sentence(error)}")
        sys.exit(1)
    except KeyboardInterrupt:
        say("Interrupted; what was unfinished was not written, and replaced nothing.")
        sys.exit(130)


def _asks_for_the_window(arguments: list[str]) -> bool:
    if not arguments:
        return True
    first = arguments[0]
    is_command = first in ("analyze", "models", *(command.__name__ for command in _COMMANDS))
    return not is_command and not first.startswith("-") and (Path(first).exists() or "." in first)
