"""The files that Overflight itself writes in a project. Through a link, it would write somewhere else."""

import os
from collections.abc import Iterator
from pathlib import Path

from ..errors import OverflightError
from ..storage.sqlite_files import JOURNAL_ENDING, check_journal_of

_FILES = ("project.json", "corrections.sqlite", "lock")
_FOLDERS = ("maps", "models", "analysis", "fused", "shares")
_MOST_DEPTH = 8


def check_members(project: Path) -> None:
    """``project`` is resolved. What else the user keeps in it, such as a link to their imagery, is left alone."""
    for entry in _listed(project):
        name = entry.name.casefold()
        if name in _FOLDERS or name.partition("-")[0] in _FILES:
            _check(entry, project, 0)


def _check(entry: os.DirEntry[str], project: Path, depth: int) -> None:
    path = Path(entry)
    if entry.is_file(follow_symlinks=False):
        if entry.name.casefold().endswith(JOURNAL_ENDING):
            check_journal_of(Path(entry.path[: -len(JOURNAL_ENDING)]))
    # Resolving shows up Windows' junctions.
    elif entry.is_dir(follow_symlinks=False) and path.resolve() == path:
        for inner in _listed(path) if depth < _MOST_DEPTH else ():
            _check(inner, project, depth + 1)
    else:
        raise OverflightError(
            f"{path.relative_to(project.parent)} is a link or a device, which a project cannot hold there; "
            "put the file or folder itself in its place."
        )


def _listed(folder: Path) -> Iterator[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            yield from entries
    except (FileNotFoundError, NotADirectoryError):
        return
