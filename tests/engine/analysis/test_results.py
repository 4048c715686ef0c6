"""What all analyses share: tables in, files out, staleness, and users' text that stays text."""

import csv
import json
import re
from pathlib import Path

import openpyxl
import pyogrio
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from scenes import column, plot, write_layer, write_map, write_town
from toys import COLOURS, patchwork, read_polygons, write_raster

import overflight
from overflight import Cancelled, OverflightError, analyze
from overflight.engine.conditions import parse_conditions
from overflight.engine.storage.records import as_number
from overflight.engine.storage.tables import write_table

POINTS = [["x", "y", "reference"], *([500_000.5 + at, 4_999_990.5, ("grass", "tree")[at > 6]] for at in range(9))]
PLAIN = "\n".join(",".join(map(str, row)) for row in POINTS)


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


@pytest.mark.parametrize(
    "text",
    [
        PLAIN.replace(",", ";"),
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace(",", "\t").replace("500000.", "500.000,").replace("4999990.", "4 999 990,"),
        re.sub(r"(\d+)\.5", r'"\1,5"', PLAIN),
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.upper().replace(",", " , "),
        "\n,,\n" + PLAIN.replace("\n", ",\n\n") + "\n,,\n",
        "Field check, May; by the river\nsep=,\n\n" + PLAIN,
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    write_map("map.tif")
    Path("points.csv").write_bytes(text.encode())
    assert column(analyze.accuracy("map.tif", "points.csv"), "adjusted_ha") == pytest.approx([6 * 7 / 9, 6 * 2 / 9])


def test_a_workbook_is_read_and_a_doubtful_table_names_its_line():
    write_map("map.tif")
    write_table(Path("points.xlsx"), POINTS[0], POINTS[1:], overwrite=False)
    assert analyze.accuracy("map.tif", "points.xlsx").figures["points"] == 9
    for text, words in (
        (PLAIN.replace(".", ","), "line 2: there are more cells"),
        (PLAIN.replace("500003.5", "n/a"), "line 5: x is 'n/a'"),
        (PLAIN.replace("reference", "what"), "no header row with x, y and reference"),
        (PLAIN.replace("4999990", "48"), "No point of points.csv lies on the map"),
    ):
        Path("points.csv").write_text(text)
        with pytest.raises(OverflightError, match=words):
            analyze.accuracy("map.tif", "points.csv")


@given(st.integers(-(10**11), 10**11), st.sampled_from([",.", ".,", " ,", "'."]))
def test_numbers_read_in_any_spelling(hundredths, marks):
    assert as_number(f"{hundredths / 100:,.2f}".translate(str.maketrans(",.", marks))) == hundredths / 100


@given(st.text("ab =<>!,+'\"dnor", max_size=20))
def test_any_text_is_a_condition_or_is_refused(text):
    try:
        assert all(each.names and each.values for part in parse_conditions(text) for each in part)
    except OverflightError as error:
        assert "is not a condition" in str(error)


def test_names_stay_text_in_every_output(cli):
    names = ["=1+1", "<script>alert(1)</script>", "{{ 7 * 7 }} 洪水"]
    write_map("map.tif", (names[1], 0, 0, 100, 200), (names[2], 0, 0, 9, 9), names=names)
    write_layer("z.gpkg", [plot(0, 0, 100, 200), plot(100, 0, 300, 200)], layer="z", name=names[:2], GEOM_=[1, 2])
    outputs = ["a.csv", "a.xlsx", "a.gpkg", "a.html", "a.geojson"]
    analyze.areas("map.tif", outputs, zones="z.gpkg", groups={"<b>": names[:1]}, rules=[("@x", '"=1+1" > 50')])
    assert [(row["name"], row["land_use"]) for row in rows_of("a.csv")] == [
        ("'=1+1", "unclassified"),
        (names[1], "'@x"),
    ]
    cells = [cell for sheet in openpyxl.load_workbook("a.xlsx") for row in sheet.iter_rows() for cell in row]
    assert "=1+1_ha" in [cell.value for cell in cells] and not [cell for cell in cells if cell.data_type == "f"]
    assert read_polygons("a.gpkg")["name"].tolist() == read_polygons("a.geojson")["name"].tolist() == names[:2]
    page = Path("a.html").read_text("utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page and "&lt;b&gt;" in page and names[2] in page
    assert all(source.startswith("data:") for source in re.findall(r'(?:src|href)="([^"]*)', page))
    assert names[1] in cli("analyze", "areas", "map.tif").out


def test_a_zones_own_fields_keep_their_types():
    write_map("map.tif")
    features = [{"fid": 7, "geom": "a", "storeys": 2, "sold": "2020-05-01"}, {"fid": 7, "geom": "b", "storeys": None}]
    shape = {"type": "Polygon", "coordinates": [[[10.9, 47.9], [11.1, 47.9], [11, 48.1], [10.9, 47.9]]]}
    features = [{"type": "Feature", "geometry": shape, "properties": each} for each in features]
    Path("z.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    analyze.areas("map.tif", ["a.csv", "a.gpkg", "a.shp"], zones="z.geojson")
    assert [(row["own_fid"], row["storeys"], row["sold"]) for row in rows_of("a.csv")] == [
        ("7", "2", "2020-05-01"),
        ("7", "", ""),
    ]
    info = pyogrio.read_info("a.gpkg", "zones")
    assert dict(zip(info["fields"], info["dtypes"], strict=True))["storeys"] == "int64"


def test_results_are_kept_combined_and_marked_stale(cli):
    write_town()
    outputs = ["-o", "flood.ofresult", "-o", "flood.gpkg", "-o", "houses.csv:buildings"]
    run = cli(
        "analyze", "flood", "after.tif", "--before", "before.tif", "--buildings", "houses.gpkg", *outputs, "--json"
    )
    assert json.loads(run.out)["figures"]["buildings_affected"] == 2 and len(rows_of("houses.csv")) == 5
    assert {"buildings", "roads", "bridges", "water", "zones", "about"} <= set(pyogrio.list_layers("flood.gpkg")[:, 0])
    assert cli("analyze", "areas", "before.tif", "-o", "areas.ofresult").status == 0
    Path("houses.gpkg").touch()
    assert cli("analyze", "status", "flood.ofresult", "areas.ofresult").status == 0

    Path("houses.gpkg").unlink()
    write_layer("houses.gpkg", [plot(0, 0, 9, 9)])
    status = cli("analyze", "status", "flood.ofresult", "areas.ofresult")
    assert status.status == 1 and "the footprints changed" in status.out and "Areas. Up to date." in status.out
    assert cli("analyze", "report", "flood.ofresult", "areas.ofresult", "-o", "r.html", "--author", "<me>").status == 0
    page = Path("r.html").read_text("utf-8")
    assert page.count("Stale:") == 1 and page.count('class="map"') == 2 and "&lt;me&gt;" in page
    analyze.write(analyze.load("flood.ofresult")[0], "late.geojson")
    assert "Stale" in read_polygons("late.geojson")["caveat"][0]
    assert cli("analyze", "status", "after.tif").refused("not the saved result")


def test_outputs_are_checked_first_and_replace_no_input(cli):
    write_town()
    areas = ("analyze", "areas", "after.tif", "--zones", "districts.gpkg")
    assert cli(*areas, "-o", "districts.gpkg", "--overwrite").refused("replace the input")
    assert cli(*areas, "-o", "houses.gpkg").refused("--overwrite")
    assert cli(*areas, "-o", "a.pdf").refused("picks no format")
    assert cli(*areas, "-o", "a.csv", "-o", "b.csv:nope").refused("zones, classes") and not Path("a.csv").exists()
    assert cli(*areas, "--grid", "10").refused("not both") and cli(*areas, "--shift", "5000,0").refused("1,000 m")
    assert cli("analyze", "areas", write_raster("image.tif", COLOURS[patchwork(9, 9)])).refused("segment it first")
    assert cli("analyze", "areas", "after.tif", "--grid", "0.01").refused("250,000 cells")

    def stop(share):
        raise Cancelled

    with pytest.raises(Cancelled):
        analyze.flood("after.tif", "a.csv", progress=stop)
    assert not Path("a.csv").exists()


def test_segment_and_export_write_a_table_and_a_report(cli, toy):
    classes = patchwork(300, 300)
    write_raster("image.tif", COLOURS[classes])
    run = cli("segment", "image.tif", "-o", "a.csv", "-o", "a.html", "--model", toy)
    assert run.status == 0 and run.out.splitlines() == ["Wrote a.csv", "Wrote a.html"]
    assert float(rows_of("a.csv")[1]["share_pct"]) == pytest.approx(100 * (classes == 1).mean(), abs=1e-3)
    assert "green" in Path("a.html").read_text("utf-8")


def test_an_approximate_map_says_so_in_all_that_is_made_from_it(cli):
    reason = "It was fused from video."
    write_map("map.tif", ("water", 0, 0, 50, 50), edit=lambda file: file.update_tags(APPROXIMATE=reason))
    overflight.export("map.tif", ["a.tif", "a.shp", "a.csv", "a.html"])
    with rasterio.open("a.tif") as file:
        assert file.tags()["APPROXIMATE"] == reason
    assert set(read_polygons("a.shp")["caveat"]) == {reason}
    assert reason in rows_of("a.csv")[0]["caveat"] and reason in Path("a.html").read_text("utf-8")
    assert f"The earlier map is approximate. {reason}" in cli("analyze", "change", "a.tif", write_map("b.tif")).err
