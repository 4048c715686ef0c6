"""Scores against every form of truth."""

import json
from pathlib import Path

import numpy as np
import pyproj
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from rasterio import Affine, warp
from toys import COLOURS, NAMES, UTM, north_up, pixel_box, write_polygons, write_raster

import overflight
from overflight.engine.maps.legend_file import read_legend

# The truth is half red and half green. The map calls 10 columns of the red green.
TRUTH = np.repeat([[0] * 50 + [1] * 50], 80, 0).astype(np.uint8)
MAP = np.repeat([[0] * 40 + [1] * 60], 80, 0).astype(np.uint8)
IOU = {"red": 40 / 50, "green": 50 / 60, "blue": None}
HALVES = [pixel_box(0, 0, 50, 80), pixel_box(50, 0, 100, 80)]


@pytest.fixture(autouse=True)
def class_map():
    write_raster("map.tif", MAP, names=NAMES)


def iou(truth, **options):
    return {name: each.iou for name, each in overflight.evaluate("map.tif", truth, **options).classes.items()}


def legend_file(entries):
    Path("legend.json").write_text(json.dumps(entries))
    return "legend.json"


def test_all_scores_of_a_known_case(cli):
    result = json.loads(cli("evaluate", "map.tif", write_raster("t.tif", TRUTH, names=NAMES), "--json").out)
    assert [result[key] for key in ("miou", "mpa", "f1", "oa")] == pytest.approx(
        [49 / 60, 0.9, (8 / 9 + 10 / 11) / 2, 0.9]
    )
    assert [result["classes"]["red"][key] for key in ("iou", "precision", "recall", "f1")] == [0.8, 1, 0.8, 8 / 9]
    assert result["classes"]["blue"]["iou"] is None
    assert result["confusion"]["pixels"] == [[3200, 800, 0], [0, 4000, 0], [0, 0, 0]]
    table = cli("evaluate", "map.tif", "t.tif").out
    assert "mIoU 81.7" in table and "n/a" in table


def test_classes_match_by_name_and_not_by_position():
    assert iou(write_raster("t.tif", 2 - TRUTH, names=["BLUE", " Green", "Red"])) == IOU


def test_a_legend_that_differs_needs_a_mapping(cli):
    assert cli("evaluate", "map.tif", write_raster("t.tif", TRUTH)).refused("--legend")
    truth = write_raster("t.tif", TRUTH, names=["roof", "lawn"])
    assert cli("evaluate", "map.tif", truth).refused("roof, lawn", "--match")
    assert iou(truth, matches={"roof": "red", "Lawn": "green"}) == IOU
    assert iou(truth, matches={"roof": "red", "lawn": ["green", "blue"]}) == {"red": 0.8, "green + blue": 5 / 6}
    assert iou(truth, matches={"roof": "red", "lawn": []}) == {"red": 0.8, "green": 0, "blue": None}
    result = cli("evaluate", "map.tif", truth, "--match", "roof=red", "--match", "lawn=*", "--json")
    assert json.loads(result.out)["miou"] == 0.8


def test_a_colour_mask_is_decoded_by_its_own_legend_only(cli):
    mask = write_raster("t.png", COLOURS[TRUTH + 1], crs=None, driver="PNG")
    assert cli("evaluate", "map.tif", mask).refused("legend")
    entries = [{"name": "green", "color": "#2828C8"}, {"Name": "red", "Colour": [40, 200, 40]}]
    assert iou(mask, legend=legend_file(entries)) == IOU
    assert cli("evaluate", "map.tif", mask, "--legend", legend_file(entries[:1])).refused("#28c828")


def test_a_renumbered_palette_is_decoded_by_colour():
    palette = {0: (0, 255, 0), 1: (255, 0, 0)}
    mask = write_raster("t.tif", 1 - TRUTH, edit=lambda file: file.write_colormap(1, palette))
    assert (
        iou(mask, legend=legend_file([{"name": "red", "color": "#ff0000"}, {"name": "green", "color": "#00ff00"}]))
        == IOU
    )


def test_a_mask_in_a_data_set_finds_its_legend():
    Path("set/val/masks").mkdir(parents=True)
    Path("set/classes.json").write_text('["green", "red"]', encoding="utf-8-sig")
    assert iou(write_raster("set/val/masks/a.tif", 1 - TRUTH)) == IOU


def test_truth_on_other_grids():
    fine = TRUTH.repeat(3, 0).repeat(3, 1)
    assert iou(write_raster("a.tif", fine, names=NAMES, transform=north_up(0.25 / 3))) == IOU
    assert iou(write_raster("b.tif", fine, names=NAMES, crs=None)) == IOU
    part = write_raster("c.tif", TRUTH[10:, 30:], names=NAMES, transform=north_up() @ Affine.translation(30, 10))
    assert iou(part) == {**IOU, "red": 0.5}
    degrees, transform = warp.reproject(
        fine, src_crs=UTM, src_transform=north_up(0.25 / 3), dst_crs="EPSG:4326", dst_nodata=255
    )
    moved = write_raster("d.tif", degrees[0], names=NAMES, crs="EPSG:4326", transform=transform)
    assert iou(moved) == pytest.approx(IOU, abs=0.005)


def test_truth_that_cannot_be_placed_or_named_is_refused(cli):
    assert cli("evaluate", "map.tif", write_raster("a.tif", TRUTH[:70], names=NAMES, crs=None)).refused("100×70")
    far = write_raster("b.tif", TRUTH, names=NAMES, transform=north_up(x=600_000))
    assert cli("evaluate", "map.tif", far).refused("no part")
    assert cli("evaluate", "map.tif", write_raster("c.tif", 7 * TRUTH, names=NAMES)).refused("value 7")
    assert cli("evaluate", "map.tif", write_polygons("d.gpkg", HALVES, kind=["a", "b"])).refused("kind", "--field")


def test_polygons_in_another_crs_with_names_or_codes():
    to_mercator = pyproj.Transformer.from_crs(UTM, "EPSG:3857", always_xy=True).transform
    shapes = shapely.force_3d(shapely.transform(HALVES, to_mercator, interleaved=False))
    truth = write_polygons("t.gpkg", shapes, "EPSG:3857", CLASS=["Red", "green "], code=[10.0, 20.0])
    assert iou(truth) == IOU
    assert iou(truth, field="Code", legend=legend_file({"10": "red", "20": "green"})) == IOU


def test_a_layer_is_chosen_when_there_are_several(cli):
    write_polygons("t.gpkg", HALVES, layer="cover", label=["red", "green"])
    write_polygons("t.gpkg", HALVES, layer="parcels")
    assert cli("evaluate", "map.tif", "t.gpkg").refused("cover, parcels")
    assert iou("t.gpkg:Cover") == IOU


@pytest.mark.parametrize("options", [{"class_name": "green"}, {}])
def test_outlines_of_one_class_count_false_alarms_inside_the_area_only(options):
    truth = write_polygons("t.gpkg", HALVES[1:], label=["green"])
    aoi = write_polygons("aoi.gpkg", [pixel_box(45, 0, 75, 80)])
    assert iou(truth, aoi=aoi, **options) == {"red": None, "green": 25 / 30, "blue": None}
    assert iou(truth, **options)["green"] == 50 / 60


def test_a_black_and_white_mask_of_one_class():
    assert iou(write_raster("t.tif", 255 * TRUTH), class_name="green")["green"] == 50 / 60


def test_ground_outside_the_polygons_and_no_data_are_not_scored():
    truth = write_polygons("t.gpkg", [pixel_box(30, 0, 50, 80), pixel_box(50, 0, 70, 80)], label=["red", "green"])
    write_raster("map.tif", np.where(np.arange(100) == 69, 255, MAP).astype(np.uint8), names=NAMES)
    assert iou(truth) == {"red": 0.5, "green": 19 / 29, "blue": None}


def test_folders_are_pooled(cli):
    for name, mapped in (("a", MAP), ("b", TRUTH)):
        write_raster(f"maps/{name}.tif", mapped, names=NAMES)
        write_raster(f"truth/{name}.tif", TRUTH, names=NAMES)
    assert json.loads(cli("evaluate", "maps", "truth", "--json").out)["classes"]["red"]["iou"] == 0.9


KEYS = st.sampled_from(["name", "color", "value", "classes", "0", "x"])
LEAVES = st.none() | st.floats() | st.integers() | st.sampled_from(["a", "", "#00ff00", "#12", "3"])


@given(st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner), max_leaves=10))
def test_any_json_is_a_legend_or_a_sentence(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "legend.json"
    path.write_text(json.dumps(content))
    try:
        assert read_legend(path).palette()[0, 3] == 255
    except overflight.OverflightError as error:
        assert "legend.json" in str(error)
