"""Time and memory as inputs grow. Whole processes.

python tests/benchmarks/sizes.py DATA WORK_FOLDER [growth] [polygons] [others]
"""

import sys
from pathlib import Path

import numpy as np
import rasterio
from interface_inputs import SIZES, write_inputs
from measuring import JPEG, OVERFLIGHT, PROFILE, timed, write_mosaic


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


def others(data, work):
    work = work / "interfaces-large"
    write_inputs(data, work, *SIZES["large"])
    segment("2,000 images of 256² as one mosaic", work / "folder", work / "mosaic.tif")
    segment("8192² on a local cluster of two workers", work / "image.tif", work / "map.tif", "--scheduler", "local")
    learn = ("learn", work / "image.tif", work / "truth.tif", "-o", work / "learnt.ofmodel", "--overwrite")
    timed("Learn from 8192², all of it labelled", *OVERFLIGHT, *learn)


if __name__ == "__main__":
    root, folder = map(Path, sys.argv[1:3])
    folder.mkdir(parents=True, exist_ok=True)
    print("| Job | Seconds | Peak memory (GB) |\n|---|---|---|")
    for part in (growth, polygons, others):
        if part.__name__ in sys.argv[3:] or len(sys.argv) == 3:
            part(root, folder)
