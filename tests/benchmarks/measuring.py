"""What the benchmarks share: large inputs, and the time and peak memory of a whole process."""

import os
import subprocess
from itertools import cycle
from time import perf_counter

import numpy as np
import rasterio
from rasterio import Affine

PROFILE = {"count": 3, "dtype": "uint8", "crs": "EPSG:32633", "transform": Affine(0.3, 0, 500_000, 0, -0.3, 5_000_000)}


def write_mosaic(data, path, side, *, overviews=False, **options):
    """The OpenEarthMap tiles of 1024², repeated, as a tiled GeoTIFF at 30 cm."""
    if path.exists():
        return path
    tiles = []
    for source in sorted(data.glob("openearthmap/*/images/*.tif")):
        with rasterio.open(source) as file:
            tile = file.read()
        if tile.shape == (3, 1024, 1024) and np.mean(tile == 0) < 0.05:
            tiles.append(tile)
    options = {"compress": "deflate", "tiled": True, "bigtiff": "if_safer", **options}
    with rasterio.open(path, "w", "GTiff", width=side, height=side, **PROFILE, **options) as file:
        corners = ((top, left) for top in range(0, side, 1024) for left in range(0, side, 1024))
        for (top, left), tile in zip(corners, cycle(tiles)):
            file.write(tile, window=((top, top + 1024), (left, left + 1024)))
        if overviews:
            file.build_overviews([2**level for level in range(1, 8)])
    return path


def run(*command):
    """Seconds, and peak memory in GB. Linux only."""
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "1"}
    start = perf_counter()
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {command}")
    return perf_counter() - start, usage.ru_maxrss * 1024 / 1e9
