"""The camera model, and frames fused into a map."""

from dataclasses import replace
from math import radians, sqrt, tan
from pathlib import Path

import cv2
import numpy as np
import pytest
import rasterio
from flights import VirtualFlight, numbered, write_srt, write_video
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pyproj import Geod, Transformer
from rasterio import Affine
from toys import COLOURS, read_polygons

import overflight
from overflight.engine.imagery.grid import Grid
from overflight.engine.maps.class_map import ClassMap
from overflight.engine.video import votes
from overflight.engine.video.camera import Camera, Lens
from overflight.engine.video.flight import Flight
from overflight.engine.video.opening import find_telemetry, open_footage
from overflight.engine.video.placement import Placement

pytestmark = pytest.mark.filterwarnings("ignore:The scene is taken", "ignore:The heading is taken")

SQUARE = Camera(0, 0, 100, 0, -90, 0, Lens.of_view(90, (200, 100)), (200, 100))
BARREL = Lens(0.67, (0.01, -0.02), (-0.27, 0.11, 0.001, 0.0001, -0.03))


def flight_of(path, **placement):
    footage = open_footage(Path(path))
    return Flight(footage, find_telemetry(footage), Placement(**placement))


@pytest.mark.parametrize(
    ("changes", "point", "ground"),
    [
        ({}, (0, 0), (-100, 50)),
        ({"heading": 90}, (0, 0), (50, 100)),
        ({"roll": 90}, (1, 0.5), (0, -100)),
        ({"pitch": -45}, (1, 0.5), (100 * sqrt(2), 100)),
        ({"pitch": -45}, (0.5, 0), (0, 300)),
        ({"pitch": -60, "heading": 180}, (0.5, 0.5), (0, -100 * tan(radians(30)))),
        ({"pitch": -14}, (0.5, 0.5), (np.nan, np.nan)),
        ({"pitch": -5}, (0.5, 0), (np.nan, np.nan)),
    ],
)
def test_cases_worked_out_by_hand(changes, point, ground):
    assert np.allclose(replace(SQUARE, **changes).to_ground([point])[0], ground, atol=1e-6, equal_nan=True)


@given(st.floats(0, 360), st.floats(-90, 0), st.floats(-20, 20), st.sampled_from([SQUARE.lens, BARREL]))
def test_the_ground_that_a_camera_sees_leads_back_to_itself(heading, pitch, roll, lens):
    camera = replace(SQUARE, heading=heading, pitch=pitch, roll=roll, lens=lens)
    grid = Grid(100, 100, Affine(9, 0, -450, 0, -9, 450))
    columns, rows, weight = camera.look(grid, (200, 100))
    down, across = np.nonzero(weight)
    if len(down):
        back = camera.to_ground(np.column_stack([columns[down, across] + 0.5, rows[down, across] + 0.5]) / (200, 100))
        assert np.allclose(back, np.column_stack(grid.transform @ (across + 0.5, down + 0.5)), atol=0.1)
    assert len(down) or pitch > -20


@pytest.fixture(scope="module")
def site(village):
    """The sample's buildings in red, its roads in green and the rest in blue."""
    with ClassMap(village[1]) as truth:
        table = np.full(256, 2, np.uint8)
        table[[truth.legend.position("building"), truth.legend.position("road")]] = 0, 1
        labels, grid = table[truth.read(truth.grid.box)], truth.grid
    start = Transformer.from_crs(grid.crs, 4326, always_xy=True).transform(*grid.transform @ (560, 760))
    return labels, grid, VirtualFlight(start, size=(384, 216), height_m=50, speed_m_s=20)


def fly(site, count=16, flight=None, **telemetry):
    labels, grid, usual = site
    return (flight or usual).record("a.mp4", COLOURS[labels], grid.transform, grid.crs, count, **telemetry)


def wrong_beyond_half_a_metre(site, path):
    labels, grid, _ = site
    with ClassMap(Path(path)) as fused:
        found = fused.read_on(grid)
    near = np.ones((5, 5), np.uint8)
    clear = (cv2.erode(labels, near) == cv2.dilate(labels, near)) & (found != 255)
    assert (labels[clear] < 2).sum() > 5000
    return np.mean((found != labels)[clear])


@pytest.mark.parametrize("pitch", [-90, -60])
def test_a_flight_over_the_sample_lands_where_the_sample_is(cli, toy, site, pitch):
    fly(site, flight=replace(site[2], pitch=pitch))
    result = cli("video", "a.mp4", "-o", "a.tif", "-o", "a.gpkg", "--fov", 70, "--model", toy)
    assert result.status == 0 and "level with the take-off point" in result.err
    assert wrong_beyond_half_a_metre(site, "a.tif") < 0.0005
    with rasterio.open("a.tif") as file:
        assert "approximate" in file.tags()["APPROXIMATE"]
    if pitch == -90:
        # Ground that is seen in many frames counts once.
        across = 2 * 50 * tan(radians(35))
        assert read_polygons("a.gpkg")["area_m2"].sum() == pytest.approx(across * (across * 9 / 16 + 30), rel=0.01)


def test_what_is_missing_is_asked_for_and_the_heading_comes_from_the_track(cli, toy, site):
    fly(site, gimbal=False, take_off_m=20)
    assert cli("video", "a.mp4", "-o", "a.tif", "--model", toy).refused("--pitch", "--fov")
    usual = ("video", "a.mp4", "-o", "a.tif", "--overwrite", "--model", toy, "--pitch", -90, "--fov", 70)
    assert "from the track" in cli(*usual).err and wrong_beyond_half_a_metre(site, "a.tif") > 0.02
    for height in (("--scene-height", -20), ("--scene-altitude", 500), ("--height", 50)):
        assert cli(*usual, *height).status == 0 and wrong_beyond_half_a_metre(site, "a.tif") < 0.001
    assert cli(*usual, "--scene-height", 29).refused("less than 2 m")
    assert cli(*usual, "--fov", 20, "--pitch", -5).refused("horizon")


def test_a_time_range_and_votes_that_wait_on_disk(toy, site, monkeypatch):
    overflight.video(fly(site), "all.tif", model=toy, fov=70, resolution_cm=10)
    overflight.video("a.mp4", "part.gpkg", model=toy, fov=70, start_s=0.5, end_s=1.05)
    across = 2 * 50 * tan(radians(35))
    assert read_polygons("part.gpkg")["area_m2"].sum() == pytest.approx(across * (across * 9 / 16 + 10), rel=0.01)
    monkeypatch.setattr(votes, "_MOST_BYTES", 2**22)
    overflight.video("a.mp4", "spilt.tif", model=toy, fov=70, resolution_cm=10)
    with rasterio.open("all.tif") as one, rasterio.open("spilt.tif") as other:
        assert one.res == (0.1, 0.1) and np.array_equal(one.read(), other.read())


def test_the_many_outvote_the_one(tmp_path):
    grid = Grid(20, 10, Affine(10, 0, -100, 0, -10, 50))
    box = votes.Votes(grid, 3, tmp_path)
    for position in (1, 1, 1, 2):
        box.add(votes.View(SQUARE, np.full((10, 20), position, np.uint8), np.full((10, 20), 100, np.uint8)))
    (tile,) = box.outcomes()
    assert (tile.classes == 1).all() and (tile.confidence_percent == 75).all()


def test_a_place_leads_to_the_frame_that_shows_it(site):
    virtual = replace(site[2], pitch=-60)
    flight = flight_of(fly(site, flight=virtual), fov=70)
    middle = virtual.ground(0.9, [(192, 108)], flight.crs)[0]
    assert flight.frame_showing(*middle) == 9 and flight.frame_showing(*middle + 500) is None


def test_no_position_is_invented_in_a_gap_and_a_hover_has_no_heading():
    write_video("a.mp4", map(numbered, range(20)), times_ms=1000 * np.arange(20))
    places = {at: 10.00001 + 0.0001 * min(at, 12) for at in (0, 1, 2, 3, 9, 10, 11, 12, 13, 14, 15, 16)}
    write_srt(
        "a.srt", [(at, f"[latitude: {to:.5f}] [longitude: 3.00001] [altitude: 90.0]") for at, to in places.items()]
    )
    flight = flight_of("a.mp4", pitch=-90, fov=70, scene_altitude_m=10)
    assert [index for index in range(20) if flight.camera(index)] == [0, 1, 2, 3, 9, 10, 11, 12]
    assert "7 with no position, 5 with no heading" in flight.require(range(20))[0]
    with pytest.raises(overflight.OverflightError, match="--scene-altitude"):
        flight_of("a.mp4", pitch=-90, fov=70).require(range(20))


def test_a_heading_is_interpolated_the_short_way_round_and_held_positions_move_on():
    write_video("a.mp4", map(numbered, range(12)))
    cue = "[latitude: {:.6f}] [longitude: 3.000001] [rel_alt: 50.0] [gb_yaw: {} gb_pitch: -90.0]"
    write_srt("a.srt", [(n / 15, cue.format(10 + n // 2 * 1e-5, 170 if n == 0 else -170)) for n in range(6)])
    flight = flight_of("a.mp4", fov=70)
    assert flight.camera(1).heading % 360 == pytest.approx(180, abs=0.2)
    assert np.allclose(np.diff(flight.xy[:, 1]), 1.106 / 4, atol=0.01)


def test_a_photo_is_placed_by_its_tags(toy):
    exif = Image.Exif()
    exif.get_ifd(0x8769).update({0x920A: 4.5, 0xA405: 24})
    exif.get_ifd(0x8825).update({1: "S", 2: (33.0, 30.0, 0.0), 3: "W", 4: (70.0, 45.0, 0.0)})
    xmp = b'<x drone-dji:RelativeAltitude="+80.0" drone-dji:GimbalYawDegree="+90.0">'
    xmp += b"<drone-dji:GimbalPitchDegree>-90</drone-dji:GimbalPitchDegree></x>"
    picture = np.full((200, 300, 3), COLOURS[2])
    picture[:50, :50] = COLOURS[0]
    Image.fromarray(picture).save("a.jpg", exif=exif, xmp=xmp)
    overflight.video("a.jpg", "a.geojson", model=toy)
    polygons = read_polygons("a.geojson")
    # The 36 mm film is 120 m wide from there. Facing east, the top left corner lies to the north-east.
    (red,) = polygons["shape"][polygons["class"] == "red"]
    bearing, _, metres = Geod(ellps="WGS84").inv(-70.75, -33.5, red.centroid.x, red.centroid.y)
    assert polygons["area_m2"].sum() == pytest.approx(120 * 80, rel=0.01)
    assert (metres * np.sin(np.radians(bearing)), metres * np.cos(np.radians(bearing))) == pytest.approx(
        (30, 50), abs=0.4
    )


def test_real_photos_look_where_their_tags_say(real_data):
    for name, bearing, metres in (("100_0005_0018.tif", 92.9, 57.7), ("100_0005_0136.tif", -175.8, 57.7)):
        flight = flight_of(real_data / "photos" / name)
        fix, camera = flight.telemetry.fixes[0], flight.camera(0)
        axis = np.array([0.5, 0.5]) + np.array(camera.lens.centre) * (1, 1.5)
        seen = Transformer.from_crs(flight.crs, 4326, always_xy=True).transform(*camera.to_ground([axis])[0])
        assert Geod(ellps="WGS84").inv(fix.longitude, fix.latitude, *seen)[::2] == pytest.approx(
            (bearing, metres), abs=0.06
        )
    # The maker states 94° across the diagonal of the whole 4:3 sensor, which is 81.2° across its width.
    camera = flight_of(real_data / "photos/DJI_0025.JPG").camera(0)
    assert camera.lens.degrees_across(camera.size) == pytest.approx(81.2, abs=0.7)
    with pytest.raises(overflight.OverflightError, match="not those of one flight"):
        flight_of(real_data / "photos")
