"""Windows network paths. Merely looking at one signs in to its server, so only servers that the user chose are used."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from .cache import cache_folder

Name = TypeVar("Name", str, Path)

_WITHHELD = "[not contacted] "
_LONG_PREFIX = r"(?://[?.]|/\?\?)/"
_noted: set[str] = set()


def server_of(name: str) -> str | None:
    """A device's path may lead anywhere, so all of it counts as the server's name."""
    name = name.replace("\\", "/").lower()
    if re.match(_LONG_PREFIX, name):
        if "/../" not in name and (plain := re.match(rf"{_LONG_PREFIX}(?:[a-z]:/|unc/([^/]+))", name)):
            return plain[1]
        return name
    found = re.match(r"//+([^/]+)", name)
    return found[1] if found else None


def note_server(chosen: Name) -> Name:
    """From now on, projects and VRTs may refer to the server that this file of the user's lies on."""
    if (server := server_of(str(chosen))) and server not in _noted:
        _noted.add(server)
        with suppress(OSError):
            _note(server).touch()
    return chosen


def unknown_server(name: str) -> str | None:
    server = server_of(released(name))
    return server if server and server not in _noted and not _note(server).exists() else None


def withheld(name: str) -> str:
    """A path that was read from a file. While its server is unknown, it is changed into one that leads nowhere."""
    name = released(name)
    return _WITHHELD + name[2:] if unknown_server(name) else name


def released(name: str) -> str:
    """As it was before it was withheld."""
    rest = name.removeprefix(_WITHHELD)
    return name if rest == name else ("\\\\" if "\\" in rest else "//") + rest


def _note(server: str) -> Path:
    return cache_folder("servers") / hashlib.sha256(ascii(server).encode()).hexdigest()[:24]
