"""Starting on a real X server, where a missing library aborts Qt; the offscreen platform would hide that."""

import os
import shutil
import subprocess
import sys

import pytest

SCRIPT = """
import sys
from PySide6.QtCore import QTimer
from overflight.app.cli.main import main
from overflight.app.gui.canvas.map_canvas import MapCanvas

paint = MapCanvas.paintEvent

def paint_then_quit(canvas, event):
    paint(canvas, event)
    if canvas.viewport and canvas.settled:
        print(canvas.window().windowTitle())
        QTimer.singleShot(0, canvas.window().close)

MapCanvas.paintEvent = paint_then_quit
main(sys.argv[1:])
"""


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs xvfb-run")
def test_the_command_opens_a_file_in_the_window(stripes):
    command = ["xvfb-run", "--auto-servernum", sys.executable, "-c", SCRIPT, stripes]
    result = subprocess.run(
        command, env=os.environ | {"QT_QPA_PLATFORM": "xcb"}, capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 0 and "stripes.tif" in result.stdout, result.stderr
