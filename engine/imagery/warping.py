"""An array from one grid onto another."""

import numpy as np
from numpy.typing import NDArray
from rasterio import Affine
from rasterio.warp import reproject

from .grid import Grid


def warp(array: NDArray[np.uint8], source: Grid, target: Grid, fill: int) -> NDArray[np.uint8]:
    """Each pixel gets the value under its centre, or ``fill``. ``array`` is ``[H, W]`` or ``[H, W, bands]``."""
    planes = np.ascontiguousarray(np.atleast_3d(array).transpose(2, 0, 1))
    result = np.full((len(planes), *target.box.shape), fill, np.uint8)
    # Without two CRSs to tell apart, both grids are in the same units, and any one CRS serves.
    from_crs, to_crs = (source.crs, target.crs) if source.on_earth and target.on_earth else ("EPSG:3857",) * 2
    # GDAL takes an identity transform for none at all, so both sides move together.
    shift = Affine.translation(0.5, 0.5) if from_crs == to_crs else Affine.identity()
    # What a source holds past the date line is found a world's width away.
    for lap in {0, -source.world_width, source.world_width}:
        reproject(
            planes,
            result,
            src_transform=shift @ Affine.translation(lap, 0) @ source.transform,
            src_crs=from_crs,
            dst_transform=shift @ target.transform,
            dst_crs=to_crs,
            init_dest_nodata=False,
        )
    return result[0] if array.ndim == 2 else np.ascontiguousarray(result.transpose(1, 2, 0))
