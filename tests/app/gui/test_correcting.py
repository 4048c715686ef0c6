"""The tools, classes, undo, and corrections on their way in and out."""

import json
from pathlib import Path

import numpy as np
import pytest
import rasterio
from PySide6.QtGui import QColor
from toys import COLOURS, colour_model, north_up, read_band, read_polygons, write_raster

from overflight.training.datasets import open_folder


def add_class(gui, name):
    gui.commands.add_class.trigger()
    gui.dialog().name.setText(name)
    gui.dialog().set_colour(QColor("#ffff00"))
    gui.dialog().ok.click()


def test_brush_eraser_undo_and_redo(mapped):
    mapped.keys("b3]]")
    assert mapped.workspace.brush_px > 24
    mapped.drag((50, 100), (150, 100))
    assert [mapped.class_at(point) for point in ((100, 100), (100, 160))] == ["blue", "red"]
    assert mapped.colour_at((100, 100)) != mapped.colour_at((100, 160))
    mapped.keys("e")
    mapped.drag((100, 100))
    assert [mapped.class_at(point) for point in ((100, 100), (55, 100))] == ["red", "blue"]
    assert mapped.colour_at((100, 100)) == mapped.colour_at((100, 160))
    mapped.commands.undo.trigger()
    assert mapped.class_at((100, 100)) == "blue"
    mapped.commands.redo.trigger()
    assert mapped.class_at((100, 100)) == "red"


def test_a_polygons_vertex_can_be_moved_later(mapped):
    mapped.keys("g2")
    mapped.outline((20, 20), (120, 20), (20, 120))
    assert [mapped.class_at(point) for point in ((40, 40), (40, 200))] == ["green", "red"]
    mapped.keys("v")
    mapped.drag((20, 120), (20, 380))
    assert mapped.class_at((40, 200)) == "green"
    mapped.commands.undo.trigger()
    assert mapped.class_at((40, 200)) == "red"


def test_fill_only_over_and_everything_else(mapped):
    mapped.keys("b3")
    over = mapped.window.options.over
    over.setCurrentText("green")
    over.activated.emit(over.currentIndex())
    mapped.drag((150, 50), (250, 50))
    assert [mapped.class_at((column, 50)) for column in (199, 200)] == ["red", "blue"]
    mapped.keys("f2")
    mapped.drag((100, 300))
    mapped.settle()
    assert [mapped.class_at(point) for point in ((0, 0), (199, 399), (210, 50))] == ["green", "green", "blue"]
    mapped.keys("1")
    mapped.commands.rest.trigger()
    mapped.answer()
    assert [mapped.class_at(point) for point in ((0, 0), (210, 50), (300, 300), (599, 0))] == [
        "green",
        "blue",
        "red",
        "red",
    ]


def test_classes_are_added_renamed_merged_and_outlive_another_model(mapped):
    add_class(mapped, "=1+1")
    mapped.keys("b")
    mapped.drag((100, 100))
    mapped.keys("2")
    mapped.drag((100, 200))
    mapped.commands.change_class.trigger()
    mapped.dialog().name.setText("lawn")
    mapped.dialog().ok.click()
    mapped.with_file(mapped.commands.load_truth, "truth.tif")
    assert mapped.table()["lawn"][0] == "75.0"
    mapped.keys("3")
    mapped.commands.merge.trigger()
    mapped.dialog().into.setCurrentText("lawn")
    mapped.dialog().ok.click()
    assert mapped.class_at((500, 100)) == "lawn" and mapped.workspace.sheet.classes.legend.names == [
        "red",
        "lawn",
        "=1+1",
    ]
    mapped.commands.undo.trigger()
    assert mapped.class_at((500, 100)) == "blue"

    mapped.workspace.choose_model(str(colour_model("other.onnx", names=["Green", "sand", "sky"]).absolute()))
    mapped.segment()
    assert [mapped.class_at(point) for point in ((100, 100), (100, 200), (100, 300), (300, 300))] == [
        "=1+1",
        "lawn",
        "lawn",
        "sand",
    ]


def test_a_name_that_is_taken_is_refused(mapped):
    add_class(mapped, " RED ")
    assert "already" in mapped.answer() and len(mapped.workspace.sheet.classes.legend) == 3


def test_a_legend_is_saved_and_used_in_another_project(mapped):
    add_class(mapped, "Ñandú 洪水")
    mapped.with_file(mapped.commands.save_legend, "mine.json")
    mapped.open(write_raster("other.tif", COLOURS[np.zeros((50, 50), int)]))
    mapped.with_file(mapped.commands.load_legend, "mine.json")
    legend = mapped.workspace.sheet.classes.legend
    assert legend[legend.position("Ñandú 洪水")].colour == "#ffff00"


def test_corrections_keep_their_detail_and_are_flagged_in_every_export(gui, cli):
    """The model works five times coarser than the image, and the dab is far under the minimum area."""
    gui.open(
        write_raster("fine.tif", COLOURS[np.zeros((500, 500), int)], transform=north_up(0.04)),
        model=colour_model("m.onnx", resolution=20).absolute(),
    )
    gui.segment()
    gui.canvas.zoom(8)
    gui.keys("g3")
    gui.outline((251, 251), (254, 251), (254, 253), (251, 253))
    gui.export("out.gpkg")
    result = read_polygons("out.gpkg")
    assert dict(zip(result["class"], result["edited"], strict=True)) == {"red": False, "blue": True}
    assert result["area_m2"][result["edited"]] == pytest.approx([6 * 0.04**2], rel=0.01)
    assert (
        np.isnan(result["confidence"][result["edited"]]).all() and (result["confidence"][~result["edited"]] > 0.9).all()
    )

    assert cli("export", gui.workspace.project.folder, "-o", "out.tif").status == 0
    assert (read_band("out.tif") == 2).sum() == (read_band("out.edited.tif") == 1).sum() == 6
    assert cli("export", "out.tif", "-o", "again.shp").status == 0
    assert sorted(read_polygons("again.shp")["edited"]) == [False, True]
    assert "made by hand" in cli("evaluate", gui.workspace.project.folder, "out.tif").out


@pytest.mark.parametrize("name", ["labels.tif", "labels.gpkg", "set"])
def test_corrections_on_a_blank_map_go_out_and_come_back(gui, stripes, name):
    gui.open(stripes)
    gui.keys("b8")
    gui.drag((50, 100), (300, 140))
    gui.keys("6")
    gui.drag((200, 50), (200, 300))
    whole = gui.workspace.sheet.imagery.grid.box

    def painted():
        sheet = gui.workspace.sheet
        return np.array([*sheet.classes.legend.names, *[""] * 255])[sheet.corrected(whole, 1)]

    before = painted()
    if name == "set":
        gui.with_file(gui.commands.data_set, name)
        assert open_folder(Path(name)).legend.names == ["building", "water"]
    else:
        gui.export(name, lambda dialog: dialog.content.setCurrentIndex(1))
    gui.commands.undo.trigger()
    gui.commands.undo.trigger()
    assert gui.class_at((200, 200)) is None
    gui.with_file(gui.commands.import_data_set if name == "set" else gui.commands.import_corrections, name)
    if name.endswith("gpkg"):
        gui.dialog().ok.click()
        gui.settle()
    assert np.array_equal(painted(), before) and not gui.problems


def test_paint_that_strays_over_no_data_is_not_exported(gui):
    scene = COLOURS[np.zeros((200, 200), int)]
    scene[:, 100:] = 0
    gui.open(write_raster("half.tif", scene, nodata=0))
    gui.keys("b")
    gui.drag((50, 100), (150, 100))
    gui.export("out.tif")
    with rasterio.open("out.tif") as file:
        assert np.flatnonzero(file.read(1)[100] != 255).max() == 99


def test_too_many_classes_are_refused_before_they_are_saved(mapped):
    Path("many.json").write_text(json.dumps([f"class {number}" for number in range(254)]))
    mapped.with_file(mapped.commands.load_legend, "many.json")
    assert "limit" in mapped.answer() and mapped.workspace.project.journal.empty
