"""Drives the real window and measures how it responds. Linux only.

xvfb-run -s "-screen 0 2800x1400x24" python tests/benchmarks/window.py DATA WORK_FOLDER
"""

import os
import resource
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise
from math import cos, sin
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

sys.path.append(str(Path(__file__).parents[1] / "support"))


def started(files):
    from driver import Driver

    from overflight.app.gui.application import start

    application, window = start(files)
    sys.excepthook = sys.__excepthook__
    window.resize(1366, 768)
    return application, Driver(window)


def pictured(gui):
    gui.until(lambda: gui.canvas.viewport and gui.canvas.settled)


def frame_times(application, gui, pattern):
    """Of one mouse move and the repaint that it causes, at 60 moves a second."""
    from driver import LEFT, spin
    from PySide6.QtCore import QPoint
    from PySide6.QtTest import QTest

    times = []
    for stroke in range(12):
        for move in range(32):
            start, position = time.perf_counter(), QPoint(*map(round, pattern(stroke, move)))
            if move == 0:
                QTest.mousePress(gui.canvas, LEFT, pos=position)
            QTest.mouseMove(gui.canvas, position)
            if move == 31:
                QTest.mouseRelease(gui.canvas, LEFT, pos=position)
            application.processEvents()
            times.append(1000 * (time.perf_counter() - start))
            spin(max(1, round(16 - times[-1])))
    return sorted(times)[int(0.95 * len(times))]


def longest_stall(action):
    from PySide6.QtCore import Qt, QTimer

    ticks, timer = [time.perf_counter()], QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start()
    action()
    timer.stop()
    return 1000 * max(later - earlier for earlier, later in pairwise(ticks)), ticks[-1] - ticks[0]


def measure(work):
    mosaic, giant = work / "8192.tif", work / "32768.tif"
    application, gui = started([])
    gui.settle()
    start = time.perf_counter()
    gui.window.opening.open([giant])
    pictured(gui)
    print(f"| First whole picture of 1.07 gigapixels with overviews | {time.perf_counter() - start:.2f} s |")
    gui.canvas.zoom_to_pixels()
    pan = lambda stroke, move: (600 - 16 * move, 450 - 8 * move)  # noqa: E731
    print(f"| 95% of frames while panning it | {frame_times(application, gui, pan):.1f} ms |")

    gui.open(mosaic)
    print("| Longest stall during Segment of 8192² | {:.0f} ms, in {:.1f} s |".format(*longest_stall(gui.segment)))
    gui.canvas.zoom_to_pixels()
    print(f"| 95% of frames while panning with the overlay | {frame_times(application, gui, pan):.1f} ms |")
    gui.commands.tools["Brush"].trigger()
    brush = lambda stroke, move: (120 + 40 * stroke + 90 * cos(move / 5), 300 + 150 * sin(move / 5))  # noqa: E731
    print(f"| 95% of frames while painting | {frame_times(application, gui, brush):.1f} ms |")
    gui.settle()
    (work / "window.gpkg").unlink(missing_ok=True)
    stall = longest_stall(lambda: gui.export(work / "window.gpkg"))
    print("| Longest stall during its Export to polygons | {:.0f} ms, in {:.1f} s |".format(*stall))
    assert not gui.problems and (work / "window.gpkg").exists(), gui.problems
    gui.commands.close.trigger()
    print(f"| Peak memory of the window | {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.2f} GB |")
    start = time.perf_counter()
    gui.window.opening.open([mosaic])
    pictured(gui)
    print(f"| Reopening that project, with its map and corrections | {time.perf_counter() - start:.2f} s |")
    gui.close()


def measure_learning(work):
    """With a map of 1920×1080 screen pixels."""
    from driver import spin
    from PySide6.QtCore import QPointF, QSize

    from overflight.engine.downloads import SAM, downloaded_weights

    _, gui = started([work / "8192.tif"])
    gui.settle()
    gui.window.resize(gui.window.size() + QSize(1920, 1080) - gui.canvas.size())
    gui.segment()

    def seconds(action, done):
        start = time.perf_counter()
        action()
        gui.until(done)
        return time.perf_counter() - start

    def stroke(number):
        before, view = gui.window.stack.preview, gui.canvas.viewport
        x, y = view.to_image(QPointF(300 + 130 * number, 200 + 70 * number))
        gui.workspace.choose_class(number % 8)
        took = seconds(
            lambda: gui.drag((x, y), (x + 30, y + 10)),
            lambda: gui.window.stack.preview is not before and gui.canvas.settled,
        )
        gui.settle()
        return took

    gui.commands.tools["Brush"].trigger()
    gui.canvas.zoom_to_pixels()
    gui.commands.learning.live.trigger()
    gui.settle()
    for title, zoom in (("at the image's pixels", 1), ("zoomed out twice", 0.5)):
        gui.canvas.zoom(zoom)
        spin(300)
        gui.settle()
        first, *others = map(stroke, range(10))
        print(f"| Live, from stroke to redrawn view {title}: first, median | {first:.2f} s, {median(others):.2f} s |")

    def apply():
        gui.commands.learning.apply.trigger()
        gui.settle()
        # These strokes are nonsense, so the version may not have been adopted.
        gui.window.learn.history.use.click()
        gui.settle()

    stall = longest_stall(apply)
    print("| Longest stall during Apply to 8192² | {:.0f} ms, in {:.1f} s |".format(*stall))
    if downloaded_weights(SAM):
        gui.commands.learning.live.trigger()
        gui.commands.tools["Smart select"].trigger()
        spin(100)
        gui.settle()
        selecting, view = gui.window.selecting, gui.canvas.viewport
        clicks = [
            seconds(partial(gui.drag, view.to_image(QPointF(900 + 9 * n, 500))), lambda: selecting.idle)
            for n in range(7)
        ]
        print(f"| Smart select, a further click | {1000 * median(clicks):.0f} ms |")
    assert not gui.problems, gui.problems
    gui.close()


def main(data, work):
    from measuring import JPEG, write_mosaic

    work.mkdir(parents=True, exist_ok=True)
    small, _ = write_mosaic(data, work / "1024.tif", 1024), write_mosaic(data, work / "8192.tif", 8192)
    # In another process, because a child's peak memory starts at its parent's.
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write_mosaic, data, work / "32768.tif", 32768, overviews=True, **JPEG).result()
    with TemporaryDirectory() as home:
        os.environ["OVERFLIGHT_HOME"] = home
        launched = time.time()
        shown = float(
            subprocess.run([sys.executable, __file__, "--start", small], capture_output=True, check=True).stdout
        )
        print(
            f"| Measure | Result |\n|---|---|\n| From launch to an image on screen | {shown - launched:.2f} s |",
            flush=True,
        )
        subprocess.run([sys.executable, __file__, "--measure", work], check=True)
    with TemporaryDirectory() as os.environ["OVERFLIGHT_HOME"]:
        subprocess.run([sys.executable, __file__, "--learning", work], check=True)


if __name__ == "__main__":
    if sys.argv[1] == "--start":
        _, first = started([Path(sys.argv[2])])
        pictured(first)
        print(time.time())
        first.close()
    elif sys.argv[1] == "--measure":
        measure(Path(sys.argv[2]))
    elif sys.argv[1] == "--learning":
        measure_learning(Path(sys.argv[2]))
    else:
        main(*map(Path, sys.argv[1:3]))
