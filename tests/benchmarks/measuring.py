"""What the benchmarks share: large inputs, and the time and peak memory of a whole process."""

import os
import subprocess
import sys
from itertools import cycle
from pathlib import Path
from statistics import median

import cv2
import numpy as np
import rasterio
from rasterio import Affine

# A process's peak memory starts from its parent's, so a small one starts the command.
_WATCHER = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
sys.path.append(str(Path(__file__).parents[1] / "support"))
JPEG = {"compress": "jpeg", "photometric": "ycbcr"}
OVERFLIGHT = (sys.executable, "-m", "overflight")
PROFILE = {"count": 3, "dtype": "uint8", "crs": "EPSG:32633", "transform": Affine(0.3, 0, 500_000, 0, -0.3, 5_000_000)}


def write_mosaic(data, path, side, *, overviews=False, truth=False, within=None, enlarged=1, **options):
    """The OpenEarthMap tiles of 1024², repeated, as a tiled GeoTIFF at 30 cm. ``within`` leaves the rest unwritten."""
    if path.exists():
        return path
    tiles = []
    for source in sorted(data.glob("openearthmap/*/images/*.tif")):
        with rasterio.open(source) as file:
            tile = file.read()
        if tile.shape == (3, 1024, 1024) and np.mean(tile == 0) < 0.05:
            with rasterio.open(next(source.parents[1].glob(f"masks/{source.stem}.*"))) as mask:
                tiles.append(mask.read() if truth else tile)
    if enlarged > 1:
        pieces = (cv2.resize(tile.transpose(1, 2, 0), None, fx=enlarged, fy=enlarged) for tile in tiles[:3])
        tiles = [piece.transpose(2, 0, 1) for piece in pieces]
    step = 1024 * enlarged
    options = {
        **PROFILE,
        "count": len(tiles[0]),
        "compress": "deflate",
        "tiled": True,
        "bigtiff": "if_safer",
        **options,
    }
    with rasterio.open(path, "w", "GTiff", width=side, height=side, **options) as file:
        corners = [(top, left) for top in range(0, side, step) for left in range(0, side, step)]
        for (top, left), tile in zip(filter(within, corners), cycle(tiles)):
            part = tile[:, : side - top, : side - left]
            file.write(part, window=((top, top + part.shape[1]), (left, left + part.shape[2])))
        if overviews:
            file.build_overviews([2**level for level in range(1, 8)])
    return path


def timed(title, *command, repeats=1):
    """Prints a table's row: the median seconds and the peak memory."""
    seconds, gigabytes = zip(*(run(*command) for _ in range(repeats)), strict=True)
    print(f"| {title} | {median(seconds):.2f} | {max(gigabytes):.2f} |", flush=True)


def run(*command):
    """Seconds, and the peak memory in GB of its largest process. Linux only."""
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "1"}
    done = subprocess.run([sys.executable, "-Sc", _WATCHER, *map(str, command)], env=environment, capture_output=True)
    if done.returncode:
        raise SystemExit(f"Failed: {command}\n{done.stderr.decode()[-1000:]}")
    seconds, kilobytes = map(float, done.stdout.split())
    return seconds, kilobytes * 1024 / 1e9
