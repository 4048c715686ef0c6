"""Learn, Live, the history, the review, training and Smart select, in the real window."""

import multiprocessing
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
from driver import LEFT
from fields import PARENT, YELLOW, FieldSelector, centres, fields, recall
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest
from toys import NAMES, read_band, write_raster

from overflight.app.gui.flows import selecting
from overflight.engine.downloads import SAM, downloaded_weights
from overflight.engine.models.card import Verdict
from overflight.engine.models.catalogue import open_model
from overflight.training.learning.learner import Learner


@pytest.fixture
def classes(gui):
    truth = fields("fields.tif", 768)
    gui.open("fields.tif", model=PARENT)
    gui.segment()
    return truth


def add_class(gui, name):
    gui.commands.add_class.trigger()
    dialog = gui.dialog()
    dialog.name.setText(name)
    dialog.set_colour(QColor("#ffff00"))
    dialog.ok.click()


def paint(gui, places):
    gui.commands.tools["Brush"].trigger()
    for column, row in places:
        gui.drag((column - 5, row), (column + 5, row))
    gui.settle()


def versions(gui):
    listed = gui.window.learn.history.list
    return [listed.topLevelItem(row).text(0) for row in range(listed.topLevelItemCount())]


def test_live_follows_each_stroke_and_apply_makes_the_map(gui, classes):
    *painted, far = centres(classes, YELLOW)[::3]
    before = gui.colour_at(far)
    gui.commands.learning.live.trigger()
    add_class(gui, "solar panel")
    paint(gui, painted[:3])
    assert gui.commands.learning.live.isChecked() and gui.colour_at(far) != before
    assert gui.class_at(far) != "solar panel" and "preview" in gui.window.learn.state.text()
    for _ in range(3):
        gui.commands.undo.trigger()
    assert gui.colour_at(far) == before

    paint(gui, painted)
    previewed = gui.colour_at(far)
    gui.commands.learning.apply.trigger()
    assert gui.colour_at(far) == previewed and gui.class_at(far) == "solar panel" and not gui.window.stack.preview
    assert versions(gui) == ["colours", "Learn 1"] and gui.window.controls.model.currentText() == "Learn 1"
    assert "0.0 to" in gui.window.notice.label.text() and not gui.problems


def test_the_history_rolls_back_names_exports_and_moves_with_the_project(gui, classes):
    *painted, far = centres(classes, YELLOW)[::3]
    add_class(gui, "solar")
    for places in (painted[:2], painted[2:]):
        paint(gui, places)
        gui.commands.learning.apply.trigger()
        gui.settle()
    panel = gui.window.learn.history
    panel.list.currentItem().setText(0, "<b>July")
    gui.settle()
    panel.list.topLevelItem(1).setSelected(True)
    assert {panel.table.headerItem().text(column) for column in (1, 2)} == {"Learn 1", "<b>July"}
    panel.list.setCurrentItem(panel.list.topLevelItem(2))
    gui.with_file(SimpleNamespace(trigger=panel.export.click), "july")
    card = open_model("july.ofmodel").card
    assert (card.name, card.lineage.parent, card.legend.names) == ("<b>July", "colours", [*NAMES, "solar"])

    for name in ("PV", "panel"):
        gui.workspace.record("renaming", [gui.workspace.sheet.classes.changed(3, name, "#ffff00")])
    gui.with_file(gui.commands.save_as, "site.overflight")
    assert versions(gui) == ["colours", "Learn 1", "<b>July"] and gui.class_at(far) == "panel"
    assert gui.workspace.model.path.parent == Path("site.overflight/models").resolve()
    panel.list.setCurrentItem(panel.list.topLevelItem(0))
    panel.use.click()
    gui.settle()
    assert gui.class_at(far) in NAMES and gui.workspace.model.path == PARENT and not gui.problems


def test_a_version_that_is_worse_is_kept_but_not_used(gui, classes, monkeypatch):
    monkeypatch.setattr(Learner, "judge", lambda *_: Verdict({}, 0.1, 0.6, 0.5, "held-out labels"))
    paint(gui, centres(classes, YELLOW)[:2])
    gui.commands.learning.apply.trigger()
    gui.settle()
    assert "worse" in gui.window.notice.label.text() and versions(gui) == ["colours", "Learn 1"]
    assert gui.workspace.model.path == PARENT


def test_corrections_on_other_images_count_and_merged_classes_stay_merged(gui):
    first, second = fields("a.tif"), fields("b.tif", seed=3)
    gui.open("a.tif", "b.tif", model=PARENT)
    add_class(gui, "solar")
    paint(gui, centres(first, YELLOW)[::3])
    gui.workspace.record("merging", gui.workspace.sheet.classes.merged(2, 1))
    gui.commands.next.trigger()
    gui.keys("l")
    gui.settle()
    assert gui.workspace.model.card.legend.names == ["red", "green", "solar"]
    assert [gui.class_at(centres(second, value)[1]) for value in range(4)] == ["red", "green", "green", "solar"]


def test_a_plain_onnx_model_says_that_it_cannot_learn(mapped):
    paint(mapped, [(100, 100)])
    mapped.keys("l")
    mapped.settle()
    assert "cannot learn" in mapped.window.notice.label.text()


def test_the_review_goes_to_unfamiliar_ground_and_a_key_makes_it_a_label(gui, classes):
    places = []
    for key in "nnyc":
        gui.keys(key)
        gui.settle()
        places.append(gui.window.reviewing.place)
        assert gui.canvas.viewport.box & places[-1].box == places[-1].box
    points = [place.shape.representative_point() for place in places]
    assert classes[int(points[0].y), int(points[0].x)] == YELLOW
    assert min(one.distance(other) for at, one in enumerate(points) for other in points[:at]) > 100
    accepted, reassigned = gui.workspace.sheet.painting.paints
    assert (accepted.origin, accepted.class_id, accepted.shape) == ("accepted", places[1].class_id, places[1].shape)
    assert (reassigned.origin, reassigned.class_id) == ("painted", "red")


def train(gui, action, minutes):
    action.trigger()
    dialog = gui.dialog()
    dialog.minutes.setValue(minutes)
    dialog.ok.click()


def test_the_window_outlives_its_trainer_and_stop_keeps_what_was_learnt(gui, classes):
    *painted, far = centres(classes, YELLOW)[::3]
    add_class(gui, "solar")
    paint(gui, painted)
    train(gui, gui.commands.learning.fine_tune, 30)
    gui.until(multiprocessing.active_children)
    multiprocessing.active_children()[0].kill()
    gui.until(lambda: gui.problems)
    assert "ended early" in gui.answer() and not list(gui.workspace.project.folder.glob("models/*"))

    train(gui, gui.commands.learning.fine_tune, 30)
    gui.until(gui.window.learn.stop.isEnabled)
    assert gui.window.learn.curves.isVisible()
    gui.drag(tuple(painted[0]))
    gui.window.learn.stop.click()
    gui.settle()
    assert gui.window.controls.model.currentText().startswith("Fine-tune") and gui.class_at(far) == "solar"


@pytest.fixture
def random_imagenet_weights(monkeypatch, tmp_path):
    """A hub cache for the child process, so that nothing is downloaded."""
    from safetensors.torch import save_file

    from overflight.engine.networks import resnet

    folder = tmp_path / "hub" / f"models--{resnet.REPOSITORY.replace('/', '--')}"
    for part in ("refs", "snapshots/0"):
        (folder / part).mkdir(parents=True)
    (folder / "refs" / "main").write_text("0")
    save_file(resnet.ResNet18().state_dict(), folder / "snapshots" / "0" / "model.safetensors")
    monkeypatch.setenv("HF_HUB_CACHE", str(folder.parent))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def test_a_new_model_from_a_folder_of_blank_photos_segments_a_second_folder(gui, cli, random_imagenet_weights):
    photos = [fields(f"monday/{number}.png", 256, number, crs=None, driver="PNG") for number in range(3)]
    gui.open("monday")
    for name in ("=crop", "weeds"):
        add_class(gui, name)
    for truth in photos:
        for position, values in ((8, [YELLOW]), (9, [0, 1, 2])):
            gui.workspace.choose_class(position)
            for column, row in (place for value in values for place in centres(truth, value)):
                gui.workspace.paint("polygon", shapely.Point(column, row).buffer(28))
        gui.commands.next.trigger()
    train(gui, gui.commands.learning.new_model, 30)
    gui.until(lambda: len(gui.window.training.news) > 40 or gui.problems)
    gui.window.learn.stop.click()
    gui.settle()
    assert gui.workspace.model.card.legend.names == ["=crop", "weeds"]
    truth = fields("tuesday/a.png", 256, 9, crs=None, driver="PNG")
    assert cli("segment", "tuesday", "-o", "maps", "--model", gui.workspace.model.path).status == 0
    assert all(recall(read_band("maps/a.tif"), truth != YELLOW, value) > 0.7 for value in (0, 1))


def shift_click(gui, point):
    QTest.mouseClick(gui.canvas, LEFT, Qt.KeyboardModifier.ShiftModifier, gui.on_screen(point))


def test_smart_select_adds_subtracts_and_assigns(gui, classes, monkeypatch):
    monkeypatch.setattr(selecting, "Selector", FieldSelector)
    monkeypatch.setattr(selecting, "downloaded_weights", Path)
    add_class(gui, "roof")
    gui.keys("w")
    for point in ((32, 32), (96, 32), (160, 32)):
        gui.drag(point)
    shift_click(gui, (96, 40))
    QTest.keyClick(gui.canvas, Qt.Key.Key_Return)
    gui.settle()
    assert [gui.class_at((column, 60)) == "roof" for column in (4, 96, 188, 200)] == [True, False, True, False]
    gui.drag((300, 300), (400, 350))
    gui.outline()
    gui.settle()
    assert gui.class_at((350, 325)) == "roof" and len(gui.workspace.sheet.painting.paints) == 2


def test_offline_smart_select_says_what_is_missing_and_the_brush_works(gui, classes, monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    gui.keys("w")
    assert "Download it once" in gui.answer()
    assert SAM in gui.answer()
    paint(gui, [(100, 100)])
    assert gui.workspace.sheet.painting.paints


@pytest.mark.skipif(not (os.environ.get("OVERFLIGHT_DATA") and downloaded_weights(SAM)), reason="SAM is not downloaded")
def test_sam_outlines_a_field(gui):
    picture = np.full((400, 600, 3), (60, 110, 50), np.uint8)
    picture[100:220, 200:380] = (200, 90, 70)
    gui.open(write_raster("roof.tif", picture))
    gui.keys("w")
    gui.drag((300, 150))
    gui.settle()
    shape, roof = gui.window.selecting.shape, shapely.box(200, 100, 380, 220)
    assert shape.intersection(roof).area / shape.union(roof).area > 0.93
