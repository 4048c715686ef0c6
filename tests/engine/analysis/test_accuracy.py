import csv
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import shapely
from pytest import approx
from scenes import COVER, EQUAL_AREA, METRE, column, drawn, write_layer, write_map
from toys import north_up, read_polygons, write_raster

from overflight import OverflightError, analyze
from overflight.engine.analysis.accuracy import estimate
from overflight.engine.analysis.sampling import allocate

PAPER = ["deforestation", "gain", "forest", "non-forest"]
MAPPED = [("building", 0, 0, 30, 200), ("tree", 200, 0, 300, 100), (None, 100, 150, 200, 200)]
TRUE = drawn(("building", 0, 0, 45, 200), ("tree", 220, 0, 300, 100))


def labelled(name, **options):
    """A sample of map.tif, labelled from ``TRUE``."""
    rows = analyze.sample("map.tif", **options).table()
    for row in rows:
        x, y = ~METRE @ (row["x"], row["y"])
        row["reference"] = COVER[TRUE[int(y), int(x)]]
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    return rows


def test_the_known_answer_of_olofsson_et_al():
    grid, tops = north_up(30), [0, 80, 140, 1420]
    classes = np.repeat(np.arange(4, dtype=np.uint8), np.diff(tops, append=4000))[:, None].repeat(2500, 1)
    write_raster("map.tif", classes, crs=EQUAL_AREA, transform=grid, names=PAPER, compress="deflate")
    lines = ["x,y,reference"]
    for top, counts in zip(tops, [[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]], strict=True):
        lines += [
            "{},{},{}".format(*grid @ (at + 0.5, top + 0.5), name) for at, name in enumerate(np.repeat(PAPER, counts))
        ]
    Path("points.csv").write_text("\n".join(lines))
    result = analyze.accuracy("map.tif", "points.csv")
    assert np.round(column(result, "adjusted_ha")).tolist() == [21_158, 11_686, 285_770, 581_386]
    assert np.round(column(result, "adjusted_ci95_ha")).tolist() == [6_158, 3_756, 15_510, 16_282]
    assert [round(result.figures[key], 4) for key in ("overall_accuracy", "overall_accuracy_ci95")] == [0.9465, 0.0185]
    assert np.round(column(result, "users_pct")).tolist() == [88, 73, 93, 96]
    assert np.round(column(result, "producers_pct")).tolist() == [75, 85, 93, 96]


def test_the_intervals_hold_the_truth_95_times_in_100():
    rates, areas = np.array([[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.15, 0.15, 0.7]]), np.array([0.2, 0.3, 0.5])
    true = {"shares": areas @ rates, "users": rates.diagonal(), "producers": areas * rates.diagonal() / (areas @ rates)}
    chance = np.random.default_rng(0)
    runs = [estimate(chance.multinomial(200, rates), areas) for _ in range(1000)]
    for name, values in true.items():
        found = np.array([getattr(run, name) for run in runs])
        assert (abs(found[:, 0] - values) <= 1.96 * found[:, 1]).mean(0) == approx([0.95] * 3, abs=0.025)


def test_the_sample_is_seeded_blind_stratified_and_sized_for_its_target():
    write_map("map.tif", *MAPPED)
    rows = analyze.sample("map.tif", "points.gpkg").table()
    assert rows == analyze.sample("map.tif").table() != analyze.sample("map.tif", seed=2).table()
    assert not set(COVER) & {value for row in rows for value in row.values()}
    pixels = [tuple(map(int, ~METRE @ (row["x"], row["y"])))[::-1] for row in rows]
    assert len(set(pixels)) == len(rows) == len(read_polygons("points.gpkg")["shape"])
    # 400 points give a standard error of 0.02 at 80%, and the classes hold 39, 6 and 10 parts in 55.
    assert Counter(drawn(*MAPPED)[pixel] for pixel in pixels) == {0: 284, 1: 44, 4: 73}
    # Section 5.1.1 of the paper arrives at 641 points. Each class's part is rounded up here.
    assert 641 <= allocate(np.array([0.02, 0.015, 0.32, 0.645]), np.array([0.7, 0.6, 0.9, 0.95]), 0.01).sum() <= 644


def test_labelled_points_correct_the_areas_and_an_edit_makes_them_stale():
    write_map("map.tif", *MAPPED)
    rows = labelled("points.csv", target_error=0.01)
    result = analyze.accuracy("map.tif", "points.csv", ["a.html", "a.gpkg"])
    for row, true in zip(result.table(), (3.8, 0.9, 0.8), strict=True):
        assert abs(row["adjusted_ha"] - true) < row["adjusted_ci95_ha"] < 0.1
    points = shapely.points([(row["x"], row["y"]) for row in rows])
    write_layer("points.gpkg", points, "EPSG:4326", Truth=[COVER.index(row["reference"]) for row in rows])
    assert analyze.accuracy("map.tif", "points.gpkg").table() == result.table() and not result.stale

    write_map("map.tif", *MAPPED, ("building", 30, 0, 45, 200))
    assert "the map changed" in result.stale
    again = analyze.accuracy("map.tif", "points.csv", "again.csv")
    assert "edited after the sample was drawn" in again.stale and "Stale" in Path("again.csv").read_text("utf-8")


def test_drawn_points_find_their_pixels_again_under_another_shift():
    write_map("map.tif", *MAPPED)
    analyze.sample(analyze.placed("map.tif", shift=(30, 0)), "points.csv")
    rows = list(csv.DictReader(Path("points.csv").read_text("utf-8-sig").splitlines()))
    for row in rows:
        x, y = ~METRE @ (float(row["x"]) - 30, float(row["y"]))
        row["reference"] = COVER[drawn(*MAPPED)[int(y), int(x)]]
    with Path("points.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    assert analyze.accuracy("map.tif", "points.csv").figures["overall_accuracy"] == approx(1)


def test_open_and_doubtful_points_are_said_and_too_few_refused():
    write_map("map.tif", *MAPPED)
    labelled("points.csv")
    text = Path("points.csv").read_text()
    Path("points.csv").write_text(
        text.replace(",grass,", ",,", 5).replace(",grass,", ",?,", 2).replace(",tree,", ",other,", 1)
    )
    result = analyze.accuracy("map.tif", "points.csv")
    assert result.figures["points"] == 394 and column(result, "class")[-1] == "other"
    assert "5 points had no label" in result.limits[1] and "2 points could not be told" in result.limits[2]
    for edited, words in (
        (text.replace(",building,", ",,"), "label more for building"),
        (text.replace(",tree,", ",tre,"), "'tre' is none"),
    ):
        Path("points.csv").write_text(edited)
        with pytest.raises(OverflightError, match=words):
            analyze.accuracy("map.tif", "points.csv")
