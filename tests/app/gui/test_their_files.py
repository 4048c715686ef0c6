"""Awkward files in the window."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from large import LARGE, write_large
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel
from toys import COLOURS, colour_model, pixel_box, write_polygons, write_raster

RED, GREEN, BLUE = map(tuple, COLOURS.tolist())


@pytest.mark.parametrize("form", LARGE)
def test_a_raster_of_an_awkward_size_opens(gui, form):
    gui.open(write_large(form))
    corner = LARGE[form]["width"] - 128, LARGE[form]["height"] - 128
    assert not gui.problems and gui.colour_at(corner) == GREEN


def write_photo(orientation):
    """Stored, its thirds are red, green and blue from the left."""
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(COLOURS[np.repeat([np.arange(600) // 200], 400, 0)]).save("a.jpg", exif=exif, quality=100)


def test_a_photo_is_upright_and_work_on_it_stays_in_place_when_its_tag_changes(gui, toy):
    write_photo(6)
    gui.open("a.jpg", model=toy)
    assert gui.colour_at((200, 50)) == pytest.approx(RED, abs=2) and gui.colour_at((200, 550)) == pytest.approx(
        BLUE, abs=2
    )
    gui.segment()
    gui.with_file(gui.commands.save_as, "a.overflight")
    gui.window.opening.close()
    write_photo(3)
    gui.open("a.overflight")
    assert not gui.problems and gui.class_at((200, 550)) == "blue"
    assert gui.workspace.sheet.imagery.grid.box.shape == (600, 400)


@pytest.mark.parametrize("orientation", [3, 6])
def test_work_from_before_exif_tags_were_read_stays_on_the_stored_pixels(gui, orientation):
    write_photo(orientation)
    Path("old.overflight").mkdir()
    entry = {"path": str(Path("a.jpg").absolute()), "id": "a", "size": [600, 400]}
    Path("old.overflight/project.json").write_text(json.dumps({"format_version": 1, "images": [entry]}))
    gui.open("old.overflight")
    assert not gui.problems and gui.colour_at((50, 50)) == pytest.approx(RED, abs=2)
    assert gui.colour_at((550, 50)) == pytest.approx(BLUE, abs=2)


def test_a_zipped_shapefile_is_loaded_as_truth(mapped):
    Path("parcels").mkdir()
    write_polygons("parcels/a.shp", [pixel_box(0, 0, 250, 400), pixel_box(250, 0, 400, 400)], CLASS=["RED", "Green"])
    with zipfile.ZipFile("parcels.zip", "w") as archive:
        for part in Path("parcels").iterdir():
            archive.write(part)
    mapped.with_file(mapped.commands.load_truth, "parcels.zip")
    mapped.dialog().ok.click()
    mapped.settle()
    assert mapped.table()["red"][0] == "80.0"


def test_a_class_name_that_looks_like_markup_stays_text(gui):
    image = write_raster("Ñandú 洪水 ø/a b.tif", COLOURS[np.zeros((99, 99), int)])
    gui.open(image, model=colour_model("m.onnx", names=["<b>", "=1+1", "&amp;"]))
    gui.segment()
    gui.keys("b")
    gui.drag((10, 10), (50, 50))
    gui.settle()
    showing = [label for label in gui.window.findChildren(QLabel) if label.text().startswith("<b>")]
    assert showing and all(label.textFormat() == Qt.TextFormat.PlainText for label in showing)
