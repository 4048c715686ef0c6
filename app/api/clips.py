"""Video in the Python API."""

import warnings
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from overflight.arguments import Device, File, optional_path, several_paths
from overflight.engine.progress import Progress, stage, unreported
from overflight.engine.vectors.options import PolygonOptions

if TYPE_CHECKING:
    from overflight.engine.video.job import VideoResult


def video(
    clip: File,
    output: File | Sequence[File] = (),
    *,
    model: File = "land-cover",
    telemetry: File | None = None,
    start_s: float | None = None,
    end_s: float | None = None,
    frame: int | None = None,
    fps: float | None = None,
    every_frame: bool = False,
    truth: File | None = None,
    pitch: float | None = None,
    heading: float | None = None,
    fov: float | None = None,
    scene_height_m: float | None = None,
    scene_altitude_m: float | None = None,
    height_m: float | None = None,
    resolution_cm: float | None = None,
    device: Device = "auto",
    polygons: PolygonOptions | None = None,
    overwrite: bool = False,
    progress: Progress = unreported,
) -> "VideoResult":
    """Segment a video, a photo, or a folder of frames or photos into outputs whose endings pick their formats."""
    from overflight.engine.models.catalogue import open_model
    from overflight.engine.runtimes.choice import open_runtime
    from overflight.engine.video.job import VideoJob, VideoOptions
    from overflight.engine.video.opening import open_footage
    from overflight.engine.video.placement import Placement

    options = VideoOptions(
        optional_path(telemetry),
        Placement(pitch, heading, fov, height_m, scene_height_m, scene_altitude_m),
        start_s,
        end_s,
        frame,
        not every_frame,
        optional_path(truth),
        resolution_cm,
        polygons or PolygonOptions(),
    )
    opened = open_model(Path(model))
    with closing(open_footage(Path(clip), fps, stage(progress, 0, 0.02))) as footage:
        job = VideoJob(footage, opened, several_paths(output), options, overwrite=overwrite)
        runtime = open_runtime(opened, device)
        result = job.run(runtime, stage(progress, 0.02, 1))
    for note in (*runtime.notes, *result.notes):
        warnings.warn(note, stacklevel=2)
    return result


def track(
    source: File, output: File | Sequence[File], *, overwrite: bool = False, progress: Progress = unreported
) -> int:
    """Write the positions in an SRT file, a video or photos as points, and return how many there are."""
    from overflight.engine.video.track import export_track

    telemetry = export_track(Path(source), several_paths(output), overwrite=overwrite, progress=progress)
    for note in telemetry.notes:
        warnings.warn(note, stacklevel=2)
    return len(telemetry.fixes)
