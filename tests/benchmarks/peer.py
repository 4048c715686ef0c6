"""Overflight against GeoDeep, whole process against whole process, with the same network.

    python tests/benchmarks/peer.py DATA WORK_FOLDER PATH/TO/geodeep

GeoDeep is AGPL. Install it, with scipy, in an environment of its own.
"""

import sys
from pathlib import Path
from statistics import median

import numpy as np
import rasterio
from measuring import run, write_mosaic

OVERFLIGHT = (sys.executable, "-m", "overflight")


def main(data, work, geodeep):
    work.mkdir(parents=True, exist_ok=True)
    mosaic, small, model = (
        write_mosaic(data, work / "8192.tif", 8192),
        write_mosaic(data, work / "1024.tif", 1024),
        work / "m.onnx",
    )
    run(*OVERFLIGHT, "models", "export", "land-cover", "-o", model, "--overwrite")

    def ours(image, output, *options):
        return (*OVERFLIGHT, "segment", image, "-o", work / output, "--overwrite", "--device", "cpu", *options)

    run(*ours(small, "small.tif"))
    run(*ours(small, "small.tif", "--model", model))
    jobs = {
        "GeoDeep, class map": ((geodeep, mosaic, model, "-t", "mask", "-o", work / "theirs.tif"), 1),
        "Overflight, class map": (ours(mosaic, "ours.tif"), 3),
        "Overflight on the exported ONNX file, class map": (
            ours(mosaic, "onnx.tif", "--model", model, "--resolution", "30"),
            1,
        ),
        "GeoDeep, polygons": ((geodeep, mosaic, model, "-t", "geojson", "-o", work / "theirs.geojson"), 1),
        "Overflight, polygons": (ours(mosaic, "ours.gpkg"), 3),
        "Overflight, 1024² image to a class map": (ours(small, "small.tif"), 3),
        "overflight --help": ((*OVERFLIGHT, "--help"), 3),
    }
    print("| Job | Seconds | Peak memory (GB) |\n|---|---|---|")
    for title, (command, repeats) in jobs.items():
        seconds, gigabytes = zip(*(run(*command) for _ in range(repeats)), strict=True)
        print(f"| {title} | {median(seconds):.2f} | {max(gigabytes):.2f} |", flush=True)
    with rasterio.open(work / "ours.tif") as one, rasterio.open(work / "theirs.tif") as other:
        print(f"The two class maps agree on {np.mean(one.read(1) == other.read(1)):.1%} of the pixels.")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:4]))
