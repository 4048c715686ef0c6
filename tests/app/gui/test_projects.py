"""Nothing needs saving, and nothing is lost."""

import gc
import json
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from toys import COLOURS, write_raster

from overflight.app.gui.home import unnamed_projects
from overflight.engine.maps.manifest import read_manifest
from overflight.engine.maps.prediction import Prediction
from overflight.engine.maps.project import Project


def test_an_unnamed_project_comes_back_whole_with_its_undo_history(mapped, new_window, stripes):
    mapped.with_file(mapped.commands.load_truth, "truth.tif")
    mapped.keys("b3")
    mapped.drag((100, 100))
    mapped.drag((100, 200))
    mapped.commands.undo.trigger()
    mapped.window.layers.opacity.setValue(30)
    mapped.canvas.zoom(2)
    view = mapped.workspace.entry.view
    mapped.window.close()

    again = new_window()
    assert again.window.welcome.recent.count() == 1
    again.open(stripes)
    assert (again.class_at((100, 100)), again.class_at((100, 200))) == ("blue", "red")
    assert again.workspace.entry.view == view and again.workspace.layer("prediction").opacity == 0.3
    assert again.table()["red"][0] == "80.0"
    again.commands.redo.trigger()
    assert again.class_at((100, 200)) == "blue"
    again.commands.undo.trigger()
    again.commands.undo.trigger()
    assert again.class_at((100, 100)) == "red"


def test_another_image_under_the_same_name_does_not_get_the_old_map(mapped, stripes):
    mapped.commands.close.trigger()
    mapped.open(write_raster(stripes, COLOURS[np.ones((400, 600), int)]))
    assert mapped.class_at((100, 100)) is None


def test_a_project_without_work_is_not_kept(gui, stripes):
    gui.open(stripes)
    gui.commands.close.trigger()
    assert not list(unnamed_projects().iterdir())


def test_naming_moving_and_relinking(mapped, stripes):
    mapped.keys("b3")
    mapped.drag((100, 100))
    mapped.with_file(mapped.commands.save_as, "Ñandú ø.overflight")
    assert "Ñandú ø" in mapped.window.windowTitle() and not list(unnamed_projects().iterdir())
    mapped.commands.close.trigger()
    Path("moved").mkdir()
    for name in (stripes, "Ñandú ø.overflight"):
        shutil.move(name, "moved")
    mapped.open("moved/Ñandú ø.overflight")
    assert mapped.class_at((100, 100)) == "blue" and not mapped.problems

    mapped.commands.close.trigger()
    Path("moved", stripes).rename("elsewhere.tif")
    mapped.open("moved/Ñandú ø.overflight")
    assert "no longer at" in mapped.window.notice.label.text()
    mapped.with_file(mapped.commands.relink, write_raster("wrong.tif", COLOURS[np.zeros((9, 9), int)]))
    assert "9×9" in mapped.answer()
    mapped.with_file(mapped.commands.relink, "elsewhere.tif")
    assert (mapped.class_at((100, 100)), mapped.class_at((300, 100))) == ("blue", "green")


def test_a_second_window_and_a_newer_format_are_refused(mapped, new_window):
    folder, second = mapped.workspace.project.folder, new_window()
    second.open(folder)
    assert "another window" in second.answer()
    mapped.window.close()
    manifest = folder / "project.json"
    manifest.write_text(json.dumps({**json.loads(manifest.read_text()), "format_version": 2}))
    second.open(folder)
    assert "newer Overflight" in second.answer()


def test_a_folder_of_photos(gui, toy):
    for number in range(3):
        write_raster(f"photos/{number}.png", COLOURS[np.full((90, 120), number)], crs=None, driver="PNG")
    gui.open("photos", model=toy)
    strip = gui.window.filmstrip
    gui.keys("d")
    gui.commands.next.trigger()
    gui.keys("b")
    gui.drag((20, 20))
    assert "1.png" in gui.window.windowTitle() and strip.currentRow() == 1
    for row, status in enumerate(("done", "in progress", "untouched")):
        assert status in strip.item(row).toolTip()
    gui.commands.segment_all.trigger()
    gui.settle()
    strip.setCurrentRow(2)
    assert gui.class_at((60, 60)) == "blue" and not gui.workspace.project.manifest.images[0].map
    gui.commands.undo.trigger()
    assert strip.currentRow() == 1 and gui.class_at((20, 20)) == "green"


def test_many_images_are_segmented_without_holding_their_maps_open(gui, toy):
    for number in range(30):
        write_raster(f"tiles/{number}.tif", COLOURS[np.full((40, 40), number % 3)] * (number != 7))
    gui.open("tiles", model=toy)
    gui.commands.segment_all.trigger()
    gui.settle()
    assert "7.tif has only no-data" in gui.answer()
    project = gui.workspace.project
    assert [at for at, entry in enumerate(read_manifest(project.folder / "project.json").images) if not entry.map] == [
        7
    ]
    assert sum(type(each) is Prediction and each.path.parent.parent == project.folder for each in gc.get_objects()) < 9
    gui.window.filmstrip.setCurrentRow(29)
    assert gui.class_at((20, 20)) == "blue" and "in progress" in gui.window.filmstrip.item(29).toolTip()


PAINTER = """
import itertools, os, sys
from pathlib import Path
from PySide6.QtWidgets import QApplication
from driver import Driver
from overflight.app.gui.window import MainWindow

def paint():
    application = QApplication([])
    window = MainWindow()
    window.show()
    gui = Driver(window)
    gui.open(sys.argv[1])
    gui.commands.tools["Brush"].trigger()
    print(os.getpid(), flush=True)
    for number in itertools.count():
        gui.drag((20 + number % 500, 50), (20 + number % 500, 90))
        print("stroke", flush=True)

# Forking after the imports makes each life cheap.
for _ in sys.stdin:
    if not os.fork():
        paint()
    os.wait()
    print("dead", flush=True)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_twenty_kills_while_painting_lose_no_finished_stroke(stripes, monkeypatch):
    import os
    import signal

    Project.create(Path("p.overflight"), [stripes]).close()
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2] / "support"))
    moments, saved = random.Random(0), 0
    command = [sys.executable, "-c", PAINTER, "p.overflight"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as painter:
        for _ in range(20):
            print(file=painter.stdin, flush=True)
            process = int(painter.stdout.readline())
            time.sleep(moments.uniform(0.02, 0.15))
            os.kill(process, signal.SIGKILL)
            finished = saved + len(list(iter(painter.stdout.readline, "dead\n")))
            with Project(Path("p.overflight"), writing=True) as project:
                saved = len(project.journal.corrections.painting(project.manifest.images[0].id).paints)
            assert finished <= saved <= finished + 1
    assert saved > 20


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files through POSIX")
def test_a_full_disk_is_reported_and_the_earlier_work_stays_whole(mapped, new_window, stripes):
    import resource

    mapped.keys("b3")
    mapped.drag((100, 100))
    mapped.settle()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (300, limits[1]))
    try:
        mapped.drag((100, 200))
        mapped.workspace.save()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "Could not save" in str(mapped.problems[0]) and mapped.class_at((100, 200)) == "red"
    mapped.drag((100, 300))
    mapped.window.close()
    again = new_window()
    again.open(stripes)
    assert [again.class_at((100, row)) for row in (100, 200, 300)] == ["blue", "red", "blue"]
