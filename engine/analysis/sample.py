"""The points of an accuracy statement. They are kept apart from the corrections, so nothing learns from them."""

import numpy as np
import shapely
from msgspec import Struct

from .result import Columns, Listing, Style, texts

OTHER, UNSURE = "other", "unsure"
"""The labels for a class that the map lacks, and for a point that cannot be told."""


class Sample(Struct):
    """``areas`` and ``pixels`` are those of each class when the points were drawn, and ``digest`` is of those pixels.

    Points are in the map's CRS, without its shift, and in random order. ``labels`` is empty where none is given yet.
    """

    classes: list[tuple[str, str]]
    areas: list[float]
    pixels: list[int]
    digest: str
    stamp: str
    x: list[float]
    y: list[float]
    mapped: list[int]
    labels: list[str]
    design: dict[str, str]
    limits: list[str] = []

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.classes]

    @property
    def choices(self) -> list[str]:
        return list(dict.fromkeys([*self.names, OTHER, UNSURE]))

    def columns(self, offset: tuple[float, float]) -> Columns:
        """Without the map's classes, so that whoever labels the points is not led by them."""
        x, y, count = np.add(self.x, offset[0]), np.add(self.y, offset[1]), len(self.x)
        columns = {
            "point": np.arange(count) + 1,
            "x": x,
            "y": y,
            "reference": texts(each or None for each in self.labels),
        }
        columns["map_version"] = np.full(count, self.digest, object)
        # With these, the points find their pixels again whatever the shift is by then.
        shift = {"shift_x": np.full(count, offset[0]), "shift_y": np.full(count, offset[1])}
        return columns | shift if any(offset) else columns


def points_listing(columns: Columns, style: Style) -> Listing:
    return Listing("points", "Points", columns, {}, shapely.points(columns["x"], columns["y"]), style)
