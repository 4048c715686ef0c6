"""See ``write_town`` for the scene."""

import numpy as np
import pytest
import shapely
from pytest import approx
from rasterio import Affine
from scenes import EQUAL_AREA, LAND_COVER, column, line, plot, write_layer, write_map, write_town
from toys import north_up, write_raster

from overflight import OverflightError, analyze
from overflight.engine.box import Box
from overflight.engine.vectors.scanlines import Scanner

ROADS = analyze.layer("osm.gpkg", "lines", where="highway")
RIVER = analyze.layer("osm.gpkg", "lines", where="waterway=river", buffer_m=10)


def counts(result, prefix, unit=""):
    return [result.figures[f"{prefix}_{status}{unit}"] for status in ("affected", "dry", "not_observed")]


@pytest.mark.parametrize("normal", [{"before": "before.tif"}, {"water": RIVER}])
def test_with_the_users_layers(normal):
    write_town()
    result = analyze.flood("after.tif", buildings="houses.gpkg", roads=ROADS, zones="districts.gpkg", **normal)
    assert (result.figures["flooded_ha"], result.figures["normal_water_ha"]) == (0.79, 0.384)
    assert result.figures["not_observed_ha"] == 0.14
    statuses = {row["name"]: row["status"] for row in result.table("buildings")}
    assert statuses == {"A": "affected", "B": "affected", "C": "not observed", "D": "dry", "E": "dry"}
    assert counts(result, "road", "_m") == approx([70, 310, 30], abs=0.01)
    assert [(row["osm_id"], row["status"], row["length_m"]) for row in result.table("bridges")] == [("2", "dry", 20)]
    assert column(result, "flooded_ha") == [0.39, 0.4] and column(result, "buildings_affected") == [2, 0]
    assert sum(column(result, "road_affected_m")) == approx(70, abs=0.01), "a road on a border counts once"
    assert ("Data", "© OpenStreetMap contributors, ODbL") in result.terms


def test_with_the_two_maps_alone():
    write_town()
    result = analyze.flood("after.tif", before="before.tif")
    flooded = {row["earlier_class"]: row["flooded_ha"] for row in result.table("land_cover") if row["flooded_ha"]}
    assert flooded == {"grass": 0.574, "road": 0.056, "cropland": 0.16}
    assert counts(result, "buildings") == [2, 2, 1] and counts(result, "bridges") == [0, 1, 0]
    assert counts(result, "road", "_m") == approx([70, 310, 0], abs=2)


def test_with_the_flood_models_classes_and_nothing_else():
    rectangles = [("road", 0, 96, 300, 104), ("flooded road", 50, 96, 130, 104), ("flooded building", 20, 20, 40, 40)]
    write_map("map.tif", *rectangles, ("building", 200, 20, 220, 40), ("pool", 220, 20, 230, 40))
    result = analyze.flood("map.tif")
    assert result.settings["Wet"] == "water, flooded building, flooded road" and result.figures["flooded_ha"] == 0.104
    assert counts(result, "buildings") == [1, 1, 0] and counts(result, "road", "_m") == approx([80, 220, 0], abs=1)
    assert counts(analyze.flood("map.tif", wet=["pool", "flooded building"]), "buildings") == [2, 0, 0]


def test_what_cannot_be_seen_is_never_dry():
    write_map("map.tif", ("water", 0, 0, 9, 9), (None, 100, 0, 200, 200), ("road", 0, 50, 90, 58), names=LAND_COVER)
    result = analyze.flood("map.tif", ["a.gpkg", "a.html", "a.xlsx"])
    assert "road_affected_m" not in result.figures and any("Roads are not assessed" in each for each in result.limits)
    write_layer("houses.gpkg", [plot(120, 20, 130, 30), plot(298, 20, 330, 30), plot(900, 0, 910, 10)])
    write_layer("roads.gpkg", [line((0, 150), (400, 150)), line((0, 5), (50, 5))], tunnel=["F", "T"])
    result = analyze.flood("map.tif", buildings="houses.gpkg", roads="roads.gpkg")
    assert counts(result, "buildings") == [0, 0, 2] and counts(result, "road", "_m") == [0, 200, 150]


def test_a_roads_buffer_looks_across_its_width():
    write_map("map.tif", ("water", 100, 0, 200, 200), ("tree", 0, 99, 300, 101))
    write_layer("roads.gpkg", [line((0, 100), (300, 100))])
    assert counts(analyze.flood("map.tif", roads="roads.gpkg"), "road", "_m") == [0, 0, 300]
    assert counts(analyze.flood("map.tif", roads=analyze.layer("roads.gpkg", buffer_m=4)), "road", "_m") == [
        100,
        200,
        0,
    ]
    write_layer("paved.gpkg", [plot(0, 50, 300, 58)])
    assert counts(analyze.flood("map.tif", roads="paved.gpkg"), "road", "_m") == approx([100, 200, 0], abs=1)


def test_centre_lines_have_the_length_of_curved_and_slanting_roads_across_blocks():
    axes = [shapely.Point(700, 500).buffer(300, 64).exterior, shapely.LineString([(1200, 100), (3300, 900)])]
    paved = Scanner(shapely.buffer(axes, 8, cap_style="flat")).mask(Box(0, 0, 3400, 1000))
    paved[497:503, 2248:2252] = False  # A car.
    names = ["grass", "flooded road"]
    write_raster("map.tif", paved.astype(np.uint8), crs=EQUAL_AREA, transform=north_up(0.4), names=names)
    result = analyze.flood("map.tif", wet=names)
    assert result.figures["road_affected_m"] == approx(0.4 * shapely.length(axes).sum(), rel=0.01)


def test_a_ring_reaches_across_the_date_line():
    across = Affine(1e-5, 0, 179.999, 0, -1e-5, -17)
    write_map("map.tif", ("water", 100, 0, 300, 200), ("building", 80, 20, 100, 40), crs="EPSG:4326", transform=across)
    assert counts(analyze.flood("map.tif"), "buildings") == [1, 0, 0]


def test_a_map_without_wet_classes_is_refused():
    with pytest.raises(OverflightError, match="counts as wet; choose among a, b"):
        analyze.flood(write_map("map.tif", names=["a", "b"]))


def test_without_a_crs_specks_beside_real_houses_are_no_buildings():
    houses = [("flooded building", left, 20, left + 60, 80) for left in (20, 120)]
    write_map("frame.tif", *houses, ("flooded building", 220, 20, 230, 30), crs=None, transform=None)
    assert counts(analyze.flood("frame.tif"), "buildings") == [2, 0, 0]
