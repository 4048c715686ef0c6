"""Where derived files are kept. Everything there can be deleted and is made again when needed."""

import os
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from ..errors import OverflightError


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("OVERFLIGHT_CACHE") or user_cache_path("overflight", appauthor=False)) / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OverflightError(
            f"Could not make the cache {folder} ({error.strerror}); set OVERFLIGHT_CACHE to a folder of your own."
        ) from error
    return folder


def keep_newest(folder: Path, pattern: str, count: int) -> None:
    """Delete all but so many of the files. One that another process has open or has just removed is left to it."""
    with suppress(OSError):
        for old in sorted(folder.glob(pattern), key=lambda file: -file.stat().st_mtime)[count:]:
            old.unlink()
