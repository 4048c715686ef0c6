"""A rectangle of whole pixels."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil, floor


@dataclass(frozen=True, order=True)
class Box:
    """Includes ``left`` and ``top``; ``right`` and ``bottom`` are the first column and row outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, left: float, top: float, right: float, bottom: float) -> "Box":
        return cls(floor(left), floor(top), ceil(right), ceil(bottom))

    @property
    def width(self) -> int:
        return max(0, self.right - self.left)

    @property
    def height(self) -> int:
        return max(0, self.bottom - self.top)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def empty(self) -> bool:
        return not (self.width and self.height)

    @property
    def ranges(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """Rows, then columns, as rasterio takes a window."""
        return (self.top, self.bottom), (self.left, self.right)

    def __and__(self, other: "Box") -> "Box":
        left, top = max(self.left, other.left), max(self.top, other.top)
        return Box(left, top, max(left, min(self.right, other.right)), max(top, min(self.bottom, other.bottom)))

    def grown(self, margin: int) -> "Box":
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def moved(self, right: int, down: int) -> "Box":
        return Box(self.left + right, self.top + down, self.right + right, self.bottom + down)

    def scaled(self, across: float, down: float) -> "Box":
        """The smallest box that covers this one once its coordinates are multiplied."""
        return Box.around(self.left * across, self.top * down, self.right * across, self.bottom * down)

    def within(self, outer: "Box") -> tuple[slice, slice]:
        """The index of this box in an array that covers ``outer``."""
        return (
            slice(self.top - outer.top, self.bottom - outer.top),
            slice(self.left - outer.left, self.right - outer.left),
        )

    def split(self, width: int, height: int | None = None) -> Iterator["Box"]:
        """Row by row, pieces of at most this size."""
        height = height or width
        for top in range(self.top, self.bottom, height):
            for left in range(self.left, self.right, width):
                yield Box(left, top, min(left + width, self.right), min(top + height, self.bottom))
