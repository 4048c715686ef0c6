"""Areas and land use, on scenes whose answers are known exactly."""

from pathlib import Path

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from rasterio import Affine
from scenes import METRE, column, line, plot, write_layer, write_map
from toys import patchwork, read_polygons, write_raster

import overflight
from overflight import OverflightError, analyze
from overflight.engine.box import Box
from overflight.engine.vectors.scanlines import Scanner

RULES = [("housing", "building >= 10 and sealed < 60%"), ("wood", "tree + water > 50 or tree > 99"), ("open", "")]
GROUPS = {"sealed": ["building", "Road"]}


@pytest.fixture
def town():
    """Three parcels of a hectare in a row, a fourth half off the map, and a fifth wholly off it."""
    houses = [("building", 10, 10, 40, 40), ("building", 50, 10, 60, 20), ("building", 85, 50, 105, 60)]
    write_map("map.tif", *houses, ("road", 0, 90, 300, 100), ("tree", 100, 0, 200, 45), (None, 200, 0, 300, 60))
    parcels = [plot(left, top, left + 100, top + 100) for left, top in ((0, 0), (100, 0), (200, 0), (0, 150), (900, 0))]
    write_layer("parcels.gpkg", parcels, "EPSG:4326", ref=["01", "02", "03", "04", "05"], land_use=list("vwxyz"))


def test_classes_and_groups_overall(town):
    rows = {row["class"]: row for row in analyze.areas("map.tif", groups=GROUPS).table()}
    assert (rows["building"]["area_ha"], rows["building"]["count"]) == (0.12, 3)
    assert (rows["sealed"]["area_ha"], rows["sealed"]["count"]) == (0.42, 4)
    assert rows["sealed"]["share_pct"] == approx(100 * 0.42 / 5.4, abs=1e-4)


def test_a_zone_keeps_its_fields_and_says_what_was_observed(town):
    result = analyze.areas("map.tif", zones="parcels.gpkg")
    assert column(result, "ref") == ["01", "02", "03", "04", "05"] and column(result, "land_use") == list("vwxyz")
    assert column(result, "area_ha") == approx([1] * 5, abs=1e-4)
    assert column(result, "observed_pct") == approx([100, 100, 40, 50, 0], abs=0.01)
    assert column(result, "building_ha") == [0.115, 0.005, 0, 0, 0]
    assert column(result, "building_count") == [3, 0, 0, 0, 0], "a house counts once, where most of it is"
    assert column(result, "dominant_class") == ["grass", "tree", "grass", "grass", "not observed"]


def test_rules_give_the_land_use_and_the_analyst_has_the_last_word(town):
    Path("mine.csv").write_text("REF;Land use\n2;=park\n")
    result = analyze.areas("map.tif", zones="parcels.gpkg", groups=GROUPS, rules=RULES, overrides="mine.csv")
    assert column(result, "rule_land_use") == ["housing", "open", "not observed", "open", "not observed"]
    assert column(result, "land_use")[:2] == ["housing", "=park"] and column(result, "own_land_use") == list("vwxyz")
    uses = dict(zip(column(result, "land_use", "land_use"), column(result, "zones", "land_use"), strict=True))
    assert uses == {"housing": 1, "open": 1, "=park": 1, "not observed": 2}
    analyze.write(result, "zones.csv")
    again = analyze.areas("map.tif", zones="parcels.gpkg", rules=[("any", "")], overrides="zones.csv")
    assert column(again, "land_use")[:2] == ["any", "=park"], "an exported table brings back its overrides alone"


@pytest.mark.parametrize(
    ("when", "words"),
    [("house > 5", "'house'"), ("building > 0.2", "write 20"), ("building", "percentage"), ("a < b < c", "not a cond")],
)
def test_a_doubtful_rule_is_refused(town, when, words):
    with pytest.raises(OverflightError, match=words):
        analyze.areas("map.tif", grid_m=100, rules=[("x", when)])


def test_zones_may_overlap_and_have_holes_and_parts(town):
    ring = plot(0, 0, 100, 100).difference(plot(10, 10, 40, 40))
    write_layer("z.gpkg", [plot(0, 0, 300, 100), plot(0, 0, 100, 100), ring | plot(0, 150, 10, 160)])
    result = analyze.areas("map.tif", zones="z.gpkg")
    assert column(result, "building_ha") == [0.12, 0.115, 0.025] and column(result, "building_count") == [3, 3, 2]


def test_a_layer_is_picked_filtered_and_buffered(town):
    write_layer("osm.gpkg", [plot(0, 0, 9, 9)], layer="areas", kind=["x"])
    write_layer(
        "osm.gpkg", [line((-20, 95), (320, 95)), line((0, 0), (9, 9))], layer="ways", highway=["Primary", "path"]
    )
    corridor = analyze.layer("osm.gpkg", "ways", where="HIGHWAY = 'primary', trunk", buffer_m=10)
    (row,) = analyze.areas("map.tif", zones=corridor).table()
    assert (row["road_ha"], row["observed_ha"]) == (0.3, 0.6)
    for layer, words in (
        (analyze.layer("osm.gpkg", "ways"), "buffer width"),
        (analyze.layer("osm.gpkg", "rivers"), "areas, ways"),
        (analyze.layer("osm.gpkg", "areas", where="colour=red"), "its fields are kind"),
        (analyze.layer("osm.gpkg:areas", where="kind != x"), "passes the filter"),
        (write_layer("far.gpkg", [plot(900, 0, 950, 50)]), "lies on the map"),
    ):
        with pytest.raises(OverflightError, match=words):
            analyze.areas("map.tif", zones=layer)


def test_a_grid_adds_up_to_the_whole_and_counts_what_the_export_writes():
    write_raster("map.tif", patchwork(700, 17_000, 23), names=["a", "b", "c"], tiled=True)
    result = analyze.areas("map.tif", grid_m=70)
    overflight.export("map.tif", "map.gpkg")
    polygons = read_polygons("map.gpkg")
    for row in result.table("classes"):
        assert sum(column(result, f"{row['class']}_ha")) == approx(row["area_ha"], rel=1e-6)
        assert sum(column(result, f"{row['class']}_count")) == row["count"] == sum(polygons["class"] == row["class"])


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:3857", Affine(1.99497, 0, 0, 0, -1.99163, 8_399_738)),
        ("EPSG:4326", Affine(1 / 55_800.0, 0, 10, 0, -1 / 111_412.3, 60)),
        ("EPSG:2263", Affine(3.280833, 0, 984_250, 0, -3.280833, 200_000) @ Affine.rotation(30)),
    ],
)
def test_a_hectare_is_a_hectare_in_any_crs(crs, transform):
    write_map("map.tif", ("building", 0, 0, 100, 100), crs=crs, transform=transform)
    result = analyze.areas("map.tif", "report.html", grid_m=50)
    assert sum(column(result, "building_ha")) == approx(1, rel=0.005)
    assert column(result, "area_ha") == approx([0.25] * len(result.table()), rel=0.005)


def test_without_a_crs_areas_are_pixels():
    write_map("map.tif", ("building", 0, 0, 100, 100), crs=None, transform=None)
    assert analyze.areas("map.tif", "report.html").table()[1]["area_px"] == 10_000


def test_a_map_is_shifted_by_matching_points_and_the_report_says_so(town):
    write_layer("plot.gpkg", [plot(14, 7, 44, 37)])
    pairs = [(*(METRE @ (x, y)), *(METRE @ (x + 4 + miss, y - 3))) for x, y, miss in ((10, 10, 0.5), (90, 50, -0.5))]
    Path("points.csv").write_text("\n".join(["from_x,from_y,to_x,to_y", *(",".join(map(str, row)) for row in pairs)]))
    write_layer("links.gpkg", [line((10, 10), (14, 7))], "EPSG:4326")
    assert column(analyze.areas("map.tif", zones="plot.gpkg"), "building_pct") == [78]
    for shift in ((4, 3), "links.gpkg", "points.csv"):
        result = analyze.areas(analyze.placed("map.tif", shift=shift), "a.html", zones="plot.gpkg", overwrite=True)
        assert column(result, "building_pct") == [100]
    said = "shifted 4.00 m east and 3.00 m north, from 2 pairs of matching points that then miss by 0.50 m"
    assert said in Path("a.html").read_text("utf-8")


@given(
    st.lists(st.lists(st.tuples(st.floats(-9, 40), st.floats(-9, 30)), min_size=3, max_size=7), min_size=1, max_size=4)
)
def test_scan_lines_hold_the_pixels_whose_centres_a_shape_covers(outlines):
    shapes = shapely.make_valid([shapely.Polygon(each) for each in outlines], method="structure", keep_collapsed=False)
    box, (x, y) = Box(2, 3, 31, 22), np.meshgrid(np.arange(2, 31) + 0.5, np.arange(3, 22) + 0.5)
    pixels, owners = Scanner(shapes).covered(box)
    for at, shape in enumerate(shapes):
        found = np.bincount(pixels[owners == at], minlength=x.size)
        clear = ~shapely.dwithin(shape.boundary, shapely.points(x.ravel(), y.ravel()), 1e-6)
        assert np.array_equal(found[clear], shapely.contains_xy(shape, x, y).ravel()[clear])
    assert np.array_equal(np.flatnonzero(Scanner(shapes).mask(box)), np.unique(pixels))
