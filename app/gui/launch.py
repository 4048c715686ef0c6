"""Starts the window, or says in one line why it cannot start. Qt aborts the process instead, so look first."""

import ctypes
import os
import sys
from importlib import resources
from importlib.util import find_spec
from pathlib import Path

from ...engine.errors import OverflightError

_PLUGINS = "plugins" if sys.platform == "win32" else "Qt/plugins"
_ALWAYS = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libfontconfig.so.1": "libfontconfig1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libxkbcommon.so.0": "libxkbcommon0",
}
_ON_X11 = {
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
}


def why_no_window() -> str | None:
    if find_spec("PySide6") is None:
        return "The window needs Qt; install it with: pip install PySide6-Essentials"
    if sys.platform != "linux":
        return None
    chosen = os.environ.get("QT_QPA_PLATFORM") or ("wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb")
    needed = _ALWAYS | (_ON_X11 if chosen == "xcb" else {})
    if missing := [package for library, package in needed.items() if not _loads(library)]:
        return f"The window needs system libraries; on Debian or Ubuntu: sudo apt install {' '.join(missing)}"
    if chosen == "xcb" and not os.environ.get("DISPLAY"):
        return "The window needs a display, and there is none; overflight --help lists what works without one."
    return None


def launch(files: list[Path]) -> int:
    if problem := why_no_window():
        raise OverflightError(problem)
    # QGIS's shell points these at the plugins of its own Qt. And Qt alone misses ours if their path holds a comma.
    os.environ.pop("QT_QPA_PLATFORM_PLUGIN_PATH", None)
    os.environ["QT_PLUGIN_PATH"] = str(resources.files("PySide6") / _PLUGINS)
    if sys.platform == "win32":
        # The taskbar would otherwise show the window as Python.
        ctypes.windll.shell32.SetCurrentProcessExplicitAppUserModelID("Overflight")
    from .application import run

    return run(files)


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
