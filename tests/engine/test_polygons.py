"""CRS, split objects, invalid shapes, gaps, and the four formats."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import cv2
import numpy as np
import pyogrio
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from rasterio import Affine, features
from toys import COLOURS, NAMES, north_up, patchwork, pixel_box, read_band, read_polygons, write_raster

import overflight
from overflight import PolygonOptions
from overflight.engine.maps.class_map import ClassMap
from overflight.engine.vectors import writers
from overflight.engine.vectors.polygons import trace_polygons

EXACT = PolygonOptions(simplify_m=0, min_area_m2=0)


def exported(classes, options=None, name="out.gpkg", names=NAMES, **profile):
    overflight.export(write_raster("map.tif", classes, names=names, **profile), name, polygons=options, overwrite=True)
    return read_polygons(name)


def blobs(height, width, size, seed=0, classes=3):
    noise = np.random.default_rng(seed).random((height // size + 1, width // size + 1, classes))
    return cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC).argmax(2).astype(np.uint8)


# A degree at 60° N is 55,800.0 m eastward and 111,412.3 m northward on WGS 84.
HECTARES = {
    "EPSG:32633": north_up(0.9996),
    "EPSG:4326": Affine(1 / 55_800.0, 0, 10, 0, -1 / 111_412.3, 60),
    "EPSG:3857": Affine(111_319.49 / 55_800.0, 0, 1e6, 0, -2 * 111_319.49 / 111_412.3, 8_399_737.9),
    "EPSG:2263": north_up(3937 / 1200, 984_250, 200_000),
}


@pytest.mark.parametrize("crs", HECTARES)
def test_a_hectare_is_a_hectare_in_any_crs(crs):
    result = exported(np.zeros((100, 100), np.uint8), crs=crs, transform=HECTARES[crs])
    assert result["area_m2"] == pytest.approx([10_000], rel=1e-4) and result["crs"] == crs


@pytest.mark.parametrize("name", ["out.gpkg", "out.shp", "out.geojson", "out.fgb"])
def test_without_a_crs_areas_are_pixels_and_named_so(name):
    result = exported(np.zeros((100, 100), np.uint8), name=name, crs=None)
    assert list(result["area_px"]) == [10_000] and "area_m2" not in result


@pytest.mark.parametrize("options", [EXACT, None])
def test_a_ring_and_a_road_across_blocks_are_one_feature_each(toy, options):
    classes = np.zeros((2300, 2100), np.uint8)
    cv2.circle(classes, (1400, 990), 500, 1, 30)
    cv2.line(classes, (0, 300), (900, 2299), 2, 9)
    overflight.segment(write_raster("in.tif", COLOURS[classes]), "out.gpkg", model=toy, polygons=options)
    result = read_polygons("out.gpkg")
    assert sorted(result["class"]) == ["blue", "green", "red", "red", "red"]
    assert len(result["shape"][result["class"] == "green"][0].interiors) == 1


def test_a_checkerboard_and_a_hole_that_touches_its_shell_are_valid():
    classes = np.zeros((12, 20), np.uint8)
    classes[:8, :8] = np.indices((8, 8)).sum(0) % 2
    classes[2:7, 12:17] = 2
    classes[2, 12] = classes[3, 13] = classes[4, 14] = 0
    result = exported(classes, EXACT, crs=None)
    assert shapely.is_valid(result["shape"]).all()
    assert np.array_equal(np.bincount(result["class_id"], result["area_px"]), np.bincount(classes.ravel()))
    assert len(result["shape"][result["class"] == "blue"][0].interiors) == 2


def test_specks_join_a_neighbour_and_leave_no_gap():
    classes = np.digitize(np.add(*np.indices((200, 300))) // 3, [50, 100]).astype(np.uint8)
    clean = np.bincount(classes.ravel()) * 0.25**2
    classes[20:22, 20:23], classes[150, 280], classes[100:103, 100] = 2, 0, 0
    result = exported(classes, PolygonOptions(min_area_m2=1))
    assert sorted(result["class"]) == sorted(NAMES)
    assert np.bincount(result["class_id"], result["area_m2"]) == pytest.approx(clean, rel=0.03)
    assert shapely.union_all(result["shape"]).equals(pixel_box(0, 0, 300, 200))
    assert shapely.coverage_is_valid(result["shape"])


def test_the_defaults_remove_stairs_and_keep_corners():
    outline = shapely.affinity.rotate(shapely.box(60, 80, 240, 200), 23)
    classes = features.rasterize([outline], (300, 300), dtype="uint8")
    result = exported(classes, crs=None)
    (shape,) = result["shape"][result["class"] == "green"]
    assert len(shape.exterior.coords) <= 8 and shape.hausdorff_distance(outline) < 1.5


def test_each_class_has_its_own_minimum_area():
    classes = np.zeros((60, 60), np.uint8)
    classes[10:14, 10:14], classes[30:34, 30:34] = 1, 2
    result = exported(classes, edit=lambda file: file.update_tags(MIN_AREA_M2=json.dumps({"green": 0.5, "blue": 2})))
    assert sorted(result["class"]) == ["green", "red"]


@settings(max_examples=150)
@given(
    shape=st.tuples(st.integers(1, 48), st.integers(1, 48)),
    size=st.sampled_from([1, 2, 3, 7]),
    seed=st.integers(0, 10**6),
    holes=st.booleans(),
    tolerance=st.sampled_from([0, 1.3, 3, 30]),
    least=st.sampled_from([0, 0, 6, 40]),
    strip_rows=st.integers(1, 48),
)
def test_any_map_gives_a_valid_coverage_of_its_footprint(shape, size, seed, holes, tolerance, least, strip_rows):
    classes = blobs(*shape, size, seed, 3 + holes)
    classes[classes == 3], classes[0, 0] = 255, 0
    with (
        TemporaryDirectory() as folder,
        ClassMap(write_raster(f"{folder}/m.tif", classes, crs=None, names=NAMES)) as source,
    ):
        parts = list(trace_polygons(source, PolygonOptions(tolerance, least), strip_rows=strip_rows))
    polygons, values = (np.concatenate([getattr(part, name) for part in parts]) for name in ("polygons", "classes"))
    assert shapely.is_valid(polygons).all() and shapely.coverage_is_valid(polygons)
    assert shapely.area(polygons).sum() == shapely.union_all(polygons).area == (classes != 255).sum()
    if least == 0:
        counts = [
            cv2.connectedComponents((classes == value).view(np.uint8), connectivity=4)[0] - 1 for value in range(3)
        ]
        assert np.bincount(values, minlength=3).tolist() == counts
    if least == tolerance == 0:
        assert np.array_equal(
            features.rasterize(zip(polygons, values, strict=True), shape, 255, dtype="uint8"), classes
        )
    if tolerance == 0 and not holes:
        assert len(polygons) == 1 or shapely.area(polygons).min() >= least


@pytest.mark.parametrize("ending", [".gpkg", ".shp", ".geojson", ".fgb", ".GPKG"])
def test_every_format_keeps_fields_text_and_topology(ending):
    names = ["Ñandú 洪水 ø", "=1+1", "<b>"]
    result = exported(blobs(120, 150, 9), name=f"Ñandú 洪水 ø/(2) site{ending}", names=names, transform=north_up(0.03))
    assert list(result)[2:] == ["class", "class_id", "area_m2", "confidence", "edited"]
    assert list(result["class"]) == [names[value] for value in result["class_id"]]
    assert result["crs"] == ("EPSG:4326" if ending == ".geojson" else "EPSG:32633")
    assert shapely.is_valid(result["shape"]).all() and shapely.coverage_is_valid(result["shape"])
    assert result["area_m2"].sum() == pytest.approx(120 * 150 * (0.03 / 0.9996) ** 2)
    assert all(value is None or np.isnan(value) for value in result["confidence"]) and not result["edited"].any()


def test_a_map_written_in_several_batches_is_whole(monkeypatch):
    classes = blobs(2200, 2000, 60)
    expected = exported(classes)
    monkeypatch.setattr(writers, "_BATCH_CORNERS", 100)
    assert np.array_equal(exported(classes)["area_m2"], expected["area_m2"])


def test_confidence_is_each_polygons_mean():
    classes = np.repeat([[0] * 20 + [1] * 20], 10, 0).astype(np.uint8)
    write_raster("map.confidence.tif", np.repeat([[40] * 10 + [60] * 10 + [90] * 20], 10, 0).astype(np.uint8))
    assert list(exported(classes)["confidence"]) == [0.5, 0.9]


def test_any_integer_raster_exports_under_its_values(cli):
    write_raster("map.tif", np.array([111, 523, -9999], np.int16)[patchwork(90, 90, 30)], nodata=-9999)
    assert cli("export", "map.tif", "-o", "out.gpkg", "--classes", "523").status == 0
    result = read_polygons("out.gpkg")
    assert set(result["class"]) == {"523"} and set(result["class_id"]) == {523}
    assert cli("export", "map.tif", "-o", "no.gpkg", "--classes", "lake").refused("lake", "111, 523")
    assert not Path("no.gpkg").exists()


@pytest.mark.parametrize("name", ["out.gpkg", "out.shp", "out.geojson", "out.fgb"])
def test_a_class_that_does_not_occur_gives_an_empty_layer(name):
    assert len(exported(np.zeros((9, 9), np.uint8), PolygonOptions(classes=["Blue"]), name)["shape"]) == 0


def test_squaring_adds_a_layer_with_right_angles_on_the_ground(cli):
    """An L-shaped house with rounded corners, in a CRS whose pixels are twice as tall as wide."""
    house = shapely.affinity.rotate(
        shapely.Polygon([(60, 60), (240, 60), (240, 140), (150, 140), (150, 230), (60, 230)]), 17
    )
    classes = features.rasterize([house.buffer(-8).buffer(8)], (150, 300), transform=Affine.scale(1, 2), dtype="uint8")
    transform = Affine(0.1 / 55_800, 0, 10, 0, -0.2 / 111_412.3, 60)
    write_raster("map.tif", classes, names=NAMES, crs="EPSG:4326", transform=transform)
    assert cli("export", "map.tif", "-o", "out.gpkg", "--square", "green").status == 0
    (shape,) = shapely.from_wkb(pyogrio.raw.read("out.gpkg", layer="out squared")[2])
    walls = np.diff(shapely.get_coordinates(shape) * [55_800, 111_412.3], axis=0) @ [1, 1j]
    assert np.abs(np.angle(walls / np.roll(walls, 1), deg=True)) == pytest.approx([90] * 6, abs=0.01)
    assert cli("export", "map.tif", "-o", "out.shp", "--square", "green").refused("GeoPackage")


def test_a_geopackage_carries_a_default_style_whose_labels_stay_text():
    exported(np.zeros((9, 9), np.uint8), names=["<b>&", "b"])
    meta, _, _, columns = pyogrio.raw.read("out.gpkg", layer="layer_styles")
    row = {name: column[0] for name, column in zip(meta["fields"], columns, strict=True)}
    assert row["f_table_name"] == "out" and row["useAsDefault"]
    assert [each.get("label") for each in ElementTree.fromstring(row["styleQML"]).iter("category")] == ["<b>&", "b"]


@pytest.mark.parametrize("corners", [[(0, 0)], [(256, 512), (512, 256), (512, 512)], [(0, 768), (768, 0)]])
def test_a_sparse_file_gives_the_polygons_of_a_full_one(toy, corners):
    pixels = np.zeros((1000, 4000, 3), np.uint8)
    for top, left in corners:
        pixels[top : top + 256, 3 * left : 3 * left + 256] = COLOURS[patchwork(256, 256)][: 1000 - top]
    results = []
    for sparse in (True, False):
        write_raster("in.tif", pixels, nodata=0, tiled=True, sparse_ok=sparse)
        overflight.segment("in.tif", ["map.tif", "a.gpkg"], model=toy, overwrite=True)
        results.append(read_polygons("a.gpkg"))
    write_raster("full.tif", read_band("map.tif"), names=NAMES, nodata=255)
    exact = overflight.PolygonOptions(0, 0)
    for name in ("map", "full"):
        overflight.export(f"{name}.tif", f"{name}.gpkg", polygons=exact)
        results.append(read_polygons(f"{name}.gpkg"))
    for one, other in (results[:2], results[2:]):
        assert len(one["shape"]) > 9 and shapely.equals(one["shape"], other["shape"]).all()
    assert shapely.area(results[2]["shape"]).sum() == pixels.any(2).sum() / 16


def test_narrow_data_in_a_wide_map_is_traced_whole():
    classes = np.full((1536, 20_000), 255, np.uint8)
    for top, left in ((0, 0), (256, 200), (512, 19_700), (1280, 9000)):
        classes[top : top + 256, left : left + 300] = patchwork(256, 300, seed=top)
    write_raster("map.tif", classes, names=NAMES, nodata=255, tiled=True, sparse_ok=True)
    write_raster("full.tif", classes, names=NAMES, nodata=255)
    for name in ("map", "full"):
        overflight.export(f"{name}.tif", f"{name}.gpkg", polygons=overflight.PolygonOptions(0, 0))
    sparse, full = (sorted(shapely.area(read_polygons(f"{name}.gpkg")["shape"])) for name in ("map", "full"))
    assert sparse == full and sum(sparse) == (classes < 255).sum() / 16
