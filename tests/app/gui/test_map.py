"""Looking at the map: layers, peek, swipe, zoom, measuring and large files."""

import numpy as np
import pyproj
import pytest
import rasterio
import shapely
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from rasterio import Affine, warp
from toys import COLOURS, UTM, north_up, pixel_box, write_polygons, write_raster

RED, GREEN, BLUE = map(tuple, COLOURS.tolist())


def test_peek_swipe_opacity_outlines_and_hiding_a_class(mapped):
    left, right = (100, 200), (500, 200)
    assert mapped.colour_at(left) != RED
    QTest.keyPress(mapped.canvas, Qt.Key.Key_Q)
    assert mapped.colour_at(left) == RED
    QTest.keyRelease(mapped.canvas, Qt.Key.Key_Q)
    mapped.keys("s")
    assert mapped.colour_at(left) != RED and mapped.colour_at(right) == BLUE
    mapped.drag((300, 100), (50, 100))
    assert mapped.colour_at(left) == RED
    mapped.keys("s")
    mapped.window.layers.opacity.setValue(100)
    assert mapped.colour_at(left) == mapped.workspace.sheet.classes.legend[0].rgb
    mapped.window.classes.tree.topLevelItem(0).setCheckState(0, Qt.CheckState.Unchecked)
    assert mapped.colour_at(left) == RED and mapped.colour_at(right) != BLUE
    mapped.window.layers.outlines.click()
    assert mapped.colour_at(right) == BLUE


def test_zooming_keeps_the_point_under_the_pointer_and_dragging_pans(mapped):
    anchor = QPointF(mapped.on_screen((450, 100)))
    mapped.canvas.zoom(3, anchor)
    assert mapped.canvas.viewport.to_image(anchor) == pytest.approx((450, 100), abs=1)
    before = mapped.canvas.viewport.column
    QTest.mousePress(mapped.canvas, Qt.MouseButton.LeftButton, pos=anchor.toPoint())
    QTest.mouseMove(mapped.canvas, (anchor + QPointF(90, 0)).toPoint())
    QTest.mouseRelease(mapped.canvas, Qt.MouseButton.LeftButton)
    assert mapped.canvas.viewport.column == pytest.approx(before - 90 / mapped.canvas.viewport.scale)


def test_the_status_bar_areas_and_the_ruler_are_on_the_ground(mapped):
    mapped.window.status.show_point((300, 100))
    mapped.until(mapped.window.status.under_pointer.text)
    assert mapped.window.status.position.text().startswith("500075.00, 4999975.00")
    assert mapped.window.status.under_pointer.text() == "green, 99% confident"
    assert mapped.window.classes.tree.topLevelItem(0).text(2) == "0.50 ha"
    mapped.keys("m")
    assert mapped.canvas.tool.reading([(0, 0), (400, 0), (400, 200)], mapped.canvas.viewport) == "150.1 m  ·  0.25 ha"


def test_north_is_up_whatever_the_transform(gui):
    halves = np.repeat([[0], [2]], 100, 0).repeat(200, 1)
    gui.open(write_raster("south-up.tif", COLOURS[halves], transform=Affine(0.25, 0, 500_000, 0, 0.25, 5e6)))
    assert gui.on_screen((100, 150)).y() < gui.on_screen((100, 50)).y() and gui.colour_at((100, 150)) == BLUE


def test_references_in_another_crs_land_in_place(gui, stripes):
    gui.open(stripes)
    patch, transform = warp.reproject(
        np.full((3, 100, 100), 90, np.uint8),
        src_crs=UTM,
        src_transform=north_up() @ Affine.translation(50, 50),
        dst_crs="EPSG:4326",
        dst_nodata=0,
    )
    gui.with_file(
        gui.commands.reference,
        write_raster("second.tif", patch.transpose(1, 2, 0), crs="EPSG:4326", transform=transform, nodata=0),
    )
    assert [gui.colour_at(point) for point in ((55, 55), (145, 145), (155, 145))] == [(90, 90, 90), (90, 90, 90), RED]
    to_degrees = pyproj.Transformer.from_crs(UTM, "EPSG:4326", always_xy=True).transform
    line = shapely.transform(pixel_box(300, 100, 500, 300).exterior, to_degrees, interleaved=False)
    gui.with_file(gui.commands.reference, write_polygons("roads.gpkg", [shapely.LineString(line)], "EPSG:4326"))
    assert (
        max(gui.colour_at((column / 2, 200))[0] for column in range(997, 1004)) > 140
        and gui.colour_at((450, 200)) == BLUE
    )


def test_bands_and_stretch_can_be_changed(gui, stripes):
    gui.open(stripes)
    gui.commands.bands.trigger()
    dialog = gui.dialog()
    dialog.bands[0].setCurrentText("Band 3")
    dialog.bands[2].setCurrentText("Band 1")
    dialog.levels[1].setValue(200)
    dialog.ok.click()
    assert gui.colour_at((100, 200)) == (51, 51, 255)


def test_a_large_file_without_overviews_is_shown_and_nothing_is_written_beside_it(gui, tmp_path):
    profile = {"width": 9000, "height": 6000, "count": 3, "dtype": "uint8", "crs": UTM, "transform": north_up()}
    with rasterio.open("large.tif", "w", "GTiff", tiled=True, sparse_ok=True, nodata=0, **profile) as file:
        file.write(COLOURS[np.ones((1000, 1000), int)].transpose(2, 0, 1), window=((5000, 6000), (8000, 9000)))
    gui.open("large.tif")
    assert gui.colour_at((8500, 5500)) == GREEN and [path.name for path in tmp_path.iterdir()] == ["large.tif"]


def test_the_cheat_sheet_lists_each_key_once(gui):
    gui.commands.shortcuts.trigger()
    keys = [key.toString() for action in gui.window.findChildren(type(gui.commands.open)) for key in action.shortcuts()]
    assert len(keys) == len(set(keys)) > 20 and gui.dialog().windowTitle() == "Keyboard shortcuts"
