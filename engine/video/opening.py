"""Footage and its telemetry by their paths."""

from pathlib import Path

from ..errors import OverflightError
from ..imagery.raster import IMAGE_ENDINGS, images_in
from ..progress import Progress, unreported
from ..storage.inputs import require_file
from .clip import Clip
from .footage import Footage
from .photo_tags import read_photo_tags
from .sequence import Stills
from .srt import parse_cues, read_srt
from .telemetry import Telemetry


def open_footage(path: Path, fps: float | None = None, progress: Progress = unreported) -> Footage:
    """A video, a folder of frames or photos, or one photo."""
    if path.is_dir():
        if not (images := images_in(path)):
            raise OverflightError(f"There are no frames or photos in {path}.")
        return Stills(images, fps)
    require_file(path)
    if path.suffix.lower() in IMAGE_ENDINGS:
        return Stills([path], fps)
    if fps is not None:
        raise OverflightError("A video has its own timing; a frame rate is for a folder of frames.")
    return Clip(path, progress)


def srt_beside(video: Path) -> Path | None:
    wanted = f"{video.stem}.srt".casefold()
    return next((path for path in video.absolute().parent.iterdir() if path.name.casefold() == wanted), None)


def find_telemetry(footage: Footage, file: Path | None = None, progress: Progress = unreported) -> Telemetry | None:
    """From ``file``, else the SRT beside a video, its own subtitles, or the photos' tags. None if there is none."""
    if isinstance(footage, Stills):
        return read_srt(file) if file else read_photo_tags(footage, progress)
    assert isinstance(footage, Clip)
    try:
        if found := file or srt_beside(footage.path):
            return read_srt(found)
    except OverflightError:
        if file or not footage.subtitles:
            raise
    return parse_cues(footage.name, footage.subtitles) if footage.subtitles else None
