"""World files, control points, the date line and EXIF rotation: a map lies where its image does."""

from pathlib import Path

import numpy as np
import pyproj
import pytest
import rasterio
import shapely
from PIL import Image, ImageOps
from rasterio import Affine
from rasterio.control import GroundControlPoint
from rasterio.rpc import RPC
from toys import COLOURS, NAMES, UTM, colour_model, north_up, patchwork, read_band, write_polygons, write_raster

import overflight
from overflight import analyze
from overflight.engine.box import Box
from overflight.engine.imagery.raster import Imagery
from overflight.engine.maps.truth import TruthSource, open_truth

TRUTH = patchwork(120, 200, 40)
WORLD = "0.25\n0\n0\n-0.25\n500000.125\n4999999.875\n"


def placed(path="map.tif"):
    with rasterio.open(path) as file:
        return file.crs, pytest.approx(tuple(file.transform), abs=1e-6)


@pytest.mark.parametrize(
    ("image", "world", "text", "prj"),
    [
        ("a.png", "a.pgw", WORLD, "a.prj"),
        ("a.tif", "a.tfw", WORLD.replace(".", ",").replace("\n", "\r\n"), "a.prj"),
        ("A.PNG", "A.PGW", "\ufeff" + WORLD.replace("\n", "\r\n"), "A.PRJ"),
        ("a.bmp", "a.wld", WORLD, None),
    ],
)
def test_a_world_file_places_the_map_and_a_prj_file_gives_its_crs(cli, toy, image, world, text, prj):
    Image.fromarray(COLOURS[TRUTH]).save(image)
    Path(world).write_bytes(text.encode())
    if prj:
        Path(prj).write_text(pyproj.CRS(UTM).to_wkt("WKT1_ESRI"), encoding="utf-8-sig")
    outcome = cli("segment", image, "-o", "map.tif", "--model", toy)
    assert placed() == (UTM if prj else None, tuple(north_up())) and np.array_equal(read_band("map.tif"), TRUTH)
    assert ("a.prj" in outcome.err) == (prj is None)


@pytest.mark.parametrize(("pixel", "shape"), [(0.05, (24, 40)), (1, (120, 200)), (1e-6, (120, 200))])
def test_without_a_crs_fine_pixels_are_shrunk_as_if_in_metres(cli, pixel, shape):
    write_raster("a.tif", COLOURS[TRUTH], crs=None, transform=north_up(pixel, 10, 50))
    cli("segment", "a.tif", "-o", "map.tif", "--model", colour_model("m.onnx", resolution=25))
    assert read_band("map.tif").shape == shape


def with_control_points(miss_m):
    corners = [(0, 0), (200, 0), (0, 120), (200, 120)]
    points = [GroundControlPoint(row, column, *(north_up() @ (column, row))) for column, row in corners]
    points[-1].x += miss_m
    return write_raster("a.tif", COLOURS[TRUTH], crs=None, edit=lambda file: setattr(file, "gcps", (points, UTM)))


def test_control_points_that_agree_place_the_map(toy):
    overflight.segment(with_control_points(0), "map.tif", model=toy)
    assert placed() == (UTM, tuple(north_up())) and np.array_equal(read_band("map.tif"), TRUTH)


def with_rpcs():
    """At the equator, with pixels of 25 cm."""
    one, east, north = np.eye(20)[:3].tolist()
    rpcs = RPC(0, 100, 0, 15 / 110_574, one, [-term for term in north], 60, 60, 10, 25 / 111_319, one, east, 100, 100)
    return write_raster("a.tif", COLOURS[TRUTH], crs=None, edit=lambda file: setattr(file, "rpcs", rpcs))


@pytest.mark.parametrize("make", [lambda: with_control_points(5), with_rpcs], ids=["control points", "RPCs"])
def test_a_picture_that_needs_warping_gets_its_scale_but_no_place(cli, make):
    outcome = cli("segment", make(), "-o", "map.tif", "--model", colour_model("m.onnx", resolution=55))
    assert "warp it first" in outcome.err and placed()[0] is None and read_band("map.tif").shape == (60, 100)


def test_a_crs_without_coordinates_is_none_and_a_wrong_one_is_named(cli, toy):
    overflight.segment(write_raster("a.tif", COLOURS[TRUTH], transform=Affine.identity()), "map.tif", model=toy)
    assert placed()[0] is None
    write_raster("b.tif", TRUTH, crs="EPSG:4326")
    assert cli("segment", "b.tif", "-o", "b.gpkg", "--model", toy).refused("b.tif", "do not fit its CRS, EPSG:4326")
    write_raster("c.tif", TRUTH, transform=north_up(x=5e9))
    assert cli("export", "c.tif", "-o", "c.gpkg").refused("c.tif", "do not fit its CRS")


@pytest.mark.parametrize(("name", "words"), [("a.ECW", ["ECW", "GeoTIFF", "QGIS"]), ("a.sid", ["MrSID", "GeoTIFF"])])
def test_a_format_that_cannot_be_read_says_how_to_convert_it(cli, toy, name, words):
    Path(name).write_bytes(b"e\2" * 99)
    assert cli("segment", name, "-o", "map.tif", "--model", toy).refused(*words)


def at_the_date_line(crs):
    """A map of about 140 m by 130 m that is red west of the line and green east of it."""
    x, y = pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform(180, 0.01)
    pixel = 1e-5 if crs == 4326 else 1.11
    classes = np.repeat([np.arange(128) // 64], 120, 0).astype(np.uint8)
    transform = north_up(pixel, x - 64 * pixel, y + 60 * pixel)
    return write_raster(f"{crs}.tif", classes, names=NAMES, crs=f"EPSG:{crs}", transform=transform)


@pytest.mark.parametrize("crs", [32660, 4326, 3857])
def test_both_sides_of_the_date_line_are_exported_scored_and_counted(crs):
    own = at_the_date_line(crs)
    overflight.export(own, "own.geojson")
    for truth in ("own.geojson", *map(at_the_date_line, {32660, 4326, 3857} - {crs})):
        scores = overflight.evaluate(own, truth)
        assert scores.miou == 1 and scores.confusion.sum() == pytest.approx(128 * 120, rel=0.03), truth
        if truth != "own.geojson":
            change = analyze.change(truth, own).figures
            assert change["changed_ha"] == 0 and change["not_observed_ha"] < 0.06, truth
    west, east = shapely.box(179.9997, 0.0098, 180, 0.0102), shapely.box(-180, 0.0098, -179.9997, 0.0102)
    uncut, far = shapely.box(179.9997, 0.0098, -179.9997, 0.0102), shapely.box(-1, -1, 1, 1)
    write_polygons("zones.gpkg", [shapely.MultiPolygon([west, east]), uncut, far], "EPSG:4326")
    cut, uncut, *rest = analyze.areas(own, zones="zones.gpkg").table("zones")
    assert [zone[key] for zone in (cut, uncut) for key in ("red_ha", "green_ha")] == pytest.approx([0.148] * 4, 0.03)
    assert not any(zone["red_ha"] for zone in rest)


def photo(orientation, name="a.jpg", **tags):
    """Returns its classes as viewers show it."""
    exif = tags.pop("exif", Image.Exif())
    exif[0x0112] = orientation
    Image.fromarray(COLOURS[TRUTH]).save(name, exif=exif, quality=100, subsampling=0, **tags)
    with Image.open(name) as stored:
        return np.array(ImageOps.exif_transpose(stored)).argmax(2)


@pytest.mark.parametrize("orientation", [1, 3, 6, 8])
def test_a_photo_is_read_and_mapped_as_viewers_show_it(toy, orientation):
    upright = photo(orientation)
    overflight.segment("a.jpg", "map.tif", model=toy)
    assert np.array_equal(read_band("map.tif"), upright)
    with Imagery(Path("a.jpg")) as imagery:
        assert np.array_equal(imagery.read(Box(3, 7, 25, 29), 4).values.argmax(2), upright[::4, ::4][7:29, 3:25])
        for mask in (upright, TRUTH)[: 1 + (orientation != 3)]:
            source = TruthSource(write_raster("mask.tif", mask.astype(np.uint8), crs=None, names=NAMES))
            with open_truth(source, imagery.grid) as truth:
                assert np.array_equal(truth.read(imagery.grid), upright)


@pytest.mark.filterwarnings("ignore:The scene is taken")
def test_turning_a_photo_does_not_move_what_it_shows_on_the_ground(toy):
    xmp = (
        b'<x drone-dji:RelativeAltitude="20" drone-dji:GimbalYawDegree="30" drone-dji:GimbalPitchDegree="-80" '
        b'drone-dji:CalibratedOpticalCenterX="100" drone-dji:CalibratedFocalLength="150" '
        b'drone-dji:DewarpData="2020-01-01;150,150,9,-5,-0.1,0.01,0.02,-0.03,0"/>'
    )
    for orientation in (1, 3, 6):
        exif = Image.Exif()
        exif.get_ifd(0x8825).update({1: "N", 2: (45.0, 0.0, 0.0), 3: "E", 4: (15.0, 0.0, 0.0)})
        photo(orientation, exif=exif, xmp=xmp)
        overflight.video("a.jpg", f"{orientation}.tif", model=toy)
        assert overflight.evaluate("1.tif", f"{orientation}.tif").miou > 0.99
