"""Text that users bring: how large it may be, and how it is read."""

from pathlib import Path

from .errors import OverflightError
from .imagery.files import require_file
from .stored import check_size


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
