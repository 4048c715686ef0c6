"""No-data that a file does not declare: large patches of pure black or pure white."""

from collections.abc import Callable
from math import sqrt
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ..box import Box

# Burnt-out roofs and black shadows are smaller than this, or not pure throughout.
_LEAST_AREA_M2 = 1000
# A patch that the image's edge cuts is a collar sooner: by area, by share of a small image, or as a long thin wedge.
_LEAST_EDGE_AREA_M2 = 250
_LEAST_EDGE_SHARE = 0.03
_LEAST_EDGE_LENGTH_M = 60
# JPEG leaves a rim of nearly pure pixels around a patch.
_RIM_TOLERANCE, _RIM_PX = 24, 4
_SPECK_PX = 48


def find_blanks(
    pixels: NDArray[np.uint8], box: Box, whole: Box, pixel_m: float, read: Callable[[Box], NDArray[np.uint8]] | None
) -> NDArray[np.bool_] | None:
    """Where the RGB ``pixels`` of ``box`` are blank, or None if nowhere.

    A patch that runs out of the box while still small is judged in a wider view, which ``read`` supplies.
    """
    blank, grey, least_px = None, cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), _LEAST_AREA_M2 / pixel_m**2
    for value in (0, 255):
        # Grey is far quicker to search, and most pictures end here.
        if not _may_hold_a_patch(grey == value, least_px):
            continue
        pure = cv2.inRange(pixels, (value,) * 3, (value,) * 3)
        if not _may_hold_a_patch(pure, least_px):
            continue
        _, labels, stats, _ = cv2.connectedComponentsWithStats(pure, connectivity=4)
        left, top, width, height, area = stats.T
        left, top = left + box.left, top + box.top
        right, bottom = left + width, top + height
        along_edge = np.maximum(
            height * ((left == 0) | (right == whole.right)), width * ((top == 0) | (bottom == whole.bottom))
        )
        least_at_edge = min(_LEAST_EDGE_AREA_M2 / pixel_m**2, _LEAST_EDGE_SHARE * whole.width * whole.height)
        large = area >= np.where(along_edge > 0, max(least_at_edge, _SPECK_PX), least_px)
        large |= along_edge >= _LEAST_EDGE_LENGTH_M / pixel_m
        large[0] = False

        runs_out = (left == box.left) | (top == box.top) | (right == box.right) | (bottom == box.bottom)
        wider = box.grown(min(round(2 * sqrt(_LEAST_AREA_M2) / pixel_m), 1024)) & whole
        if read and wider != box and (runs_out & ~large & (area >= _SPECK_PX))[1:].any():
            seen = find_blanks(read(wider), wider, whole, pixel_m, None)
            return None if seen is None else seen[box.within(wider)]
        if large.any():
            patch = large.take(labels).view(np.uint8)
            nearly = cv2.inRange(pixels, (value - _RIM_TOLERANCE,) * 3, (value + _RIM_TOLERANCE,) * 3)
            for _ in range(_RIM_PX):
                patch = cv2.dilate(patch, np.ones((3, 3), np.uint8)) & nearly
            blank = patch > 0 if blank is None else blank | (patch > 0)
    return blank


def _may_hold_a_patch(pure: NDArray[Any], least_px: float) -> bool:
    count = np.count_nonzero(pure)
    return bool(count >= _SPECK_PX and (count >= least_px or pure[[0, -1]].any() or pure[:, [0, -1]].any()))
