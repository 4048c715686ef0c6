"""Runs the commands in the analyses' pages as they stand there, on the town of ``write_town``."""

import csv
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import shapely
from scenes import EQUAL_AREA, LAND_COVER, METRE, plot, write_layer, write_town
from toys import onnx_model, read_band, read_polygons, write_raster

from overflight.engine.models import catalogue

DOCS = Path(__file__).parents[3] / "docs"
COLOURS = np.array([[60, 200, 60], [200, 40, 40], [90, 90, 90], [40, 40, 200], [20, 90, 20], [220, 220, 60]], np.uint8)


def blocks(page, heading, language):
    section = (DOCS / page).read_text("utf-8").split(f"## {heading}\n")[1].split("\n## ")[0]
    return re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def fill_in(path, column, value):
    rows = rows_of(path)
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *({**row, column: value(row)}.values() for row in rows)])


@pytest.fixture
def run(cli, monkeypatch):
    """The bundled model gives way to one that picks the nearest colour."""
    write_town()
    for classes, image in (("before.tif", "town.tif"), ("after.tif", "flight.tif")):
        write_raster(image, COLOURS[read_band(classes)], crs=EQUAL_AREA, transform=METRE)
    centres = COLOURS.astype(np.float32) / 255
    constants = {"w": 100 * centres[..., None, None], "b": -50 * (centres**2).sum(1)}
    path = onnx_model(
        "nearest.onnx", [("Conv", ["x", "w", "b"], "y", {})], constants, class_names=dict(enumerate(LAND_COVER))
    )
    model = catalogue.open_model(path)
    monkeypatch.setattr(catalogue, "open_model", lambda _: model)

    def run_block(block):
        for command in block.replace("\\\n", " ").splitlines():
            assert (outcome := cli(*shlex.split(command)[1:])).status == 0, outcome

    return run_block


def write_osm(path):
    """As the OpenStreetMap site exports it: nodes, and ways with their tags."""
    ways = [(shape, {"building": "yes"}) for shape in read_polygons("houses.gpkg")["shape"]]
    tags = [
        {"highway": "primary"},
        {"highway": "primary", "bridge": "yes"},
        {"highway": "primary"},
        {"highway": "track"},
    ]
    ways += zip(read_polygons("osm.gpkg")["shape"], [*tags, {"waterway": "river"}], strict=True)
    nodes, elements = {}, []
    for number, (shape, given) in enumerate(ways, 1):
        parts = [f'<nd ref="{nodes.setdefault(tuple(at), len(nodes) + 1)}"/>' for at in shapely.get_coordinates(shape)]
        parts += [f'<tag k="{key}" v="{value}"/>' for key, value in given.items()]
        elements.append(f'<way id="{number}">{"".join(parts)}</way>')
    points = [f'<node id="{number}" lon="{x:.7f}" lat="{y:.7f}"/>' for (x, y), number in nodes.items()]
    Path(path).write_text(f'<?xml version="1.0"?>\n<osm version="0.6">{"".join(points + elements)}</osm>')


def test_a_land_use_map(run):
    parcels = [plot(10, 10, 40, 40), plot(15, 135, 55, 170), plot(100, 150, 140, 200), plot(200, 150, 300, 200)]
    write_layer("cadastre.gpkg", parcels, "EPSG:25832", "parcels", parcel=["1/1", "1/2", "2", "3"])
    Path("rules.csv").write_text(*blocks("analysis.md", "A land-use map", "csv"))
    first, sample, rest = blocks("analysis.md", "A land-use map", "sh")
    run(first)
    assert [row["land_use"] for row in rows_of("parcels.csv")] == [
        "residential",
        "residential",
        "farmland",
        "open space",
    ]
    fill_in("parcels.csv", "override", lambda row: "cemetery" * (row["parcel"] == "3"))
    run(sample)
    truth = read_band("before.tif")
    fill_in(
        "points.csv", "reference", lambda row: LAND_COVER[truth[int(5e6 - float(row["y"])), int(float(row["x"]) - 5e5)]]
    )
    run(rest)
    page = Path("land-use.html").read_text("utf-8")
    assert "cemetery" in page and "100.0 ± 0.0%" in page and "Stale" not in page


def test_a_flood(run):
    write_osm("town.osm")
    for block in blocks("analysis.md", "A flood", "sh"):
        run(block)
    assert [row["status"] for row in rows_of("buildings.csv")] == ["affected", "affected", "not observed", "dry", "dry"]
    assert {row["earlier_class"]: row["flooded_ha"] for row in rows_of("land-cover.csv")}["cropland"] == "0.16"
    assert "OpenStreetMap contributors" in Path("flood.html").read_text("utf-8")
    names = {}
    exec(*blocks("analysis-reference.md", "Python", "python"), names)
    assert names["flood"].figures["road_affected_m"] == pytest.approx(70, abs=1.5) and Path("both.html").exists()
