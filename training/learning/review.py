"""Finds the place where a correction is worth most."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import cv2
import numpy as np
import shapely

from ...engine.box import Box
from ...engine.errors import OverflightError
from ...engine.maps.legend import NO_DATA
from ...engine.maps.shapes import mended, pixels_as_shape
from ...engine.maps.sheet import Sheet
from ...engine.models.features import STRIDE

# In the map's pixels.
_WINDOW = 48
_APART = 120
_MOST_CELLS = 1500
# Each visit to a class makes its next place worth this much less, so that the walk is varied.
_REPEAT = 0.75


@dataclass(frozen=True)
class Doubt:
    """One region of the map, as far as it lies in ``box``. Both are in the image's pixels."""

    box: Box
    shape: shapely.Geometry
    class_id: str
    confidence_percent: int

    def unpainted(self, sheet: Sheet) -> shapely.Geometry:
        step = sheet.factor
        box = self.box.scaled(1 / step, 1 / step)
        painted = sheet.painted(box, step)
        if painted is None:
            return self.shape
        return mended(self.shape).difference(mended(pixels_as_shape(painted != NO_DATA, sheet.pixel_grid(box, step))))


def next_doubt(sheet: Sheet, visited: Sequence[Doubt]) -> Doubt:
    """Every border is doubtful, and teaches little; doubt inside a region marks a kind of ground that is new."""
    whole = sheet.imagery.grid.box
    step = sheet.factor * max(STRIDE, ceil(max(whole.shape) / sheet.factor / _MOST_CELLS))
    cells, side = whole.scaled(1 / step, 1 / step), max(1, _WINDOW * sheet.factor // step) | 1
    classes, painted = sheet.predicted(cells, step), sheet.painted(cells, step)
    doubt = np.where(classes == NO_DATA, 0, 101 - sheet.confidence(cells, step).astype(np.float32))
    taken = np.zeros(cells.shape, bool) if painted is None else painted != NO_DATA
    for each in visited:
        taken[(each.box.scaled(1 / step, 1 / step) & cells).within(cells)] = True
    distance = cv2.distanceTransform((~taken).view(np.uint8), cv2.DIST_L2, 3).clip(max=1e6)
    doubt *= np.clip((distance - side) / max(_APART * sheet.factor / step, max(cells.shape) / 20), 0, 1)

    best, place = 0.0, None
    for position in np.flatnonzero(np.bincount(classes.ravel())[:NO_DATA]).tolist():
        own = doubt * cv2.erode((classes == position).view(np.uint8), np.ones((3, 3), np.uint8))
        worth = cv2.blur(own, (side, side), borderType=cv2.BORDER_CONSTANT) * (own > 0)
        repeats = sum(sheet.classes.positions.get(each.class_id) == position for each in visited)
        if (value := float(worth.max()) * _REPEAT**repeats) > best:
            best, place = value, np.unravel_index(worth.argmax(), worth.shape)
    if place is None:
        raise OverflightError("No doubtful place is left on this image.")
    row, column = (int((at + 0.5) * step) // sheet.factor for at in place)
    return _region(sheet, column, row)


def _region(sheet: Sheet, column: int, row: int) -> Doubt:
    step = sheet.factor
    whole = sheet.imagery.grid.coarsened(step, step).box
    column, row = min(column, whole.right - 1), min(row, whole.bottom - 1)
    box = Box(column, row, column, row).grown(_WINDOW // 2) & whole
    classes, painted, seed = sheet.predicted(box, step), sheet.painted(box, step), (row - box.top, column - box.left)
    same = (classes == classes[seed]) & (True if painted is None else painted == NO_DATA)
    _, regions = cv2.connectedComponents(same.view(np.uint8), connectivity=4)
    inside = regions == regions[seed]
    shape, confidence = pixels_as_shape(inside, sheet.pixel_grid(box, step)), sheet.confidence(box, step)[inside]
    return Doubt(box.scaled(step, step), shape, sheet.classes.ids[classes[seed]], round(float(confidence.mean())))
