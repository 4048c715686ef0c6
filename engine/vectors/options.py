"""What the user may choose about polygons, and about the layers that they bring."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite
from pathlib import Path

from ..errors import OverflightError

MOST_BUFFER_M = 50_000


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


@dataclass(frozen=True)
class LayerSource:
    """The features of a vector file's ``layer`` for which ``where`` holds, each grown by ``buffer_m`` on all sides."""

    path: Path
    layer: str | None = None
    where: str = ""
    buffer_m: float = 0.0

    def __post_init__(self) -> None:
        if not abs(self.buffer_m) <= MOST_BUFFER_M:
            raise OverflightError(f"A buffer can be at most {MOST_BUFFER_M:,} m wide.")
