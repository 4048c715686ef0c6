"""``overflight track``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...engine.units import counted
from . import options
from .terminal import echo, say, stages


def track(
    source: Annotated[Path, Argument(metavar="SRT", help="An SRT file, a video, a photo or a folder of photos.")],
    outputs: Annotated[
        list[Path], Option("--output", "-o", help=".gpkg, .shp, .geojson, .fgb, .csv or .xlsx. May repeat.")
    ],
    overwrite: options.Overwrite = False,
) -> None:
    """Write a flight track as points."""
    from ...engine.video.track import export_track

    with stages() as stage:
        telemetry = export_track(source, outputs, overwrite=overwrite, progress=stage(f"Reading {source.name}"))
    for note in telemetry.notes:
        say(note)
    for path in outputs:
        echo(f"Wrote {path} ({counted(len(telemetry.fixes), 'point')})")
