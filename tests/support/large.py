"""Rasters of awkward sizes that cost little to write. Each is no data but for a green square in its last corner."""

import numpy as np
import rasterio
from toys import COLOURS, UTM, north_up

SIDE = 256
LARGE = {
    "sparse BigTIFF": {"width": 60_000, "height": 60_000, "tiled": True, "bigtiff": "yes"},
    "long strip": {"width": 40_000, "height": 256, "tiled": True},
    "untiled": {"width": 6_000, "height": 3_000},
}


def write_large(form):
    profile = LARGE[form] | {"count": 3, "dtype": "uint8", "crs": UTM, "transform": north_up(), "nodata": 0}
    with rasterio.open(f"{form}.tif", "w", "GTiff", sparse_ok=True, compress="deflate", **profile) as file:
        corner = tuple((end - SIDE, end) for end in file.shape)
        file.write(COLOURS[np.ones((SIDE, SIDE), int)].transpose(2, 0, 1), window=corner)
    return f"{form}.tif"
