"""Open, segment, score, export."""

from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox
from toys import COLOURS, NAMES, patchwork, pixel_box, read_band, read_polygons, write_polygons, write_raster

import overflight
from overflight.app.gui.flows import segmenting
from overflight.engine.box import Box
from overflight.engine.maps.prediction import Prediction

LEFT = Qt.MouseButton.LeftButton


def test_the_whole_job_with_the_bundled_model(gui, village):
    image, truth = village
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(image)])
    gui.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, dropped, LEFT, Qt.KeyboardModifier.NoModifier))
    assert image.name in gui.window.windowTitle()
    river = (1235, 400)
    bare = gui.colour_at(river)
    gui.segment()
    assert gui.colour_at(river)[2] > bare[2] + 40 and "CPU" in gui.window.status.runtime.text()

    gui.with_file(gui.commands.load_truth, truth)
    overflight.segment(image, "cli.tif")
    expected = overflight.evaluate("cli.tif", truth)
    assert gui.table()["mIoU"] == [f"{100 * expected.miou:.1f}"]
    assert gui.table()["building"] == [f"{100 * expected.classes['building'].iou:.1f}"]

    gui.export("out.gpkg")
    overflight.export("cli.tif", "cli.gpkg")
    assert np.array_equal(read_polygons("out.gpkg")["area_m2"], read_polygons("cli.gpkg")["area_m2"])
    assert "out.gpkg" in gui.window.notice.label.text() and not gui.problems


def test_the_sample_comes_with_its_truth_and_is_called_synthetic(gui):
    gui.window.welcome.sample.click()
    gui.settle()
    assert "synthetic" in gui.window.notice.label.text() and gui.workspace.entry.truth


def test_the_view_comes_first_and_a_cancelled_run_goes_on_where_it_stopped(gui, toy, monkeypatch):
    truth, saved, put = patchwork(1500, 1500), [], Prediction.put

    def record(self, box, *planes, **whole):
        put(self, box, *planes, **whole)
        saved.append(box)
        if len(saved) == 5:
            gui.workspace.jobs.shown[-1].post(gui.window.status.cancel.click)
            while not gui.workspace.jobs.shown[-1].cancelled:
                pass

    monkeypatch.setattr(Prediction, "put", record)
    gui.open(write_raster("in.tif", COLOURS[truth]), model=toy)
    gui.canvas.zoom(12, QPointF(gui.on_screen((1300, 1300))))
    gui.segment()
    assert len(saved) == 5 and not (saved[0] & gui.canvas.viewport.box).empty
    assert gui.class_at((5, 1490)) is None and "kept" in gui.window.notice.label.text()
    gui.segment()
    assert len(saved) == len(set(saved))
    assert np.array_equal(gui.workspace.sheet.predicted(Box(0, 0, 1500, 1500), 1), truth)


def test_segmenting_only_a_drawn_area_or_the_view(gui, stripes, toy):
    gui.open(stripes, model=toy)
    gui.keys("a")
    gui.outline((20, 20), (150, 20), (20, 150))
    gui.commands.segment_area.trigger()
    gui.settle()
    assert (gui.class_at((40, 40)), gui.class_at((140, 140))) == ("red", None)
    gui.canvas.zoom(20, QPointF(gui.on_screen((560, 360))))
    gui.commands.segment_view.trigger()
    gui.settle()
    assert [gui.class_at(point) for point in ((40, 40), (140, 140), (560, 360))] == ["red", None, "blue"]


def test_a_long_run_and_unsuitable_imagery_are_asked_about_first(gui, toy, monkeypatch):
    monkeypatch.setattr(segmenting, "_LONG_S", 0)
    gui.open(write_raster("grey.tif", COLOURS[patchwork(1500, 1500)][..., 0]), model=toy)
    gui.segment()
    text = gui.answer(QMessageBox.StandardButton.Cancel)
    assert "will take about" in text and "no colour" in text and gui.class_at((5, 5)) is None
    gui.segment()
    gui.answer()
    assert gui.class_at((5, 5)) is not None


def test_a_file_that_is_no_image_gets_a_sentence_and_leaves_the_project_open(mapped):
    Path("notes.tif").write_text("no image")
    mapped.open("notes.tif")
    assert "notes.tif is not a raster" in mapped.answer() and mapped.class_at((5, 5)) == "red"


def test_scores_follow_the_brush_and_a_cell_lights_its_errors(mapped):
    mapped.with_file(mapped.commands.load_truth, "truth.tif")
    assert mapped.table()["red"] == ["80.0"]
    matrix, wrong, right = mapped.window.accuracy.matrix, (225, 300), (350, 300)
    before = mapped.colour_at(right)
    QTest.mouseClick(matrix, LEFT, pos=matrix.cell_rect(0, 1).center().toPoint())
    assert mapped.colour_at(wrong)[0] > 200 and mapped.colour_at(right) == before
    mapped.keys("g1")
    mapped.outline((190, -4), (250, -4), (250, 200), (190, 200))
    mapped.settle()
    model, corrected = map(float, mapped.table()["red"])
    assert model == 80 and corrected == pytest.approx(90, abs=0.4)


def test_legends_that_differ_are_matched_in_a_dialog(mapped):
    mapped.with_file(
        mapped.commands.load_truth, write_raster("t.tif", read_band("truth.tif"), names=["<b>roof", *NAMES[1:]])
    )
    dialog = mapped.dialog()
    assert not dialog.ok.isEnabled()
    dialog.choices["<b>roof"].setCurrentText("red")
    dialog.ok.click()
    mapped.settle()
    assert mapped.table()["red"] == ["80.0"]


def test_polygons_of_one_class_inside_a_labelled_area(mapped):
    mapped.with_file(mapped.commands.load_truth, write_polygons("greens.gpkg", [pixel_box(250, 0, 400, 400)]))
    dialog = mapped.dialog()
    assert dialog.meaning.currentText() == "All of it is green"
    dialog.area.line.setText(str(write_polygons("area.gpkg", [pixel_box(240, 0, 600, 400)]).absolute()))
    dialog.ok.click()
    mapped.settle()
    assert mapped.table()["green"] == [f"{100 * 150 / 160:.1f}"]


def test_export_options_and_the_question_before_replacing(mapped):
    def only_green(dialog):
        for row in (0, 2):
            dialog.classes.item(row).setCheckState(Qt.CheckState.Unchecked)
        mapped.until(lambda: "1 polygon," in dialog.preview.caption.text())

    Path("out.fgb").write_text("earlier")
    mapped.export("out.fgb", only_green)
    assert Path("out.fgb").read_text() == "earlier" and "Replace" in mapped.answer()
    assert list(read_polygons("out.fgb")["class"]) == ["green"]


def test_closing_during_an_export_asks_first_and_leaves_no_draft(mapped):
    mapped.commands.export.trigger()
    mapped.dialog().path.line.setText(str(Path("out/map.gpkg").absolute()))
    mapped.dialog().ok.click()
    mapped.window.close()
    assert mapped.window.isVisible() and "Exporting" in mapped.answer()
    assert not mapped.window.isVisible() and not list(Path("out").glob(".*"))


def test_the_large_model_asks_before_it_downloads(gui, stripes, monkeypatch):
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", Mock(side_effect=ConnectionError))
    gui.open(stripes, model="land-cover-large")
    gui.segment()
    assert "huggingface.co?" in gui.answer() and "check the connection" in gui.answer()
