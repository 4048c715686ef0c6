"""Draws a result's map layers, for the report's figure and for the window's tiles alike."""

from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from ..analysis.result import GREY, Listing, Result
from ..imagery.grid import Grid
from ..vectors.burn import bounds_around
from ..vectors.ground import Ground
from ..vectors.layer import single_parts
from ..vectors.scanlines import Scanner

_CASING, _BORDER = (255, 255, 255, 255), (29, 34, 41, 255)
# Borders of more zones than this would hide their colours.
_MOST_BORDERED = 1500


def map_layers(result: Result) -> list[Listing]:
    """From the bottom up: ground, then lines, then what stands out on them."""
    drawn = [each for each in result.listings if each.shapes is not None and each.style and len(each)]
    order = {"not_observed": 0, "water": 0, "zones": 1, "roads": 2, "bridges": 3}
    return sorted(drawn, key=lambda each: order.get(each.name, 4))


def layer_key(layer: Listing) -> tuple[str, dict[str, str]]:
    """A map layer's title, and the colour of each value that occurs in it."""
    assert layer.style is not None
    used = set(layer.columns[layer.style.column].tolist())
    title = layer.shown.get(layer.style.column, layer.title) if layer.name == "zones" else layer.title
    return title, {name: colour for name, colour in layer.style.colours.items() if name in used}


def rgb(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour[1:]))


class Drawing:
    """A snapshot of one layer. ``weight`` scales lines and points; a ``hollow`` one leaves the imagery in sight."""

    def __init__(self, listing: Listing, *, weight: int = 1, hollow: bool = False) -> None:
        assert listing.shapes is not None and listing.style is not None
        self._shapes, self._style, self._values = listing.shapes, listing.style, listing.columns[listing.style.column]
        self._weight, self._hollow, self._bordered = weight, hollow, listing.name == "zones"

    @cached_property
    def _bounds(self) -> NDArray[np.float64]:
        return shapely.bounds(self._shapes)

    @cached_property
    def _colours(self) -> NDArray[np.intp]:
        places = {value: at for at, value in enumerate(self._style.colours)}
        return np.array([places.get(value, len(places)) for value in self._values], np.intp)

    def on(self, grid: Grid) -> NDArray[np.uint8]:
        """RGBA. The first rows matter most, so they lie on top."""
        rgba, around = np.zeros((*grid.box.shape, 4), np.uint8), bounds_around(grid)
        meets = (self._bounds[:, :2] <= around[2:]).all(1) & (self._bounds[:, 2:] >= around[:2]).all(1)
        near = np.flatnonzero(meets)[::-1]
        shapes, bounds = self._shapes[near], self._bounds[near]
        past = (bounds[:, :2] < around[:2]).any(1) | (bounds[:, 2:] > around[2:]).any(1)
        shapes[past] = shapely.clip_by_rect(shapes[past], *around)
        shapes, owners = single_parts(shapes)
        if not len(shapes):
            return rgba
        shapes, colours = Ground(grid).to_pixels(shapes), self._colours[near[owners]]
        palette = np.array([(*rgb(colour), 255) for colour in (*self._style.colours.values(), GREY)], np.uint8)
        dimension, weight = shapely.get_dimensions(shapes).max(), self._weight
        if dimension == 2:
            fills = palette.copy()
            fills[:, 3] = 0 if self._hollow else round(255 * self._style.fill)
            pixels, shape = Scanner(shapes).covered(grid.box)
            rgba.view(np.uint32).ravel()[pixels] = fills.view(np.uint32).ravel()[colours[shape]]
            if not self._style.outlined or (self._bordered and len(shapes) > _MOST_BORDERED):
                return rgba
            shapes, owners = shapely.get_rings(shapes, return_index=True)
            colours = colours[owners]
        points, line = shapely.get_coordinates(shapes, return_index=True)
        corners, cuts = np.floor(points).astype(np.int32), np.searchsorted(line, np.arange(len(shapes) + 1)).tolist()
        lines = [corners[start:end] for start, end in pairwise(cuts)]
        if dimension == 0:
            for (point,), colour in zip(lines, palette[colours].tolist(), strict=True):
                cv2.circle(rgba, point.tolist(), 3 * weight + 2, _CASING, -1)
                cv2.circle(rgba, point.tolist(), 3 * weight, colour, -1)
        elif self._bordered:
            cv2.polylines(rgba, lines, False, _BORDER)
        else:
            width = weight + 1 if dimension == 1 or self._hollow else 1
            for at in dict.fromkeys(colours.tolist()):
                cv2.polylines(
                    rgba, [lines[each] for each in np.flatnonzero(colours == at)], False, palette[at].tolist(), width
                )
        return rgba
