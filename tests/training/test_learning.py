"""``learn``, through the command line and the API."""

import subprocess
import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import rasterio
from analyst import dab_largest_errors
from fields import PARENT, YELLOW, centres, dabs, fields, recall
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace as amended
from rasterio.crs import CRS
from toys import COLOURS, NAMES, north_up, patchwork, pixel_box, read_band, write_polygons, write_raster

import overflight
from overflight.engine.imagery.grid import Grid
from overflight.engine.models.catalogue import open_model
from overflight.engine.models.model import Tiling
from overflight.engine.runtimes.choice import open_runtime
from overflight.engine.segmentation.plan import TilePlan
from overflight.training.learning.ground import FOLDS, Folds, blocks_at
from overflight.training.learning.patches import Layout

WITH_YELLOW = [*NAMES, "Yellow"]


@pytest.fixture
def classes():
    truth = fields("fields.tif")
    write_raster("labels.tif", dabs(truth, centres(truth, YELLOW)[::4]), names=WITH_YELLOW, nodata=255)
    return truth


def mapped_by(model, image="fields.tif"):
    overflight.segment(image, "map.tif", model=model, overwrite=True)
    return read_band("map.tif")


def test_a_new_class_is_learnt_from_a_few_dabs_and_the_others_stay(cli, classes):
    outcome = cli("learn", "fields.tif", "labels.tif", "-o", "new.ofmodel", "--model", PARENT)
    assert outcome.status == 0 and "of the unpainted ground changed class" in outcome.out
    next_flight = fields("next.tif", seed=7)
    mapped = mapped_by("new.ofmodel", "next.tif")
    assert all(recall(mapped, next_flight, value) > 0.8 for value in range(4))
    model = open_model("new.ofmodel")
    assert model.card.legend.names == WITH_YELLOW and model.card.lineage.verdict.classes["Yellow"].gained == 1
    assert open_runtime(model).name == open_runtime(open_model(PARENT)).name


def test_a_learnt_class_survives_learning_where_it_does_not_occur(classes):
    overflight.learn("fields.tif", "labels.tif", "first.ofmodel", model=PARENT)
    plain = patchwork(256, 256, 64)
    write_raster("plain.tif", COLOURS[plain])
    write_raster("reds.tif", dabs(plain, centres(plain, 0) + centres(plain, 1)), names=NAMES, nodata=255)
    overflight.learn("plain.tif", "reds.tif", "second.ofmodel", model="first.ofmodel")
    assert recall(mapped_by("second.ofmodel"), classes, YELLOW) > 0.8


def test_dabs_at_the_errors_of_the_bundled_model_mend_the_rest_of_the_village(village):
    image, truth_file = village
    before = mapped_by("land-cover", image)
    with rasterio.open(truth_file) as file:
        truth, place = file.read(1), {"crs": file.crs, "transform": file.transform}
    labels, names = np.full(truth.shape, 255, np.uint8), open_model().card.legend.names
    dab_largest_errors(labels, truth, before, 12)
    overflight.learn(image, write_raster("dabs.tif", labels, names=names, nodata=255, **place), "mine.ofmodel")
    wrong = [np.mean((each != truth)[labels == 255]) for each in (before, mapped_by("mine.ofmodel", image))]
    assert wrong[1] < 0.8 * wrong[0]


@pytest.mark.parametrize("form", ["polygons", "one class", "numbers with a legend"])
def test_labels_in_other_forms_teach_the_same(cli, classes, form):
    boxes = [pixel_box(x - 12, y - 12, x + 12, y + 12) for x, y in centres(classes, YELLOW)[::4]]
    Path("legend.json").write_text('{"7": "yellow"}')
    arguments = {
        "polygons": [write_polygons("a.gpkg", boxes, CLASS=["yellow"] * len(boxes))],
        "one class": [write_polygons("b.geojson", boxes), "--class", "yellow"],
        "numbers with a legend": [write_polygons("c.gpkg", boxes, label=[7] * len(boxes)), "--legend", "legend.json"],
    }[form]
    assert cli("learn", "fields.tif", *arguments, "-o", "new.ofmodel", "--model", PARENT).status == 0
    mapped = mapped_by("new.ofmodel")
    assert all(recall(mapped, classes, value) > 0.8 for value in range(4))


def test_bare_numbers_are_the_models_classes_and_that_is_said(cli, classes):
    labels = dabs(classes, centres(classes, YELLOW))
    write_raster("bare.png", np.where(labels == YELLOW, 0, 255).astype(np.uint8), crs=None, driver="PNG")
    outcome = cli("learn", "fields.tif", "bare.png", "-o", "new.ofmodel", "--model", PARENT)
    assert "0 = red" in outcome.err and np.mean(mapped_by("new.ofmodel")[classes == YELLOW] == 0) > 0.8
    write_raster("beyond.tif", labels, nodata=255)
    assert cli("learn", "fields.tif", "beyond.tif", "-o", "b.ofmodel", "--model", PARENT).refused("--legend")


def test_inside_an_area_the_ground_between_polygons_is_not_their_class(classes):
    left = [(x, y) for x, y in centres(classes, YELLOW) if x < 256]
    write_polygons("yellow.gpkg", [pixel_box(x - 32, y - 32, x + 32, y + 32) for x, y in left])
    write_polygons("area.gpkg", [pixel_box(0, 0, 256, 512)])
    overflight.learn("fields.tif", "yellow.gpkg", "new.ofmodel", model=PARENT, class_name="yellow", aoi="area.gpkg")
    mapped, truth = mapped_by("new.ofmodel")[:, 256:] == YELLOW, classes[:, 256:] == YELLOW
    assert (mapped & truth).sum() / (mapped | truth).sum() > 0.75


def test_labels_that_teach_nothing_get_a_sentence(cli, classes, toy):
    def learn(labels, *more):
        return cli("learn", "fields.tif", labels, "-o", "new.ofmodel", "--model", PARENT, *more)

    empty = np.full_like(classes, 255)
    assert learn(write_raster("empty.tif", empty, names=NAMES)).refused("labels no part")
    assert learn(write_raster("blank.tif", empty)).refused("labels no part")
    assert learn(write_raster("far.tif", classes, names=WITH_YELLOW, transform=north_up(x=600_000))).refused("no part")
    assert learn(write_polygons("far.gpkg", [pixel_box(9000, 0, 9100, 50)], label=["red"])).refused("Nothing in")
    assert learn("labels.tif", "--model", toy).refused("ONNX", "cannot learn")
    assert learn("labels.tif", "--thorough", "--minutes", "nan").refused("minutes")
    assert cli("learn", "fields.tif", "labels.tif", "-o", "new.ofmodel", "--new").refused("two classes")
    assert not list(Path().glob("*.ofmodel")) and not list(Path().glob(".*"))


def test_a_learnt_model_keeps_its_parents_terms_but_not_its_scores(classes):
    contents = open_model(PARENT).contents()
    replace(contents, card=amended(contents.card, licence="CC BY-NC", non_commercial=True)).write(Path("nc.ofmodel"))
    card = overflight.learn("fields.tif", "labels.tif", "new.ofmodel", model="nc.ofmodel")
    assert card.label == "new (non-commercial)" and card.licence == "CC BY-NC" and card.scores is None
    assert set(contents.card.data) < set(card.data)


def test_scores_come_from_ground_that_was_not_trained_on():
    """Each square has a class of its own, so only a fit that has seen a square could know its label."""
    colours = np.array(list(product((30, 220), repeat=3)), np.uint8).reshape(2, 4, 3)
    labels = np.full((512, 1024), 255, np.uint8)
    for number, (row, column) in enumerate(np.ndindex(2, 4)):
        labels[256 * row + 112 : 256 * row + 144, 256 * column + 112 : 256 * column + 144] = number
    write_raster("cube.tif", np.where(labels[..., None] == 255, 114, colours.repeat(256, 0).repeat(256, 1)))
    write_raster("own.tif", labels, names=[f"field {number}" for number in range(8)], nodata=255)
    verdict = overflight.learn("cube.tif", "own.tif", "new.ofmodel").lineage.verdict
    assert verdict.after == 0 and "blocks of ground" in verdict.summary
    assert np.mean(mapped_by("new.ofmodel", "cube.tif")[labels != 255] == labels[labels != 255] + 8) > 0.3


def test_ground_that_the_parent_learnt_from_is_not_scored_again():
    truth = fields("fields.tif", 1024)
    write_raster("labels.tif", dabs(truth, centres(truth, YELLOW)), names=WITH_YELLOW, nodata=255)
    first = overflight.learn("fields.tif", "labels.tif", "1.ofmodel", model=PARENT).lineage.verdict
    assert first.before == 0 and first.after > 0.8 and not first.worse
    assert overflight.learn(
        "fields.tif", "labels.tif", "2.ofmodel", model="1.ofmodel"
    ).lineage.verdict.summary.startswith("There are too few labels")


def layout_of(width, height, crs=None, step=1):
    grid = Grid(width, height, north_up(), crs) if crs else Grid(width, height)
    return Layout("a", grid, TilePlan.cover(grid.box, (step, step), Tiling((256, 256))), (step, step), 1)


@given(st.integers(1, 900), st.integers(1, 900), st.sampled_from([0.6, 1, 1.7]))
def test_each_pixel_is_owned_by_one_tile_that_holds_it(width, height, step):
    layout = layout_of(width, height, step=step)
    owners = np.zeros((layout.plan.rows.length, layout.plan.columns.length), int)
    for index, own in layout.owned.items():
        assert own & layout.plan.tile(index) == own
        owners[own.top : own.bottom, own.left : own.right] += 1
    assert (owners == 1).all()


@given(st.integers(0, 5000), st.integers(0, 5000), st.integers(-20, 20), st.integers(-20, 20), st.booleans())
def test_a_trial_never_trains_next_to_what_it_holds_out(column, row, right, down, placed):
    layout = layout_of(6000, 6000, CRS.from_epsg(32633) if placed else None)
    blocks = blocks_at(layout, np.array([column, column + right]), np.array([row, row + down]))
    images, folds = np.zeros(2, int), Folds({})
    (fold,) = [fold for fold in range(FOLDS) if folds.held_out(fold, blocks, images)[0]]
    assert not folds.trains(fold, blocks, images).any()


def test_photos_are_held_out_in_runs_with_a_gap():
    folds, images = Folds.of(dict.fromkeys(range(12), layout_of(99, 99))), np.arange(12)
    assert np.flatnonzero(folds.held_out(1, None, images)).tolist() == [4, 5, 6, 7]
    assert np.flatnonzero(folds.trains(1, None, images)).tolist() == [0, 1, 2, 9, 10, 11]


def test_learn_needs_no_torch(classes):
    code = f"import overflight, sys; overflight.learn('fields.tif', 'labels.tif', 'n.ofmodel', model={str(PARENT)!r})"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules"], check=True)


def test_fine_tuning_changes_the_whole_network_and_learns_the_class(cli, classes):
    outcome = cli(
        "learn", "fields.tif", "labels.tif", "-o", "n.ofmodel", "--model", PARENT, "--thorough", "--minutes", 0.1
    )
    assert outcome.status == 0, outcome
    mapped, weights = mapped_by("n.ofmodel"), [open_model(each).weights() for each in (PARENT, "n.ofmodel")]
    assert all(recall(mapped, classes, value) > 0.8 for value in range(4))
    assert (weights[0]["encoder.conv1.weight"] != weights[1]["encoder.conv1.weight"]).any()
