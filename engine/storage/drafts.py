"""The hidden folders that outputs are written in: their life, the move into place, and what a killed run leaves."""

import os
import secrets
import shutil
import socket
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from threading import Lock
from typing import ClassVar

from .locks import take_lock

# Locks do not reach across a synchronised folder, so each machine clears only its own drafts.
_PREFIX = f".overflight-{zlib.crc32(socket.gethostname().encode()):08x}"
_LOCK, _NEW, _EARLIER = "lock", "new", "earlier"
_NAMES_PER_SKIP = 50
_skips: dict[Path, int] = {}
_changing_folders = Lock()


@dataclass(frozen=True)
class DraftFolder:
    """``missing`` are the folders above it that are made for its sake, the innermost first."""

    root: Path
    missing: tuple[Path, ...] = ()
    announce: ClassVar[Callable[["DraftFolder"], object]] = staticmethod(lambda folder: None)
    """Hears of each before it is made. A child process passes that on, so that its parent can tidy up after it."""

    @property
    def new(self) -> Path:
        return self.root / _NEW

    def earlier(self, name: str) -> Path:
        """Where the files of the output ``name`` wait while their successors move in."""
        return self.root / _EARLIER / name

    def remove(self) -> None:
        """An output that was moved aside and got no successor goes back first. If it cannot, it stays in here."""
        with suppress(OSError):
            for aside in self.root.glob(f"{_EARLIER}/*"):
                if not os.path.lexists(self.root.with_name(aside.name)):
                    for file in sorted(aside.iterdir(), key=lambda file: file.name == aside.name):
                        file.replace(self.root.with_name(file.name))
            shutil.rmtree(self.root, ignore_errors=True)
            with _changing_folders:
                for folder in self.missing:
                    folder.rmdir()


def is_draft(path: Path) -> bool:
    return path.parent.name == _NEW and path.parent.parent.name.startswith(_PREFIX)


def missing_folders(path: Path) -> tuple[Path, ...]:
    return tuple(takewhile(lambda folder: not folder.exists(), path.parents))


@contextmanager
def draft_folder(parent: Path) -> Iterator[DraftFolder]:
    """It is locked while its run lives, which is how a later run tells it from the dead ones that it clears away."""
    _clear_dead(parent)
    root = parent / (_PREFIX + secrets.token_hex(4))
    folder = DraftFolder(root, missing_folders(root))
    DraftFolder.announce(folder)
    with ExitStack() as stack:
        stack.callback(folder.remove)
        with _changing_folders:
            # Not one of tempfile's folders: on Windows, what is moved out of those stays readable by its owner alone.
            root.mkdir(parents=True)
        # Some network drives have no locks. There, no run can take one, so none clears anything.
        with suppress(sqlite3.Error):
            if lock := take_lock(root / _LOCK):
                stack.callback(lock.close)
        folder.new.mkdir()
        yield folder


def move_all(moves: Sequence[tuple[Path, Path]]) -> None:
    """Each file to its new place, or, after an error or Ctrl-C, every one back where it was."""
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
    except BaseException:
        for source, target in reversed(begun):
            if not os.path.lexists(source):
                with suppress(OSError):
                    target.replace(source)
        raise


def _clear_dead(parent: Path) -> None:
    """A crowded folder is not listed anew for each of a run's thousands of outputs."""
    if skips := _skips.pop(parent, 0):
        _skips[parent] = skips - 1
        return
    with suppress(OSError):
        names = os.listdir(parent)  # noqa: PTH208 - making a path of each would take most of the time
        if len(names) > _NAMES_PER_SKIP:
            _skips[parent] = len(names) // _NAMES_PER_SKIP
        for name in names:
            if name.startswith(_PREFIX) and _is_dead(folder := DraftFolder(parent / name)):
                folder.remove()


def _is_dead(folder: DraftFolder) -> bool:
    """One without ``new`` has yet to take its lock. One with links is not ours."""
    root = folder.root
    with suppress(OSError, sqlite3.Error):
        linked = any(path.is_symlink() for path in (root, *root.glob("*"), *root.glob(f"{_EARLIER}/*")))
        if not linked and folder.new.is_dir() and (lock := take_lock(root / _LOCK)):
            lock.close()
            return True
    return False
