"""Moves a map onto the user's layers, by the mean of matching points."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import shapely
from msgspec import Struct
from numpy.typing import ArrayLike

from ..errors import OverflightError
from ..storage.records import read_records
from ..units import counted
from ..vectors.ground import Ground
from ..vectors.layer import is_vector, single_parts
from ..vectors.options import LayerSource
from ..vectors.selection import select

MOST_SHIFT_M = 1000
_PLANE = ("from x", "from y", "to x", "to y")
_DEGREES = ("from lon", "from lat", "to lon", "to lat")


class Shift(Struct, frozen=True):
    """Along the axes of the map's CRS. Each of ``pairs`` is x and y on the map, then x and y of the true place."""

    east_m: float
    north_m: float
    pairs: list[tuple[float, float, float, float]] = []
    residual_m: float = 0.0

    def __post_init__(self) -> None:
        if not np.hypot(self.east_m, self.north_m) <= MOST_SHIFT_M:
            raise OverflightError(
                f"A map can be shifted by at most {MOST_SHIFT_M:,} m; check the points and their CRS."
            )

    @classmethod
    def of_pairs(cls, pairs: ArrayLike, ground: Ground) -> "Shift":
        points = np.array(pairs, float)
        moves = (points[:, 2:] - points[:, :2]) * ground.unit_m
        east, north = moves.mean(0).tolist()
        residual = float(np.sqrt(((moves - (east, north)) ** 2).sum(1).mean()))
        return cls(east, north, [tuple(pair) for pair in points.tolist()], residual)

    def offset(self, ground: Ground) -> tuple[float, float]:
        """In the CRS's units."""
        return self.east_m / ground.unit_m[0], self.north_m / ground.unit_m[1]

    def text(self, *, on_ground: bool) -> str:
        unit = "m" if on_ground else "px"
        east, north = ("east", "west")[self.east_m < 0], ("north", "south")[self.north_m < 0]
        moved = f"{abs(self.east_m):.2f} {unit} {east} and {abs(self.north_m):.2f} {unit} {north}"
        if len(self.pairs) < 2:
            return f"{moved}, from one pair of matching points" if self.pairs else moved
        pairs = counted(len(self.pairs), "pair")
        return f"{moved}, from {pairs} of matching points that then miss by {self.residual_m:.2f} {unit} (RMS)"


def read_shift(path: Path, ground: Ground) -> Shift:
    """From a table of matching points, or from lines that lead from a place on the map to its true place."""
    if is_vector(path):
        lines, _ = single_parts(select(LayerSource(path), ground, [1]).shapes)
        return Shift.of_pairs(
            np.hstack([shapely.get_coordinates(shapely.get_point(lines, at)) for at in (0, -1)]), ground
        )

    def names(keys: Collection[str]) -> tuple[str, ...] | None:
        return next((each for each in (_PLANE, _DEGREES) if set(each) <= set(keys)), None)

    records = read_records(path, names, "from_x, from_y, to_x and to_y")
    columns = names(records.columns) or _PLANE
    x, y = (np.array([records.numbers(name) for name in columns[axis::2]]) for axis in (0, 1))
    if columns == _DEGREES and ground.grid.on_earth:
        x, y = ground.from_degrees(x, y)
    if not shapely.intersects_xy(ground.grid.outline, x[0], y[0]).any():
        raise OverflightError(f"No point of {path.name} lies on the map; from_x and from_y must be in the map's CRS.")
    return Shift.of_pairs(np.column_stack([x[0], y[0], x[1], y[1]]), ground)
