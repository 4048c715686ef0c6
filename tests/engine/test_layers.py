"""Vector layers as people keep them give what a clean one gives, in every role, or a sentence."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pyogrio
import pyproj
import pytest
import shapely
from scenes import write_town
from toys import COLOURS, NAMES, UTM, north_up, pixel_box, read_band, write_raster

import overflight
from overflight import analyze

# The layer's two halves are red and green. The map calls 10 columns of the red green.
MAP = np.repeat([[0] * 40 + [1] * 60], 80, 0).astype(np.uint8)
RED, GREEN = HALVES = [pixel_box(0, 0, 50, 70), pixel_box(50, 0, 100, 70)]
TO_DEGREES = pyproj.Transformer.from_crs(UTM, 4326, always_xy=True).transform
IN_DEGREES = list(shapely.transform(HALVES, TO_DEGREES, interleaved=False))


@pytest.fixture(autouse=True)
def class_map():
    write_raster("map.tif", MAP, names=NAMES)


def layer(path, shapes=HALVES, crs=UTM, labels=("red", "green"), field="class", kind="Unknown", **options):
    Path(path).parent.mkdir(exist_ok=True)
    wkb = np.array([each if isinstance(each, bytes) else shapely.to_wkb(each) for each in shapes], object)
    column = np.array(labels, object if isinstance(labels[0], str) else None)
    pyogrio.raw.write(path, wkb, [column], [field], crs=crs, geometry_type=kind, **options)
    return Path(path)


def zipped(name, file, inside=""):
    with zipfile.ZipFile(name, "w") as archive:
        for part in file.parent.iterdir():
            archive.write(part, inside + part.name)
        archive.writestr(f"__MACOSX/{inside}._{file.name}", "junk")
    return name


def without(ending, file):
    file.with_suffix(ending).unlink()
    return file


def in_capitals(file):
    for part in list(file.parent.iterdir()):
        part.rename(part.with_name(part.name.upper()))
    return file.with_name(file.name.upper())


def beside_points():
    layer("a.gpkg", shapely.centroid(HALVES), kind="Point", layer="wells")
    return layer("a.gpkg", kind="Polygon", layer="cover")


def among_others(file):
    layer(file, HALVES[::-1], layer="old")
    layer(file, layer="cover")
    return f"{file}:COVER"


def unclosed():
    rings = [list(shape.exterior.coords)[:-1] for shape in IN_DEGREES]
    features = [
        {"type": "Feature", "properties": {"class": name}, "geometry": {"type": "Polygon", "coordinates": [ring]}}
        for name, ring in zip(NAMES, rings, strict=False)
    ]
    text = json.dumps({"type": "FeatureCollection", "features": features}, indent=1)
    Path("a.geojson").write_text(text, encoding="utf-8-sig", newline="\r\n")
    return "a.geojson"


def in_an_odd_folder():
    layer("plain/a.shp")
    return shutil.move("plain", "!Ñandú 洪水; (2)") + "/a.shp"


SPIKE = shapely.Polygon([north_up() @ at for at in [(0, 0), (50, 0), (90, 0), (50, 0), (50, 70), (0, 70)]])
OVERLAPPING = shapely.MultiPolygon([pixel_box(0, 0, 30, 70), pixel_box(20, 0, 50, 70)])
NOWHERE = shapely.Polygon([(0, 0), (np.inf, 1), (1, 1)])
FORMS = {
    "other letter case": lambda: in_capitals(layer("s/a.shp", labels=["RED", " Green "], field="CLASS")),
    "multi-part": lambda: layer(
        "a.gpkg", [shapely.multipolygons([pixel_box(0, 0, 50, 9), pixel_box(0, 9, 50, 70)]), GREEN]
    ),
    "collection": lambda: layer("a.gpkg", [shapely.GeometryCollection([RED, GREEN.centroid]), GREEN]),
    "3D": lambda: layer("a.shp", shapely.force_3d(HALVES, 120), f"{UTM}+5773", kind="Polygon Z"),
    "curves": lambda: layer("a.gpkg", [b"\1\n\0\0\0\1\0\0\0" + shapely.LineString(s.exterior).wkb for s in HALVES]),
    "a spike": lambda: layer("a.gpkg", [SPIKE, GREEN]),
    "parts that overlap": lambda: layer("a.gpkg", [OVERLAPPING, GREEN]),
    "unclosed rings, from Notepad": unclosed,
    "empty shapes": lambda: layer(
        "a.gpkg", [None, shapely.Polygon(), NOWHERE, *IN_DEGREES], "EPSG:4326", ["x", "y", "z", "red", "green"]
    ),
    "a layer of points too": beside_points,
    "several layers": lambda: among_others("a.gpkg"),
    "zipped": lambda: zipped("a.zip", layer("s/a.shp")),
    "zipped with its folder": lambda: zipped("A (1)!.ZIP", layer("s/a.shp"), "parcels 2024/"),
    "several layers, zipped": lambda: zipped("a.zip", Path(among_others("s/a.gpkg")), "data/") + ":cover",
    "no .prj": lambda: without(".prj", layer("a.shp")),
    "no .prj, in degrees": lambda: without(".prj", layer("a.shp", IN_DEGREES, "EPSG:4326")),
    "GeoJSON in metres": lambda: layer("a.geojson", crs=None),
    "geodatabase": lambda: layer("a.gdb", kind="Polygon", driver="OpenFileGDB"),
    "KMZ": lambda: zipped("a.kmz", layer("s/doc.kml", IN_DEGREES, "EPSG:4326", driver="LIBKML")),
    "an odd folder": in_an_odd_folder,
}


@pytest.mark.filterwarnings("ignore:'crs' was not provided")
@pytest.mark.parametrize("form", FORMS)
def test_every_form_serves_as_truth_and_as_zones(form):
    path = FORMS[form]()
    scores = overflight.evaluate("map.tif", path)
    assert [each.iou for each in scores.classes.values()] == [40 / 50, 50 / 60, None]
    zones = analyze.areas("map.tif", zones=path).table("zones")
    assert [1e4 * zone["green_ha"] for zone in zones] == pytest.approx([700 / 16, 3500 / 16], rel=2e-3)


def test_an_area_of_interest_is_read_the_same_way(toy):
    image, path = write_raster("in.tif", COLOURS[MAP]), FORMS["zipped with its folder"]()
    overflight.segment(image, "part.tif", model=toy, aoi=path)
    assert np.array_equal(read_band("part.tif"), np.where(np.arange(80)[:, None] < 70, MAP, 255))


def test_buildings_and_roads_may_be_multi_part_3d_and_zipped():
    write_town()
    clean = analyze.flood("after.tif", before="before.tif", buildings="houses.gpkg", roads="osm.gpkg:lines").figures
    for name, multiple in (("houses", shapely.multipolygons), ("osm", shapely.multilinestrings)):
        meta, _, wkb, columns = pyogrio.raw.read(f"{name}.gpkg", layer=0)
        shapes = [*shapely.force_3d(multiple(shapely.from_wkb(wkb)[:, None]), 7), None]
        fields, columns = [field.upper() for field in meta["fields"]], [np.append(each, "") for each in columns]
        Path(name).mkdir()
        kind = f"{shapes[0].geom_type} Z"
        pyogrio.raw.write(f"{name}/a.shp", shapely.to_wkb(shapes), columns, fields, crs=meta["crs"], geometry_type=kind)
        zipped(f"{name}.zip", without(".prj", Path(name, "a.shp")), "export/")
    assert analyze.flood("after.tif", before="before.tif", buildings="houses.zip", roads="osm.zip").figures == clean


@pytest.mark.parametrize("codes", [[1, 20], [1.0, 20.0], ["01", "20.0"]])
def test_numeric_codes_are_named_by_a_legend(cli, codes):
    Path("legend.json").write_text('{"1": "red", "20": "green"}')
    assert cli("evaluate", "map.tif", layer("a.shp", labels=codes)).refused("--legend")
    assert overflight.evaluate("map.tif", "a.shp", legend="legend.json").classes["red"].iou == 0.8


def test_a_layer_that_cannot_be_used_names_the_cause(cli):
    Path(layer("text.shp", labels=["Süd", "Ost"], encoding="cp1252")).with_suffix(".cpg").write_text("UTF-8")
    Path("cut.zip").write_bytes(Path(FORMS["zipped"]()).read_bytes()[:200])
    among_others("two.gpkg")
    for path, words in {
        without(".shx", layer("alone.shp")): ".shx",
        without(".prj", layer("far.shp", shapely.transform(HALVES, lambda xy: xy + 1e5))): ".prj",
        layer("empty.gpkg", [None, shapely.Polygon()]): "holds no shapes",
        "text.shp": "encoding",
        "cut.zip": "cut off",
        "two.gpkg": "old, cover",
    }.items():
        assert cli("evaluate", "map.tif", path).refused(words)
        assert cli("analyze", "areas", "map.tif", "--zones", path).refused(words)
