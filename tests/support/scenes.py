"""Maps for the analyses, drawn from rectangles on a grid where a pixel is exactly one square metre."""

import numpy as np
import shapely
from toys import north_up, pixel_box, write_polygons, write_raster

EQUAL_AREA = "+proj=laea +lat_0=48 +lon_0=11 +x_0=500000 +y_0=5000000 +datum=WGS84 +units=m"
METRE = north_up(1)
COVER = ["grass", "building", "road", "water", "tree", "cropland", "pool", "flooded building", "flooded road"]
LAND_COVER = COVER[:6]


def drawn(*rectangles, size=(200, 300), names=COVER):
    """Each is a class's name, or None for no data, then left, top, right and bottom."""
    classes = np.zeros(size, np.uint8)
    for name, left, top, right, bottom in rectangles:
        classes[top:bottom, left:right] = 255 if name is None else names.index(name)
    return classes


def write_map(path, *rectangles, size=(200, 300), names=COVER, **options):
    options = {"crs": EQUAL_AREA, "transform": METRE, "nodata": 255} | options
    return write_raster(path, drawn(*rectangles, size=size, names=names), names=names, **options)


def plot(left, top, right, bottom):
    return pixel_box(left, top, right, bottom, METRE)


def line(*points):
    return shapely.LineString([METRE @ point for point in points])


def write_layer(path, shapes, crs=EQUAL_AREA, layer=None, **fields):
    """The shapes are given on the maps' grid, and written in ``crs``."""
    from pyproj import Transformer

    change = Transformer.from_crs(EQUAL_AREA, crs, always_xy=True).transform
    return write_polygons(path, shapely.transform(shapes, change, interleaved=False), crs, layer, **fields)


def column(result, name, table=None):
    return [row[name] for row in result.table(table)]


def write_town():
    """A river runs down columns 140 to 160, and the flood spreads 40 m west of it.

    The main road crosses on a bridge. Of five houses, one stands in the water, one has water along a wall, one is
    ringed by trees and two are dry. The second road leads under trees and then into the flood.
    """
    houses = [(110, 20, 120, 30), (90, 50, 100, 60), (30, 150, 40, 160), (20, 20, 30, 30), (200, 20, 210, 30)]
    river, roads = ("water", 140, 0, 160, 200), [("road", 0, 96, 300, 104), ("road", 0, 126, 130, 134)]
    fixed = [("tree", 20, 120, 50, 170), *(("building", *house) for house in houses)]
    before = [("cropland", 100, 160, 140, 200), river, *roads, *fixed]
    write_map("before.tif", *before, names=LAND_COVER)
    write_map("after.tif", *before, ("water", 100, 0, 140, 200), *fixed, names=LAND_COVER)
    write_layer("houses.gpkg", [plot(*house) for house in houses], "EPSG:4326", name=list("ABCDE"))
    ways = [line((0, 100), (140, 100)), line((140, 100), (160, 100)), line((160, 100), (300, 100))]
    ways += [line((0, 130), (130, 130)), line((150, -50), (150, 250))]
    tags = {
        "highway": ["primary", "primary", "primary", "track", ""],
        "waterway": ["", "", "", "", "river"],
        "other_tags": ["", '"bridge"=>"yes","layer"=>"1"', "", "", ""],
    }
    write_layer("osm.gpkg", ways, "EPSG:4326", "lines", osm_id=list("12345"), **tags)
    write_layer("osm.gpkg", [plot(*house) for house in houses], "EPSG:4326", "multipolygons", building=["yes"] * 5)
    write_layer("districts.gpkg", [plot(0, 0, 300, 100), plot(0, 100, 300, 200)], name=["North", "South"])
