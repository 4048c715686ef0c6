"""The codes of a flood's scene, and the one rule by which anything is affected, dry or not observed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .result import GREY, NOT_OBSERVED, texts

# What is seen now, in the low bits; above them, what is known about the place.
OPEN, WATER, ROOF, COVERED, UNSEEN = range(5)
SEEN_BITS, IS_NORMAL_WATER, IS_BUILDING, IS_ROAD = 7, 8, 16, 32
# The ground's states are the low bits, where water is flood water, and one more.
NORMAL_WATER, STATES = 5, 6
STATE_OF = np.arange(256) & SEEN_BITS
STATE_OF[np.arange(256) & (SEEN_BITS | IS_NORMAL_WATER) == WATER | IS_NORMAL_WATER] = NORMAL_WATER

AFFECTED, DRY, UNKNOWN = range(3)
STATUSES = texts(["affected", "dry", NOT_OBSERVED])
STATUS_KEYS = ("affected", "dry", "not_observed")
STATUS_COLOURS = {"affected": "#d7263d", "dry": "#17a796", NOT_OBSERVED: "#f0b429"}
FLOOD_COLOURS = {"flooded": "#2b83e0", "normal water": "#173f73", "dry": "#d9d2bf", NOT_OBSERVED: GREY}


def status_of(wet: Any, dry: Any, whole: Any, wet_share: float) -> NDArray[np.uint8]:
    """Enough water settles it. To be dry, at least half must have been seen."""
    # The slack is for a pixel's ground area, which varies a little.
    seen = (wet + dry >= 0.4999 * whole) & (whole > 0)
    return np.select([(wet > 0) & (wet >= 0.9999 * wet_share * whole), seen], [AFFECTED, DRY], UNKNOWN).astype(np.uint8)
