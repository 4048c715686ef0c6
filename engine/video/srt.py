"""DJI's subtitles, in the dialects of its drones from the Phantom 3 on."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice, pairwise
from math import cos, hypot, nan, radians
from pathlib import Path

from ..errors import OverflightError
from ..storage.inputs import require_size
from .telemetry import Fix, Telemetry

_MOST_MB = 256
# Seven hours at 60 frames a second.
_MOST_CUES = 1_500_000
_MOST_CUE_CHARACTERS = 4096
# No drone is this fast. The slack is for positions that are rounded to four decimals.
_MOST_SPEED_M_S, _SLACK_M = 100, 50

_NUMBER = r"([-+]?\d{1,9}(?:\.\d{1,20})?)"
_CLOCK = re.compile(r"(\d{1,3}):(\d\d):(\d\d)[,.](\d{1,3}) *-->")
_DATE = re.compile(r"(\d{4})[-.](\d\d?)[-.](\d\d?) +(\d\d?):(\d\d):(\d\d)(?:[.,](\d{3}))?")
# Every number must be followed by something, or it may be the stump of a longer one in a file that was cut off.
_NAMED = re.compile(rf"\b([a-z_]{{1,16}}) ?: ?{_NUMBER}(?=[\]\s,m])")
_GPS = re.compile(rf"gps ?\( ?{_NUMBER}, ?{_NUMBER}(?:, ?[-+\d.]+(m)?)? ?\)")
_HEIGHT = re.compile(rf"\bh {_NUMBER}m")
_GIMBAL = re.compile(rf"g\.pry ?\({_NUMBER}[^,]?, ?{_NUMBER}[^,]?, ?{_NUMBER}[^,]?\)")
_CUE_START = re.compile(r"^\ufeff?\d{1,9}[ \t]*\n|^(?=\d{1,3}:\d\d:\d\d[,.]\d{1,3} *-->)", re.MULTILINE)


def read_srt(path: Path) -> Telemetry:
    require_size(path, _MOST_MB, "telemetry")
    # A recording that ended with the battery ends in junk, which must not cost the cues before it.
    text = path.read_text(encoding="utf-8-sig", errors="replace").replace("\xa0", " ")
    return parse_cues(path.name, _cues(path.name, text))


def parse_cues(name: str, cues: Iterable[tuple[float, str]]) -> Telemetry:
    """From each cue's start in seconds and its text."""
    found = [_fix(seconds, text[:_MOST_CUE_CHARACTERS].lower()) for seconds, text in _continued(cues)]
    fixes = _without_leaps(sorted((fix for fix in found if fix.on_earth and fix.time_s >= 0), key=lambda f: f.time_s))
    if not found:
        raise OverflightError(f"{name} holds no subtitles in UTF-8, and so no telemetry.")
    if not fixes:
        raise OverflightError(
            f"No cue of {name} has a position; the drone had no GPS fix, or does not record one in its subtitles."
        )
    return Telemetry(name, fixes, len(found) - len(fixes))


def _continued(cues: Iterable[tuple[float, str]]) -> Iterator[tuple[float, str]]:
    """A long recording is split into files whose clocks each start afresh, and users join those files."""
    offset = latest = interval = 0.0
    for seconds, text in cues:
        if seconds <= 1 and seconds + 1 < latest:
            offset, latest = offset + latest + interval - seconds, seconds
        elif seconds > latest:
            interval, latest = seconds - latest, seconds
        yield offset + seconds, text


def _cues(name: str, text: str) -> Iterator[tuple[float, str]]:
    """A file without cue times counts from its first date."""
    starts = [found.start() for found in islice(_CUE_START.finditer(text), 2 * _MOST_CUES + 1)]
    # A cue's number and its clock each count as a start.
    if len(starts) > 2 * _MOST_CUES:
        raise OverflightError(f"{name} has over {_MOST_CUES:,} cues, the limit for telemetry.")
    timed, first = bool(_CLOCK.search(text)), None
    for start, end in pairwise([0, *starts, len(text)]):
        cue = text[start:end]
        if clock := _CLOCK.search(cue):
            hours, minutes, seconds, fraction = clock.groups()
            yield 3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{fraction}"), cue
        elif not timed and (date := _date(cue)):
            first = first or date
            yield (date - first).total_seconds(), cue
        elif _DATE.search(cue) or _GPS.search(cue.lower()):
            yield nan, cue


def _date(text: str) -> datetime | None:
    if match := _DATE.search(text):
        year, month, day, hour, minute, second, milliseconds = (int(part or 0) for part in match.groups())
        with suppress(ValueError):
            return datetime(year, month, day, hour, minute, second, 1000 * milliseconds)
    return None


def _fix(seconds: float, text: str) -> Fix:
    # An embedded cue ends without a line break, and is never cut off.
    named = dict(_NAMED.findall(text if "-->" in text else f"{text}\n"))

    def number(*names: str) -> float:
        return next((float(named[name]) for name in names if name in named), nan)

    longitude, latitude = number("longitude", "longtitude"), number("latitude")
    if gps := _GPS.search(text):
        # The third number is the count of satellites. The Matrice has metres there instead, and latitude first.
        longitude, latitude = map(float, gps.group(2, 1) if gps[3] else gps.group(1, 2))
    height, gimbal = _HEIGHT.search(text), _GIMBAL.search(text)
    pitch, roll, heading = map(float, gimbal.groups()) if gimbal else map(number, ("gb_pitch", "gb_roll", "gb_yaw"))
    # Older drones write whole tenths of a millimetre.
    focal_mm = number("focal_len") / (1 if "." in named.get("focal_len", "") or number("focal_len") < 100 else 10)
    # Nothing says whether the focal length includes a digital zoom, so then it is not known.
    zoomed = float(named.get("dzoom_ratio", 1)) not in (0, 1, 10_000)
    date = _date(text)
    return Fix(
        seconds,
        longitude,
        latitude,
        height_m=float(height[1]) if height else number("rel_alt", "barometer", "hb"),
        altitude_m=number("abs_alt", "altitude"),
        heading=heading,
        pitch=pitch,
        roll=roll,
        focal_mm=focal_mm if focal_mm > 0 and not zoomed else nan,
        recorded=date.isoformat(" ", "milliseconds") if date else "",
    )


def _without_leaps(fixes: list[Fix]) -> list[Fix]:
    """Leaves out a fix that neither of the two nearest in time could have been reached from."""

    def near(one: Fix, other: Fix) -> bool:
        east = ((one.longitude - other.longitude + 180) % 360 - 180) * cos(radians(one.latitude))
        metres = 111_000 * hypot(east, one.latitude - other.latitude)
        return metres <= _SLACK_M + _MOST_SPEED_M_S * abs(one.time_s - other.time_s)

    if len(fixes) < 3:
        return fixes
    starts = (min(max(at - 1, 0), len(fixes) - 3) for at in range(len(fixes)))
    return [
        fix
        for fix, start in zip(fixes, starts, strict=True)
        if any(near(fix, other) for other in fixes[start : start + 3] if other is not fix)
    ]
