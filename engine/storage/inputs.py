"""Files that users bring: whether one is there, which it is, how large it may be, and its text."""

import hashlib
import os
from pathlib import Path

from ..errors import OverflightError
from .servers import note_server
from .stored import check_size


def require_file(path: Path) -> None:
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises for a name that is too long
        raise OverflightError(f"{path} does not exist.")
    if path.is_dir():
        raise OverflightError(f"{path} is a folder, not a file.")
    if not path.is_file():
        raise OverflightError(f"{path} is a device or a pipe, not a file.")
    note_server(path.absolute())


def file_stamp(path: Path) -> str:
    """Tells a file from another that has taken its place, and stays the same when it is copied or moved."""
    with path.open("rb") as file:
        size = file.seek(0, 2)
        digest = hashlib.sha256()
        for part in range(1, 9):
            file.seek(size * part // 9)
            digest.update(file.read(4096))
    return f"{size}-{digest.hexdigest()[:12]}"


def require_size(path: Path, most_mb: int, kind: str) -> None:
    require_file(path)
    check_size(path.name, path.stat().st_size, most_mb * 2**20, kind)


def read_text(path: Path, most_mb: int, kind: str) -> str:
    require_size(path, most_mb, kind)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeError as error:
        raise OverflightError(
            f"{path.name} is not UTF-8 text; save it again as UTF-8, which a spreadsheet calls “CSV UTF-8”."
        ) from error
