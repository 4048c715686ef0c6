"""The player, its timeline and the flight."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
import rasterio
from driver import LEFT, spin
from fields import PARENT, YELLOW, centres, fields
from flights import VirtualFlight, number_in, numbered, write_video
from PIL import Image
from pyproj import Transformer
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from toys import COLOURS, NAMES, UTM, colour_model, north_up, patchwork, read_band, read_polygons, write_raster

import overflight
from overflight.engine.maps.class_map import ClassMap
from overflight.engine.maps.project import Project


@pytest.fixture
def clip(gui, toy):
    """Green shows in frames 8 to 11 and 20 to 23, which are numbered; the others show 0."""
    frames = (numbered(n if n % 12 > 7 else 0) for n in range(30))
    gui.open(write_video("clip.mp4", frames, bf="3"), model=toy)
    return gui.window.timeline


def seek(gui, index):
    plot = gui.window.timeline.plot
    QTest.mouseClick(plot, LEFT, pos=QPoint(round((plot.x_of(index) + plot.x_of(index + 1)) / 2), 30))
    gui.settle()


def shown(gui):
    """The number in the current image, and in its map."""
    sheet = gui.workspace.sheet
    box = sheet.imagery.grid.box
    return number_in(sheet.imagery.read(box).values), number_in(sheet.predicted(box, 1))


def pixels(image):
    image = image.convertToFormat(image.Format.Format_RGBA8888)
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)


def test_scrubbing_and_stepping_land_on_the_frame_with_its_own_map(gui, clip):
    seek(gui, 21)
    assert shown(gui) == (21, 21) and "Frame 21" in clip.clock.text() and "0:00.700" in clip.clock.text()
    gui.keys("..,,,")
    gui.settle()
    assert shown(gui) == (20, 20) and gui.canvas.live is None
    assert [entry.name for entry in gui.workspace.project.manifest.images] == ["clip_000020"]
    folder = gui.workspace.project.folder
    gui.workspace.close()
    assert len(list(folder.glob("maps/*"))) == 1


def test_playing_pairs_each_frame_with_its_overlay_and_stops_on_a_frame(gui, clip):
    seen, green = {}, gui.workspace.model.card.legend[1].rgb

    def note():
        if (live := gui.canvas.live) and live.overlay and clip.player.playing:
            overlay = pixels(live.overlay)
            classes = np.where(overlay[..., 3] > 0, (overlay[..., :3] == green).all(2), 255)
            seen[clip.player.index] = (
                number_in(pixels(live.picture)),
                number_in(classes),
                gui.commands.export.isEnabled(),
            )

    clip.player.moved.connect(note)
    QTest.keyClick(gui.canvas, Qt.Key.Key_Space)
    assert clip.player.playing
    gui.settle()
    assert len(seen) > 2 and gui.workspace.entry.frame.index == 29 and gui.commands.export.isEnabled()
    for index, (picture, overlay, can_export) in seen.items():
        # A patch may lack its overlay, but is never green by another frame's number.
        assert picture == (index if index % 12 > 7 else 0) and not overlay & ~picture and not can_export


def test_the_brush_pauses_instead_of_painting_on_a_frame_that_has_gone(gui, clip):
    gui.keys("b")
    clip.play.trigger()
    gui.until(lambda: gui.canvas.live and not gui.canvas.live.standing_in)
    gui.drag((20, 50), (40, 50))
    assert not clip.player.playing and gui.workspace.project.journal.empty


def test_the_timeline_finds_a_class_and_keeps_its_plot(gui, clip, new_window):
    clip.wanted.setCurrentText("green")
    for expected in (8, 20):
        clip.find_next.trigger()
        gui.settle()
        assert shown(gui) == (expected, expected)
    clip.find_back.trigger()
    gui.settle()
    assert clip.player.index == 11
    plot = clip.plot.grab().toImage()
    assert plot.pixelColor(plot.width() // 2, 14).name() == gui.workspace.model.card.legend[2].colour
    gui.window.close()
    again = new_window()
    again.open("clip.mp4")
    assert again.window.timeline.player.index == 11 and not np.isnan(again.window.timeline.scanning.shares).any()


def test_corrected_frames_stay_in_time_order_and_follow_a_moved_project(gui, clip, toy):
    for index in (22, 9, 15):
        seek(gui, index)
        gui.keys("b1")
        gui.drag((20, 50), (40, 50))
    gui.commands.undo.trigger()
    seek(gui, 3)
    gui.commands.redo.trigger()
    gui.settle()
    assert clip.player.index == 15 and gui.class_at((30, 50)) == "red"
    gui.with_file(clip.export_masks, "masks")
    assert [read_band(f"masks/clip_{index:06d}.png")[50, 30] for index in (8, 9)] == [2, 0]
    gui.with_file(gui.commands.save_as, "site.overflight")
    gui.window.close()
    Path("moved").mkdir()
    for name in ("site.overflight", "clip.mp4"):
        shutil.move(name, "moved")
    with Project(Path("moved/site.overflight")) as project:
        entries = project.manifest.images
        assert [entry.frame.index for entry in entries] == [9, 15, 22]
        frames = [project.open_imagery(entry) for entry in entries]
        assert [number_in(frame.read(frame.grid.box).values) for frame in frames] == [9, 0, 22]
    overflight.export("moved/site.overflight", "frame.gpkg", image="clip_000022")
    assert read_polygons("frame.gpkg")["crs"] is None and read_polygons("frame.gpkg")["edited"].any()


def test_the_clip_follows_a_new_model(gui, clip):
    gui.segment()
    assert clip.scanning.shares[0].tolist() == pytest.approx([0.5, 0, 0.5], abs=0.02)
    gui.workspace.choose_model(str(colour_model("other.onnx", tile=128, names=["roof", "lawn", "pond"])))
    gui.settle()
    assert gui.class_at((30, 50)) == "pond" and np.isnan(clip.scanning.shares).all()
    seek(gui, 9)
    assert gui.class_at((4, 10)) == "lawn" and clip.wanted.itemText(0) == "roof"


def test_a_correction_on_one_frame_is_learnt_for_the_rest(gui):
    classes, timeline = fields("fields.tif"), gui.window.timeline
    with rasterio.open("fields.tif") as file:
        picture = file.read().transpose(1, 2, 0)
    gui.open(write_video("a.mp4", [picture[:, 32 * n : 32 * n + 256] for n in range(9)]), model=PARENT)
    gui.commands.add_class.trigger()
    gui.dialog().name.setText("solar panel")
    gui.dialog().ok.click()
    gui.keys("b")
    for column, row in centres(classes[:, :256], YELLOW):
        gui.drag((column - 5, row), (column + 5, row))
    gui.commands.learning.apply.trigger()
    gui.settle()
    seek(gui, 8)
    assert {gui.class_at(place) for place in centres(classes[:, 256:], YELLOW)} == {"solar panel"}
    sheet = gui.workspace.sheet
    mapped = np.mean(sheet.predicted(sheet.imagery.grid.box, 1) == sheet.classes.find("solar panel"))
    assert timeline.scanning.shares[8, -1] == pytest.approx(mapped, abs=0.02)


def test_a_range_is_exported_and_frames_are_scored(gui, clip):
    for index, key in ((8, "i"), (11, "o")):
        seek(gui, index)
        gui.keys(key)
    gui.with_file(clip.export_shares, "shares")
    with Path("shares.csv").open(encoding="utf-8-sig") as file:
        assert [row["frame"] for row in csv.DictReader(file)] == ["8", "9", "10", "11"]
    write_raster("truth/4.png", np.full((64, 128), 2, np.uint8), crs=None, driver="PNG", names=NAMES)
    gui.with_file(clip.score, "truth")
    assert "blue: 50.0" in gui.answer()
    assert clip.player.index == 4 and gui.table()["blue"] == ["50.0"]
    assert not clip.place.isEnabled() and "pixels" in clip.flight.note.text()


def test_a_folder_of_frames_plays_as_a_sequence(gui, toy):
    Path("frames").mkdir()
    for number in range(11):
        Image.fromarray(numbered(number)).save(f"frames/{number}.png")
    gui.open("frames", model=toy)
    seek(gui, 9)
    assert shown(gui) == (9, 9) and gui.window.filmstrip.currentRow() == 9
    gui.window.timeline.play.trigger()
    gui.settle()
    assert shown(gui) == (10, 10) and len(gui.workspace.project.manifest.images) == 11


def test_from_a_flight_to_a_map_and_back(gui, toy):
    labels, timeline = patchwork(700, 700, 60), gui.window.timeline
    start = Transformer.from_crs(UTM, 4326, always_xy=True).transform(*north_up() @ (300, 450))
    virtual = VirtualFlight(start, size=(320, 180), height_m=50, speed_m_s=20)
    write_raster("ortho.tif", COLOURS[labels])
    gui.open(virtual.record("a.mp4", COLOURS[labels], north_up(), UTM, 20, gimbal=False, take_off_m=10), model=toy)
    gui.keys("b1")
    gui.drag((150, 90), (170, 90))
    timeline.place.trigger()
    dialog = gui.dialog()
    assert not dialog.ok.isEnabled() and "pitch" in dialog.notes.text() and "--" not in dialog.notes.text()
    dialog.pitch.stepUp()
    dialog.fov.setValue(70)
    gui.with_file(type("Click", (), {"trigger": dialog.orthophoto.click}), "ortho.tif")

    def misfit():
        spin(150)
        gui.settle()
        views = []
        for opacity in (0, 100):
            dialog.opacity.setValue(opacity)
            views.append(pixels(dialog.map.grab().toImage()).astype(int))
        return np.mean(np.abs(views[0] - views[1]).max(2) > 80)

    before = misfit()
    dialog.level.setValue(-10)
    assert misfit() < 0.01 < before / 4
    dialog.ok.click()
    gui.settle()
    assert gui.workspace.sheet.imagery.grid.on_earth and not timeline.isVisible() and gui.window.filmstrip.count() == 2
    gui.export("map.tif")
    with ClassMap(Path("map.tif")) as fused, ClassMap(write_raster("truth.tif", labels)) as truth:
        found = fused.read_on(truth.grid)
    assert "approximate" in fused.tags["APPROXIMATE"]
    assert np.mean((found == labels)[found != 255]) > 0.97 and labels[450, 300] != found[450, 300] == 0

    place = virtual.ground(1.2, [(160, 90)], UTM)[0]
    pixel = ~gui.workspace.sheet.imagery.grid.transform @ tuple(place)
    QTest.mouseClick(gui.canvas, Qt.MouseButton.RightButton, pos=gui.on_screen(pixel))
    gui.settle()
    assert gui.workspace.entry.frame.index == 12 and timeline.isVisible()
    small = timeline.flight.map
    QTest.mouseClick(small, LEFT, pos=small.on_screen(*virtual.ground(0.5, [(160, 90)], UTM)[0]).toPoint())
    gui.settle()
    assert gui.workspace.entry.frame.index == small.index == 5
