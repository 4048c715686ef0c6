import numpy as np
import pytest
from pytest import approx
from rasterio import Affine
from rasterio.warp import calculate_default_transform, reproject
from scenes import COVER, EQUAL_AREA, METRE, column, drawn, write_map
from toys import north_up, write_raster

from overflight import OverflightError, analyze

OLD = [("tree", 20, 20, 80, 80), ("road", 0, 100, 300, 108), ("building", 200, 20, 220, 40)]
NEW = [*OLD, ("cropland", 20, 20, 50, 80), ("building", 120, 140, 140, 160), ("building", 250, 150, 254, 154)]


def kinds(result):
    return {(row["from"], row["to"]): row["changed_ha"] for row in result.table("transitions") if row["changed_ha"]}


def test_the_matrix_counts_every_pixel_and_the_polygons_have_a_minimum_area():
    write_map("old.tif", *OLD, (None, 0, 180, 100, 200))
    write_map("new.tif", *NEW, (None, 50, 190, 300, 200), names=COVER[:1] + COVER[:0:-1])
    result = analyze.change("old.tif", "new.tif", grid_m=100)
    matrix = {row["from"]: row for row in result.table()}
    assert (matrix["tree"]["to_cropland_ha"], matrix["tree"]["to_tree_ha"], matrix["tree"]["total_ha"]) == (
        0.18,
        0.18,
        0.36,
    )
    assert (matrix["grass"]["to_not observed_ha"], matrix["not observed"]["to_grass_ha"]) == (0.2, 0.15)
    assert kinds(result) == {("tree", "cropland"): 0.18, ("grass", "building"): 0.0416}
    assert [tuple(row.values()) for row in result.table("changes")] == [
        ("tree", "cropland", 1800),
        ("grass", "building", 400),
    ]
    assert column(result, "changed_ha", "zones") == [0.18, 0, 0, 0, 0.04, 0.0016]
    assert result.figures["not_observed_ha"] == 0.35 == sum(column(result, "area_m2", "not_observed")) / 1e4


def test_misregistration_within_the_tolerance_is_no_change():
    write_map("old.tif", *OLD, transform=north_up(1, 500_002, 5_000_002))
    write_map("new.tif", *OLD, ("building", 120, 140, 140, 160))
    assert len(kinds(analyze.change("old.tif", "new.tif", tolerance_m=0))) == 6
    assert kinds(analyze.change("old.tif", "new.tif", tolerance_m=3)) == {("grass", "building"): 0.04}
    shifted = analyze.change(analyze.placed("old.tif", shift=(-2, -2)), "new.tif", tolerance_m=0)
    assert kinds(shifted) == {("grass", "building"): 0.04} and shifted.figures["not_observed_ha"] == 0


def test_the_dates_may_differ_in_crs_pixel_and_extent():
    bounds = (*(METRE @ (0, 200)), *(METRE @ (300, 0)))
    transform, width, height = calculate_default_transform(EQUAL_AREA, "EPSG:32633", 900, 600, *bounds)
    old = np.full((height, width), 255, np.uint8)
    reproject(
        drawn(*OLD), old, METRE, src_crs=EQUAL_AREA, dst_transform=transform, dst_crs="EPSG:32633", dst_nodata=255
    )
    write_raster("old.tif", old, transform=transform, names=COVER)
    write_raster("new.tif", drawn(*NEW)[:, :240], crs=EQUAL_AREA, transform=METRE, names=COVER)
    result = analyze.change("old.tif", "new.tif")
    assert kinds(result) == approx({("tree", "cropland"): 0.18, ("grass", "building"): 0.04}, abs=0.001)
    assert result.figures["not_observed_ha"] == approx(1.2, abs=0.01)


def test_maps_with_other_classes_are_matched_by_groups():
    write_map("old.tif", ("forest", 0, 0, 100, 100), names=["field", "forest"])
    write_map("new.tif", ("tree", 0, 0, 50, 100), names=["grass", "tree"])
    with pytest.raises(OverflightError, match="share no class"):
        analyze.change("old.tif", "new.tif")
    groups = {"open": ["field", "grass"], "tree": ["forest", "tree"]}
    result = analyze.change("old.tif", "new.tif", groups=groups, tolerance_m=0)
    assert kinds(result) == {("tree", "open"): 0.5}


def test_nothing_changed_and_nothing_shared():
    write_map("old.tif", *OLD)
    result = analyze.change("old.tif", "old.tif", ["a.gpkg", "a.html", "a.shp"])
    assert (result.figures["changed_ha"], result.figures["unchanged_ha"]) == (0, 6)
    with pytest.raises(OverflightError, match="does not overlap"):
        analyze.change(write_map("far.tif", transform=Affine.translation(900, 0) @ METRE), "old.tif")
