"""The window when it is closed or killed amid its jobs, and when its disk or its files fail it."""

import errno
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path
from unittest.mock import Mock

import pytest
import shapely
from driver import spin
from fields import PARENT, YELLOW, FieldSelector, centres, fields
from flights import VirtualFlight, numbered, write_video
from pyproj import Transformer
from PySide6.QtWidgets import QDialog, QFileDialog, QMessageBox
from stalling import write_for_ever
from toys import COLOURS, UTM, north_up, patchwork, pixel_box, write_polygons

from overflight.app.gui.flows import selecting
from overflight.engine.analysis.settings import AreaSettings
from overflight.engine.imagery import overview
from overflight.engine.maps.project import Project

CANCEL = QMessageBox.StandardButton.Cancel


def drafts():
    return [path for folder in (".", os.environ["OVERFLIGHT_HOME"]) for path in Path(folder).rglob(".overflight-*")]


def confirm(gui, action):
    action.trigger()
    gui.dialog().ok.click()


def report(gui):
    gui.window.analysis.analyses.run("areas", AreaSettings())
    gui.until(lambda: gui.window.analysis.analyses.results)
    gui.window.analysis.report.click()
    gui.dialog().ok.click()


def fuse(gui):
    gui.window.timeline.place.trigger()
    gui.until(gui.dialog().ok.isEnabled)
    gui.dialog().ok.click()


ON_AN_IMAGE = {
    "segment": lambda gui: (gui.window.controls.resolution.setValue(50), gui.commands.segment.trigger()),
    "export": lambda gui: confirm(gui, gui.commands.export),
    "data set": lambda gui: gui.commands.data_set.trigger(),
    "scoring": lambda gui: gui.commands.load_truth.trigger(),
    "learn": lambda gui: gui.commands.learning.apply.trigger(),
    "live": lambda gui: gui.commands.learning.live.trigger(),
    "fine-tune": lambda gui: confirm(gui, gui.commands.learning.fine_tune),
    "review": lambda gui: gui.commands.learning.next_doubt.trigger(),
    "smart select": lambda gui: (gui.keys("w"), gui.until(multiprocessing.active_children)),
    "analysis": lambda gui: gui.window.analysis.analyses.run("areas", AreaSettings()),
    "report": report,
    "overview": lambda gui: gui.workspace.show_image(0),
}
ON_A_VIDEO = {
    "play": lambda gui: gui.window.timeline.play.trigger(),
    "scan": lambda gui: gui.window.timeline.scan.trigger(),
    "overlay video": lambda gui: gui.window.timeline.export_video.trigger(),
    "masks": lambda gui: gui.window.timeline.export_masks.trigger(),
    "fuse": fuse,
}


@pytest.mark.parametrize("job", [*ON_AN_IMAGE, *ON_A_VIDEO])
def test_closing_amid_a_job_leaves_no_thread_process_or_draft_and_keeps_the_strokes(gui, job, monkeypatch):
    classes = fields("fields.tif", 256)
    if job in ON_A_VIDEO:
        start = Transformer.from_crs(UTM, 4326, always_xy=True).transform(500_020, 4_999_960)
        flight = VirtualFlight(start, height_m=20, size=(128, 64))
        flight.record("clip.mp4", COLOURS[patchwork(256, 256)], north_up(), UTM, 8)
    gui.open("clip.mp4" if job in ON_A_VIDEO else "fields.tif", model=PARENT)
    gui.segment()
    if job == "fuse":
        recording = gui.window.timeline.recording
        recording.place(type(recording.flight.placement)(None, None, 70))
    gui.workspace.paint("polygon", shapely.Point(centres(classes, YELLOW)[0]).buffer(20))
    gui.settle()
    folder, image = gui.workspace.project.folder, gui.workspace.entry.id
    truth = write_polygons("truth.gpkg", [pixel_box(0, 0, 99, 99)], label=["red"]).absolute()
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(truth), ""))
    output = Path("new.pdf" if job == "report" else "new").absolute()
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(output), ""))
    monkeypatch.setattr("overflight.app.gui.dialogs.files.last_folder", Path.cwd)
    monkeypatch.setattr(selecting, "Selector", FieldSelector)
    monkeypatch.setattr(selecting, "downloaded_weights", Path)
    monkeypatch.setattr(overview, "_LEAST_PIXELS", 0)

    (ON_AN_IMAGE | ON_A_VIDEO)[job](gui)
    if job == "scoring":
        gui.dialog().ok.click()
    assert not gui.workspace.jobs.idle
    if not gui.window.close():
        box = gui.dialog(QMessageBox)
        assert "has not finished" in box.text()
        box.button(QMessageBox.StandardButton.Ok).click()
    spin(20)
    assert not [each for each in (gui.window, *gui.window.findChildren(QDialog)) if each.isVisible()]
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("overflight")]
    assert not (multiprocessing.active_children() or drafts() or gui.problems)
    with Project(folder, writing=True) as project:
        assert len(project.journal.corrections.painting(image).paints) == 1


@pytest.mark.parametrize("ending", ["cancelled", "crashed"])
def test_a_child_that_never_reports_is_stopped_and_tidied_up_after(mapped, ending):
    mapped.window.analysis.analyses.write(write_for_ever, (), Path("new/deep/a.csv").absolute())
    mapped.until(lambda: list(Path().glob("new/deep/.*/*/a.csv")))
    if ending == "crashed":
        multiprocessing.active_children()[0].kill()
    else:
        for leave in (mapped.commands.close.trigger, lambda: mapped.window.opening.open([Path("truth.tif")])):
            leave()
            box = mapped.dialog(QMessageBox)
            assert "Writing a.csv has not finished" in box.text()
            box.button(CANCEL).click()
        assert mapped.workspace.entry.name == "stripes.tif" and drafts()
        mapped.window.status.cancel.click()
    mapped.settle()
    assert ending == "cancelled" or "ended early" in mapped.answer()
    assert not (Path("new").exists() or multiprocessing.active_children())


WINDOW = """
import sys
from pathlib import Path
from stalling import write_for_ever
from overflight.app.cli.main import main
from overflight.app.gui.flows.opening import Opening
from overflight.app.gui.window import MainWindow

def open_and_write(opening, paths, open=Opening.open):
    open(opening, paths)
    opening._window.analysis.analyses.write(write_for_ever, (), Path("a.csv"))

Opening.open = open_and_write
main(sys.argv[1:])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_a_killed_window_leaves_no_child_and_no_draft(stripes, monkeypatch, name):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2] / "support"))
    Path("a.csv").write_text("earlier")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", WINDOW, stripes], **pipes) as window:
        assert window.stdout.readline() == "stalled\n"
        window.send_signal(getattr(signal, name))
        # The children share these pipes, so this returns only once they have ended too.
        _, errors = window.communicate(timeout=120)
    assert "Traceback" not in errors and window.returncode == (0 if name == "SIGTERM" else -signal.SIGKILL)
    assert Path("a.csv").read_text() == "earlier" and not drafts()


def test_a_failing_autosave_interrupts_once_and_closing_asks(mapped, monkeypatch):
    manifest = mapped.workspace.project.folder / "project.json"
    mapped.workspace.save()
    before = manifest.read_bytes()

    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as disk:
        disk.setattr(os, "fsync", fail)
        mapped.commands.done.trigger()
        assert "the disk is full" in mapped.answer()
        mapped.workspace.save()
        assert len(mapped.problems) == 1 and "still not saved" in mapped.window.notice.label.text()
        assert not mapped.window.close() and "the disk is full" in mapped.answer(CANCEL)
    assert manifest.read_bytes() == before and not drafts()
    assert mapped.window.close()
    with Project(manifest.parent) as project:
        assert project.manifest.images[0].done


def test_saving_elsewhere_rescues_what_autosave_could_not_save(mapped):
    mapped.workspace.project.save = Mock(side_effect=OSError(errno.ENOSPC, "No space left on device"))
    mapped.commands.done.trigger()
    mapped.answer()
    mapped.with_file(mapped.commands.save_as, "rescued.overflight")
    assert mapped.workspace.project.folder.name == "rescued.overflight" and mapped.workspace.entry.done


@pytest.mark.skipif(sys.platform == "win32", reason="Windows moves no folder whose files are open")
def test_a_project_that_is_moved_away_while_open_says_so_and_goes_on_once_it_is_back(mapped):
    folder, spot = mapped.workspace.project.folder, shapely.Point(500, 100).buffer(9)
    mapped.workspace.save()
    shutil.move(folder, "away")
    assert not mapped.workspace.paint("polygon", spot) and "is gone" in mapped.answer()
    mapped.workspace.save()
    assert "is gone" in mapped.answer() and not folder.exists()
    shutil.move("away", folder)
    assert mapped.workspace.paint("polygon", spot) and mapped.class_at((500, 100)) == "red"


@pytest.mark.parametrize("name", ["stripes.tif", "truth.tif"])
def test_an_export_never_replaces_the_image_or_its_truth(mapped, name):
    mapped.with_file(mapped.commands.load_truth, "truth.tif")
    before = Path(name).read_bytes()
    mapped.export(name)
    assert "would replace the input" in mapped.answer() and Path(name).read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="Windows deletes no file that is open")
@pytest.mark.parametrize("fault", ["deleted", "overwritten"])
def test_an_image_that_fails_under_the_window_gets_a_sentence_and_comes_back(gui, stripes, toy, fault):
    gui.open(stripes, model=toy)
    shutil.copy(stripes, "spare.tif")
    stripes.unlink() if fault == "deleted" else stripes.write_text("gone")
    gui.segment()
    assert "stripes.tif" in gui.answer()
    shutil.copy("spare.tif", stripes)
    gui.segment()
    assert gui.class_at((500, 100)) == "blue"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows moves no file that is open")
def test_a_video_that_vanishes_keeps_the_player_on_its_frame(gui, toy):
    gui.open(write_video("clip.mp4", map(numbered, range(3))), model=toy)
    timeline = gui.window.timeline
    shutil.move("clip.mp4", "away.mp4")
    timeline.forward.trigger()
    assert "clip.mp4 is not there" in gui.window.notice.label.text() and timeline.player.index == 0
    shutil.move("away.mp4", "clip.mp4")
    timeline.forward.trigger()
    gui.settle()
    assert gui.workspace.entry.name == "clip_000001"
