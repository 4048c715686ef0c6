"""The classes of a map: names, colours and stored values."""

import colorsys
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..errors import OverflightError

NO_DATA = 255
MOST_CLASSES = 255


@dataclass(frozen=True)
class MapClass:
    """``value`` is what a raster stores for the class. Regions under ``min_area_m2`` are specks; None: not known."""

    value: int
    name: str
    colour: str
    min_area_m2: float | None = None

    @property
    def rgb(self) -> tuple[int, int, int]:
        red, green, blue = bytes.fromhex(self.colour[1:])
        return red, green, blue


@dataclass(frozen=True)
class Legend:
    """Arrays in memory hold a class's position in its legend, as uint8, and 255 for no data."""

    classes: tuple[MapClass, ...]

    def __post_init__(self) -> None:
        if len(self.classes) > MOST_CLASSES:
            raise OverflightError(
                f"There are {len(self.classes)} classes, and Overflight takes at most {MOST_CLASSES}."
            )

    @classmethod
    def of_names(cls, names: Iterable[str]) -> "Legend":
        return cls(tuple(MapClass(value, name, default_colour(value, name)) for value, name in enumerate(names)))

    def __len__(self) -> int:
        return len(self.classes)

    def __iter__(self) -> Iterator[MapClass]:
        return iter(self.classes)

    def __getitem__(self, position: int) -> MapClass:
        return self.classes[position]

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.classes]

    def find(self, name: str) -> int | None:
        """The position of the class with this name, whatever its letter case and word separators."""
        return self._positions.get(name_key(name))

    def position(self, name: str) -> int:
        found = self.find(name)
        if found is None:
            raise OverflightError(f"There is no class '{name}'; the classes are {listed(self.names)}.")
        return found

    def palette(self) -> NDArray[np.uint8]:
        """RGBA for each of the 256 positions; clear where there is no class."""
        palette = np.zeros((256, 4), np.uint8)
        for position, each in enumerate(self.classes):
            palette[position] = (*each.rgb, 255)
        return palette

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name_key(each.name): position for position, each in reversed(list(enumerate(self.classes)))}


def name_key(name: str) -> str:
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", " ", name.strip()).casefold()


def negated(name: str, legend: Legend) -> str | None:
    """For "not building" or "non-building", the class of ``legend`` that it denies."""
    denied = re.fullmatch(r"no[nt] (.+)", name_key(name))
    return denied[1] if denied and legend.find(denied[1]) is not None else None


def listed(names: Sequence[str], most: int = 12) -> str:
    """Names for a message."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def hex_colour(rgb: Iterable[int]) -> str:
    return "#" + bytes(int(part) for part in rgb).hex()


# They read as a map, and neighbours in hue differ in lightness, for colour-blind users.
_MAP_COLOURS = {
    "bare ground": "#b98a5a",
    "grass": "#a6d96a",
    "low vegetation": "#a6d96a",
    "developed": "#b3aec4",
    "clutter": "#b3aec4",
    "background": "#8a8a8a",
    "road": "#4d4d57",
    "tree": "#14764a",
    "water": "#2b83e0",
    "cropland": "#fbe98a",
    "building": "#e0462f",
    "flooded building": "#f59fd2",
    "flooded road": "#6a3fb5",
    "pool": "#8ee6f2",
    "vehicle": "#ffc21a",
    "moving car": "#ffc21a",
    "static car": "#2b83e0",
    "human": "#f59fd2",
}


def default_colour(position: int, name: str) -> str:
    """A conventional colour for a well-known name; otherwise one far in hue from its neighbours."""
    generated = colorsys.hsv_to_rgb((0.58 + position * 0.382) % 1, 0.7, (0.95, 0.7, 0.85)[position % 3])
    return _MAP_COLOURS.get(name_key(name), hex_colour(round(255 * part) for part in generated))
