"""The inputs of ``interfaces.py``."""

import json

import numpy as np
import rasterio
import rasterio.shutil
import shapely
from analyses import write_layers
from measuring import JPEG, PROFILE, write_mosaic
from pyproj import Transformer
from rasterio import Affine

SIZES = {"small": (1024, 20, 1), "large": (8192, 2000, 5)}
"""The image's side, the images in the folder, and the length of the videos in units of 190 frames."""
FORMATS = {
    "in strips": "strips.tif",
    "JPEG TIFF": "jpeg.tif",
    "JPEG 2000": "image.jp2",
    "VRT": "image.vrt",
    "tiled DEFLATE": "image.tif",
}


def write_inputs(data, folder, side, images, length):
    if (folder / "flight.mp4").exists():
        return
    (folder / "folder").mkdir(parents=True, exist_ok=True)
    image = write_mosaic(data, folder / "image.tif", side)
    write_mosaic(data, folder / "strips.tif", side, tiled=False)
    write_mosaic(data, folder / "jpeg.tif", side, **JPEG)
    rasterio.shutil.copy(image, folder / "image.jp2", "JP2OpenJPEG")
    rasterio.shutil.copy(image, folder / "image.vrt", "VRT")
    with rasterio.open(image) as source:
        picture = np.ascontiguousarray(source.read().transpose(1, 2, 0))
    for number in range(images):
        top, left = (256 * (each % (side // 256)) for each in divmod(number, side // 256))
        place = {"transform": PROFILE["transform"] @ Affine.translation(256 * (number % 50), 256 * (number // 50))}
        with rasterio.open(folder / "folder" / f"{number}.tif", "w", "GTiff", 256, 256, **PROFILE | place) as file:
            file.write(picture[top : top + 256, left : left + 256].transpose(2, 0, 1))
    write_layers(folder, side)
    _write_labels(data, folder, side)
    _write_videos(data, folder, picture, length)


def _write_labels(data, folder, side):
    from toys import read_band, write_polygons

    import overflight

    names = [each["name"] for each in json.loads((data / "openearthmap/classes.json").read_text())]
    with rasterio.open(write_mosaic(data, folder / "truth.tif", side, truth=True), "r+") as file:
        file.update_tags(CLASS_NAMES=json.dumps(names))
        truth = file.read(1)
    overflight.segment(folder / "image.tif", folder / "map.tif", overwrite=True)
    mapped, chance = read_band(folder / "map.tif"), np.random.default_rng(0)
    drawn = np.hstack(
        [chance.choice(np.flatnonzero(mapped == each), 50) for each in range(len(names)) if each in mapped]
    )
    places = np.array(np.divmod(chance.permutation(drawn), side)[::-1])
    places = places[:, truth[*places[::-1]] != 255]
    points, labels = shapely.points(*PROFILE["transform"] @ (places + 0.5)), [names[at] for at in truth[*places[::-1]]]
    write_polygons(folder / "points.gpkg", points, PROFILE["crs"], reference=labels)
    dabs = slice(side // 50)
    write_polygons(folder / "dabs.gpkg", shapely.buffer(points[dabs], 1.5), PROFILE["crs"], **{"class": labels[dabs]})


def _write_videos(data, folder, picture, length):
    from flights import VirtualFlight
    from video import repeated, street_clip

    repeated(street_clip(data, folder.parent), folder / "street.mp4", length)
    to_degrees = Transformer.from_crs(PROFILE["crs"], 4326, always_xy=True).transform
    start = to_degrees(*PROFILE["transform"] @ (len(picture) / 2, len(picture) * 0.7))
    flight = VirtualFlight(start, 0, -90, 100, 12, 72, (1280, 720), 30)
    flight.record(folder / "flight.mp4", picture, PROFILE["transform"], PROFILE["crs"], 190 * length)
