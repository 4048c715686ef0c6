"""Fingerprints of an analysis's inputs, by which a result knows that it is stale."""

import hashlib
import zlib
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import shapely
from msgspec import Struct

from ..errors import OverflightError
from ..maps.opening import open_sheet
from ..maps.sheet import Sheet

EARLIER = "the earlier map"
_MISSING = "missing"


class Input(Struct, frozen=True):
    """A file, or with ``image`` the corrected map of a project. ``role`` names it in a sentence."""

    role: str
    path: str
    stamp: str
    image: str | None = None

    @classmethod
    def of_file(cls, role: str, path: Path) -> "Input":
        return cls(role, str(path.absolute()), stamp_of_file(path))


def changed(inputs: Sequence[Input], sheets: Mapping[tuple[str, str], Sheet] | None = None) -> list[str]:
    """The roles of the inputs that are no longer as they were. ``sheets`` are those open already, by path and image."""

    def stamp(each: Input) -> str:
        if each.image is None:
            return stamp_of_file(Path(each.path))
        if sheet := (sheets or {}).get((each.path, each.image)):
            return stamp_of_sheet(sheet)
        try:
            with open_sheet(Path(each.path), each.image) as sheet:
                return stamp_of_sheet(sheet)
        except OverflightError:
            return _MISSING

    return list(dict.fromkeys(each.role for each in inputs if stamp(each) != each.stamp))


def stamp_of_file(path: Path) -> str:
    """Of its content, with that of the files that are read along with it. Copying or touching it changes nothing."""
    if path.suffix.lower() == ".gdb" and path.is_dir():
        return digest([stamp_of_file(table) for table in sorted(path.glob("*.gdbtable"))])
    if not path.is_file():
        return _MISSING
    beside = [Path(f"{path}-wal")]
    if path.suffix.lower() == ".shp":
        beside += [path.with_suffix(ending) for ending in (".dbf", ".prj", ".DBF", ".PRJ")]
    found = ((file, file.stat()) for file in (path, *beside) if file.is_file())
    return digest([_checksum(file, status.st_size, status.st_mtime_ns) for file, status in found if status.st_size])


def stamp_of_sheet(sheet: Sheet) -> str:
    """Undoing an edit restores it."""
    return f"{stamp_of_pixels(sheet)}-{digest(sheet.classes.legend.names)}"


def stamp_of_pixels(sheet: Sheet) -> str:
    """Renaming or adding a class leaves it as it is."""
    paints, positions = sheet.painting.paints, sheet.classes.positions
    parts: list[object] = [[(each.id, positions.get(each.class_id or "")) for each in paints]]
    parts.append(zlib.crc32(shapely.get_coordinates([each.shape for each in paints])))
    if prediction := sheet.prediction:
        parts += [prediction.path.name, sheet.classes.from_model.tobytes()]
        for box in sorted(prediction.boxes):
            # A block that only a drawn area reached may gain more.
            rows, columns = (np.arange(*ends) for ends in box.ranges)
            parts += [box, prediction.has_whole(box) or zlib.crc32(prediction.sample(columns, rows, "classes").data)]
    return digest(parts)


def digest(parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


@lru_cache(256)
def _checksum(path: Path, size: int, modified_ns: int) -> tuple[int, int]:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(2**22):
            checksum = zlib.crc32(block, checksum)
    return size, checksum
