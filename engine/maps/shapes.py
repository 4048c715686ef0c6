"""The shapes that the correction tools paint, in the image's pixels."""

from collections.abc import Sequence
from math import ceil

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio import features

from ..box import Box
from ..errors import OverflightError
from ..imagery.grid import Grid
from ..vectors.burn import burn
from .legend import NO_DATA
from .sheet import Sheet

Point = tuple[float, float]

_MOST_FILL_SIDE = 8192
# A stroke across the whole of a zoomed-out mosaic follows the classes no finer than it was seen.
_MOST_STROKE_SIDE = 4096


def brush_stroke(points: Sequence[Point], radius: float) -> shapely.Geometry:
    line = shapely.LineString([*points, points[-1]])
    return line.simplify(radius / 50).buffer(radius, quad_segs=6)


def outline(points: Sequence[Point]) -> shapely.Geometry:
    """Whatever the points enclose, also if their line crosses itself."""
    return mended(shapely.Polygon(points))


def mended(shape: shapely.Geometry) -> shapely.Geometry:
    return shape if shape.is_valid else shapely.make_valid(shape, method="structure", keep_collapsed=False)


def only_over(sheet: Sheet, shape: shapely.Geometry, position: int) -> shapely.Geometry:
    """The part of ``shape`` where the corrected map has this class now. It stays as it is when the map changes."""
    whole = Box.around(*shape.bounds) & sheet.imagery.grid.box
    if whole.empty:
        return shapely.Polygon()
    step = ceil(max(whole.shape) / _MOST_STROKE_SIDE)
    box = whole.scaled(1 / step, 1 / step)
    grid, covered = sheet.pixel_grid(box, step), np.zeros(box.shape, np.uint8)
    burn(covered, grid, [(shape, 1)])
    return pixels_as_shape((sheet.corrected(box, step) == position) & (covered > 0), grid)


def region_at(sheet: Sheet, point: Point) -> shapely.Geometry:
    """The connected region of one class around a point. The window around it grows until it holds the region."""
    step = sheet.factor
    whole = sheet.imagery.grid.coarsened(step, step).box
    column, row = int(point[0] // step), int(point[1] // step)
    seed, reach = Box(column, row, column + 1, row + 1), 256
    if (seed & whole).empty or sheet.corrected(seed, step)[0, 0] == NO_DATA:
        raise OverflightError("There is no region here to fill; segment the image first, or use the brush.")
    while reach <= _MOST_FILL_SIDE // 2:
        box = seed.grown(reach) & whole
        mask = np.zeros((box.height + 2, box.width + 2), np.uint8)
        flags = 4 | cv2.FLOODFILL_MASK_ONLY | 1 << 8
        *_, (x, y, width, height) = cv2.floodFill(
            sheet.corrected(box, step), mask, (column - box.left, row - box.top), 0, 0, 0, flags
        )
        found = Box(x, y, x + width, y + height).moved(box.left, box.top)
        if (found.grown(1) & whole) == (found.grown(1) & box):
            return pixels_as_shape(mask[1:-1, 1:-1][found.within(box)] > 0, sheet.pixel_grid(found, step))
        reach *= 2
    raise OverflightError("This region is too large to fill in one go; draw a polygon with “Only over” set instead.")


def pixels_as_shape(mask: NDArray[np.bool_], grid: Grid) -> shapely.Geometry:
    """Exactly these pixels. It is traced in pieces, because tracing holds the GIL."""
    polygons = []
    for box in grid.box.split(512):
        part = mask[box.within(grid.box)]
        if part.any():
            traced = features.shapes(part.astype(np.uint8), part, transform=grid.part(box).transform)
            polygons += [shapely.geometry.shape(shape) for shape, _ in traced]
    return shapely.MultiPolygon(polygons)
