"""Where photos were taken, from their EXIF and XMP tags."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from math import isfinite, nan

from ..errors import OverflightError
from ..imagery.raster import Imagery
from ..progress import Progress, unreported
from .camera import Lens
from .sequence import Stills
from .telemetry import Fix, Telemetry

# A property is an attribute as the camera writes it, and an element once an editor has saved the photo.
_PROPERTY = re.compile(r"drone-dji:(\w{1,40})(?:\s?=\s?[\"']|>)([^\"'<]{1,400})")
_NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")


def read_photo_tags(photos: Stills, progress: Progress = unreported) -> Telemetry | None:
    """None if no photo has a position."""
    fixes = []
    for index in range(len(photos)):
        with suppress(OverflightError), photos.open(index) as photo:
            if (fix := _turned(_fix(photo), photo.grid.turns)).on_earth:
                fixes.append(replace(fix, time_s=photos.seconds(index), frame=index))
        progress((index + 1) / len(photos))
    return Telemetry(photos.name, fixes, len(photos) - len(fixes)) if fixes else None


def _turned(fix: Fix, turns: int) -> Fix:
    """The tags describe the pixels as they are stored, and the photo is read so many quarter turns anticlockwise."""
    for _ in range(turns):
        if lens := fix.lens:
            (right, lower), (k1, k2, p1, p2, k3) = lens.centre, lens.distortion
            lens = Lens(lens.focal, (lower, -right), (k1, k2, -p2, p1, k3))
        fix = replace(fix, roll=(fix.roll if isfinite(fix.roll) else 0) + 90, lens=lens)
    return fix


def _fix(photo: Imagery) -> Fix:
    with photo.handle() as dataset:
        exif = dataset.tags() | dataset.tags(ns="EXIF")
        packet = "".join(dataset.tags(ns="xml:XMP").values())
    tags = {key.removeprefix("EXIF_"): value for key, value in exif.items()} | dict(_PROPERTY.findall(packet))

    def degrees(name: str, negative: str, *precise: str) -> float:
        parts = _numbers(tags.get(name, "")) or [nan]
        sign = -1 if tags.get(f"{name}Ref", "").upper().startswith(negative) else 1
        return _number(tags, *precise, otherwise=sign * sum(part / 60**power for power, part in enumerate(parts[:3])))

    below_sea = tags.get("GPSAltitudeRef", "").endswith("1")
    return Fix(
        0,
        degrees("GPSLongitude", "W", "GpsLongitude", "GpsLongtitude"),
        degrees("GPSLatitude", "S", "GpsLatitude"),
        height_m=_number(tags, "RelativeAltitude"),
        altitude_m=_number(tags, "AbsoluteAltitude", otherwise=_number(tags, "GPSAltitude") * (-1 if below_sea else 1)),
        heading=_number(tags, "GimbalYawDegree", "GPSImgDirection"),
        pitch=_number(tags, "GimbalPitchDegree"),
        roll=_number(tags, "GimbalRollDegree"),
        focal_mm=_number(tags, "FocalLengthIn35mmFilm") or nan,
        recorded=tags.get("DateTimeOriginal", "").replace(":", "-", 2),
        lens=_calibrated_lens(tags),
    )


def _calibrated_lens(tags: Mapping[str, str]) -> Lens | None:
    """Survey drones state their lens in the pixels of the full sensor, which a resized photo no longer has."""
    width, focal = 2 * _number(tags, "CalibratedOpticalCenterX"), _number(tags, "CalibratedFocalLength")
    if not (width > 0 and focal > 0):
        return None
    dewarp = _numbers(tags.get("DewarpData", "").rpartition(";")[2])
    if len(dewarp) != 9 or _number(tags, "DewarpFlag") == 1 or min(dewarp[:2]) <= 0:
        return Lens(focal / width)
    across, down, right, lower, *distortion = dewarp
    return Lens((across + down) / 2 / width, (right / width, lower / width), tuple(distortion))


def _numbers(text: str) -> list[float]:
    return [value for value in map(float, _NUMBER.findall(text)) if isfinite(value)]


def _number(tags: Mapping[str, str], *names: str, otherwise: float = nan) -> float:
    return next((found[0] for name in names if (found := _numbers(tags.get(name, "")))), otherwise)
