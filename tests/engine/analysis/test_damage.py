import csv
from pathlib import Path

import pytest
from scenes import column, plot, write_layer, write_map

from overflight import OverflightError, analyze

HOUSES = [(left, 20, left + 20, 40) for left in range(10, 250, 40)]


@pytest.fixture(autouse=True)
def storm():
    """From the left, they lose nothing, 30%, 60% and all; the fifth is under trees and the sixth has no data."""
    standing = [("building", *house) for house in HOUSES]
    write_map("before.tif", *standing)
    lost = [("grass", 50, 20, 56, 40), ("grass", 90, 20, 102, 40), ("road", *HOUSES[3])]
    write_map("after.tif", *standing, *lost, ("tree", 170, 20, 185, 40), (None, 200, 0, 300, 200))
    write_layer("houses.gpkg", [plot(*house) for house in HOUSES], "EPSG:4326", name=list("ABCDEF"))


@pytest.mark.parametrize("given", [{"before": "before.tif"}, {"buildings": "houses.gpkg"}])
def test_buildings_are_ranked_by_what_they_lost(given):
    result = analyze.damage("after.tif", **given)
    assert column(result, "lost_pct")[:4] == [100, 60, 30, 0] and column(result, "rank") == [1, 2, 3, 4, 5, 6]
    grades = ["destroyed", "major damage", "minor damage", "no damage", "not observed", "not observed"]
    assert column(result, "suggested_grade") == grades and column(result, "grade") == [None] * 6
    assert result.title == "Damage screening"


def test_a_footprint_that_is_too_large_or_was_never_built_is_no_damage():
    write_layer("loose.gpkg", [plot(5, 15, 35, 45), plot(10, 100, 30, 120)])
    result = analyze.damage("after.tif", before="before.tif", buildings="loose.gpkg")
    assert column(result, "suggested_grade") == ["no damage", "not observed"]


@pytest.mark.parametrize("given", [{"before": "before.tif"}, {"buildings": "houses.gpkg"}])
def test_grades_come_back_from_the_exported_table(given):
    analyze.damage("after.tif", "list.csv", **given)
    rows = list(csv.DictReader(Path("list.csv").read_text("utf-8-sig").splitlines()))

    def graded(grade):
        rows[1]["grade"] = grade
        with Path("graded.csv").open("w", newline="") as file:
            csv.writer(file).writerows([rows[0], *(row.values() for row in reversed(rows))])
        return analyze.damage("after.tif", grades="graded.csv", **given)

    result = graded("No-Damage")
    assert column(result, "status")[:3] == ["destroyed", "no damage", "minor damage"]
    assert (result.figures["reviewed"], result.figures["no_damage"], result.figures["major_damage"]) == (1, 2, 0)
    with pytest.raises(OverflightError, match="line 6: 'gone' is none of no damage"):
        graded("gone")


def test_it_needs_to_know_what_stood_there():
    with pytest.raises(OverflightError, match="an earlier map, or footprints"):
        analyze.damage("after.tif")
