"""``overflight video``."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...engine.units import counted
from . import options
from .evaluate import show_scores
from .export import report_written
from .terminal import echo, open_model_asking, say, stages

_OUTPUTS = (
    ".mp4 for an overlay video; .csv or .xlsx for class shares; a folder for masks; .tif for the fused map; "
    ".gpkg, .shp, .geojson or .fgb for its polygons. May repeat."
)


def video(
    clip: Annotated[Path, Argument(metavar="CLIP", help="A video, a photo, or a folder of frames or photos.")],
    outputs: Annotated[list[Path] | None, Option("--output", "-o", help=_OUTPUTS)] = None,
    model: options.Model = "land-cover",
    telemetry: Annotated[
        Path | None, Option(metavar="FILE", help="An SRT file, if it is not beside the video.")
    ] = None,
    start: Annotated[float | None, Option(metavar="SECONDS", min=0, help="Leave out the frames before this.")] = None,
    end: Annotated[float | None, Option(metavar="SECONDS", min=0, help="Leave out the frames from this on.")] = None,
    frame: Annotated[int | None, Option(metavar="N", help="Only this frame; the first is 0.")] = None,
    fps: Annotated[float | None, Option(metavar="RATE", help="For a folder. Default: 30, or 1 for photos.")] = None,
    every_frame: Annotated[bool, Option("--every-frame", help="Run the network on each frame by itself.")] = False,
    truth: Annotated[Path | None, Option(metavar="FOLDER", help="Score the frames that have a mask here.")] = None,
    pitch: Annotated[float | None, Option(metavar="DEGREES", help="The camera's: -90 is down, 0 is level.")] = None,
    heading: Annotated[float | None, Option(metavar="DEGREES", help="The camera's, clockwise from north.")] = None,
    fov: Annotated[float | None, Option(metavar="DEGREES", help="The field of view across the frame's width.")] = None,
    scene_height: Annotated[float | None, Option(metavar="M", help="The scene's height above take-off.")] = None,
    scene_altitude: Annotated[float | None, Option(metavar="M", help="The scene's height above sea level.")] = None,
    height: Annotated[float | None, Option(metavar="M", help="The camera's height above the scene.")] = None,
    resolution: Annotated[float | None, Option(metavar="CM", help="The fused map's pixel.")] = None,
    device: options.Device = "auto",
    simplify: options.Simplify = None,
    min_area: options.MinArea = None,
    classes: options.Classes = None,
    square: options.Square = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Segment a video or photos, and put them on the map."""
    from ...engine.runtimes.choice import open_runtime
    from ...engine.video.job import VideoJob, VideoOptions
    from ...engine.video.opening import open_footage
    from ...engine.video.placement import Placement

    placement = Placement(pitch, heading, fov, height, scene_height, scene_altitude)
    polygons = options.polygon_options(simplify, min_area, classes, square)
    chosen = VideoOptions(telemetry, placement, start, end, frame, not every_frame, truth, resolution, polygons)
    opened = open_model_asking(model)
    with stages() as stage, closing(open_footage(clip, fps, stage(f"Reading {clip.name}"))) as footage:
        job = VideoJob(footage, opened, outputs or [], chosen, overwrite=overwrite)
        runtime = open_runtime(opened, device)
        result = job.run(runtime, stage(footage.name))
    for note in (*runtime.notes, *result.notes):
        say(note)
    frames = counted(result.frames, "frame")
    say(f"Segmented {frames} of {footage.name} with {opened.card.name} ({runtime.name}).")
    for path in outputs or []:
        report_written([path], result.polygons) if path in job.maps else echo(f"Wrote {path}")
    if result.scores:
        show_scores(result.scores)
