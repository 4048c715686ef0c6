"""Time and memory as inputs grow, and in other formats. Whole processes.

python tests/benchmarks/sizes.py DATA WORK_FOLDER [growth] [polygons] [formats]
"""

import sys
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
from measuring import OVERFLIGHT, PROFILE, timed, write_mosaic

JPEG = {"compress": "jpeg", "photometric": "ycbcr"}


def segment(title, image, output, *options):
    timed(title, *OVERFLIGHT, "segment", image, "-o", output, "--overwrite", *options)


def growth(data, work):
    for side in (6325, 20_000):
        image = write_mosaic(data, work / f"{side}.tif", side, **JPEG)
        segment(f"{side**2 / 1e6:.0f} megapixels to polygons", image, work / "grown.gpkg")
    # A corridor along the diagonal holds 61 megapixels.
    sparse = write_mosaic(data, work / "sparse.tif", 60_000, within=lambda at: at[0] == at[1], sparse_ok=True, nodata=0)
    segment("A sparse 60,000² file with 61 megapixels of data, to polygons", sparse, work / "grown.gpkg")


def polygons(data, work):
    def export(title, classes):
        shape = {"height": len(classes), "width": len(classes), "count": 1}
        with rasterio.open(work / "classes.tif", "w", "GTiff", tiled=True, **PROFILE | shape) as file:
            file.write(classes, 1)
        timed(title, *OVERFLIGHT, "export", work / "classes.tif", "-o", work / "p.gpkg", "--min-area", 0, "--overwrite")

    for cells in (575, 1150):
        # With 8 classes, three of four random cells start a region of their own.
        noise = np.random.default_rng(0).integers(8, size=(cells, cells), dtype=np.uint8).repeat(4, 0).repeat(4, 1)
        export(f"Polygons of noise, {0.75 * cells**2 / 1e6:.2g} million regions", noise)
    for side in (8000, 16_000):
        along = np.arange(side)
        bend = np.rint(6 * np.sin(along / 23)).astype(int)
        streets = np.array([np.roll(along % 160 < 14, shift) for shift in bend])
        export(f"Polygons of one road network that spans {side:,}²", (streets | streets.T).view(np.uint8))


def formats(data, work):
    tiled = write_mosaic(data, work / "4096.tif", 4096)
    images = {"tiled DEFLATE": tiled, "in strips": write_mosaic(data, work / "strips.tif", 4096, tiled=False)}
    images["JPEG TIFF"] = write_mosaic(data, work / "jpeg.tif", 4096, **JPEG)
    for title, name, driver in (("JPEG 2000", "4096.jp2", "JP2OpenJPEG"), ("VRT", "4096.vrt", "VRT")):
        images[title] = work / name
        if not images[title].exists():
            rasterio.shutil.copy(tiled, images[title], driver)
    for title, image in images.items():
        segment(f"4096², {title}, to a class map", image, work / "format.tif")
    (work / "small").mkdir(exist_ok=True)
    with rasterio.open(tiled) as source:
        for number in range(2000):
            top, left = 256 * (number // 16 % 16), 256 * (number % 16)
            place = {
                "transform": PROFILE["transform"]
                @ rasterio.Affine.translation(256 * (number % 50), 256 * (number // 50))
            }
            with rasterio.open(work / "small" / f"{number}.tif", "w", "GTiff", 256, 256, **PROFILE | place) as file:
                file.write(source.read(window=((top, top + 256), (left, left + 256))))
    segment("2,000 images of 256², a map each", work / "small", work / "maps")
    segment("The same as one mosaic", work / "small", work / "mosaic.tif")
    mosaic, truth = (
        write_mosaic(data, work / "8192.tif", 8192),
        write_mosaic(data, work / "truth.tif", 8192, truth=True),
    )
    segment("8192² on a local cluster of two workers", mosaic, work / "ours.tif", "--scheduler", "local")
    legend = data / "openearthmap" / "classes.json"
    timed("Scoring 8192²", *OVERFLIGHT, "evaluate", work / "ours.tif", truth, "--legend", legend)
    learn = ("learn", mosaic, truth, "--legend", legend, "-o", work / "learnt.ofmodel", "--overwrite")
    timed("Learn from 8192², all of it labelled", *OVERFLIGHT, *learn)
    call = f"import overflight; overflight.segment({str(mosaic)!r}, {str(work / 'ours.tif')!r}, overwrite=True)"
    timed("8192² to a class map through the API", sys.executable, "-c", call)


if __name__ == "__main__":
    root, folder = map(Path, sys.argv[1:3])
    folder.mkdir(parents=True, exist_ok=True)
    print("| Job | Seconds | Peak memory (GB) |\n|---|---|---|")
    for part in (growth, polygons, formats):
        if part.__name__ in sys.argv[3:] or len(sys.argv) == 3:
            part(root, folder)
