"""What the user may choose about polygons."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite

from ..errors import OverflightError


@dataclass(frozen=True)
class PolygonOptions:
    """None picks the default: just enough to remove pixel stairs, and the model's minimum area for each class.

    For a map without a CRS, both numbers are in pixels. The class named by ``square`` is written a second time, with
    right angles, as a layer of its own.
    """

    simplify_m: float | None = None
    min_area_m2: float | None = None
    classes: Sequence[str] | None = None
    square: str | None = None

    def __post_init__(self) -> None:
        if not all(value is None or (isfinite(value) and value >= 0) for value in (self.simplify_m, self.min_area_m2)):
            raise OverflightError("The simplification and the minimum area must be zero or more.")
