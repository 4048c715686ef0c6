"""Fails a test on Linux if Overflight moves, replaces or deletes a file that it has open, which Windows forbids.

It sees what Python does in the test's own process, and not what GDAL or a child process does.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path
from traceback import walk_stack

import pytest

_MAPS = Path("/proc/self/maps")
breaches = []


def _open_files():
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            if descriptor.is_file():
                yield os.readlink(descriptor)  # noqa: PTH115 - thousands of Paths would slow every save
    lines = os.fsdecode(_MAPS.read_bytes()).splitlines()
    yield from (line[line.index("/") :] for line in lines if "/" in line)


def _asked_by_overflight():
    """Other libraries have code of their own for Windows."""
    modules = (frame.f_globals.get("__name__", "").partition(".")[0] for frame, _ in walk_stack(sys._getframe(2)))
    return next((name for name in modules if name not in ("pathlib", "shutil", "tempfile")), None) == "overflight"


def _audit(event, arguments):
    if event not in ("os.rename", "os.remove", "shutil.rmtree") or not _asked_by_overflight():
        return
    if arguments[-1] not in (None, -1):  # A step of rmtree, relative to a folder's descriptor.
        return
    paths = [os.path.realpath(path) for path in arguments[: 2 if event == "os.rename" else 1]]
    inside = tuple(f"{path}/" for path in paths)
    breaches.extend(f"{event} while {file} is open" for file in set(_open_files()) if f"{file}/".startswith(inside))


def pytest_configure():
    if _MAPS.exists():
        sys.addaudithook(_audit)


@pytest.fixture(autouse=True)
def keeps_to_windows_rules():
    breaches.clear()
    yield
    assert not breaches
