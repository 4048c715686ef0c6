"""The centre lines of a map's roads, by thinning after Guo and Hall (1989), block by block."""

from collections.abc import Callable

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from ..box import Box
from ..imagery.grid import Grid
from ..progress import Progress
from .graphs import Indices, follow
from .ground import Ground, Shapes

_PIXEL_M = 0.8
_BLOCK, _HALO = 1536, 64
# In working pixels. A car leaves a hole, around which the line would run twice.
_MOST_HOLE_PX = 80
_LEAST_LENGTH_PX = 8


def centre_lines(read: Callable[[Box, tuple[int, int]], NDArray[np.bool_]], grid: Grid, progress: Progress) -> Shapes:
    """In the grid's CRS. ``read`` gives the roads in a box, thinned to a shape."""
    step = max(1, min(round(_PIXEL_M / max(grid.pixel_size_m or (_PIXEL_M / 2,))), *grid.box.shape))
    whole = Box(0, 0, grid.width // step, grid.height // step)
    boxes, found = list(whole.split(_BLOCK)), []
    for done, box in enumerate(boxes, 1):
        wide = box.grown(_HALO)
        seen = wide & whole
        # Continued past the map's edge, a road keeps its line up to there.
        pads = [
            (inner[0] - outer[0], outer[1] - inner[1]) for inner, outer in zip(seen.ranges, wide.ranges, strict=True)
        ]
        mask = read(seen.scaled(step, step), seen.shape)
        if mask.any():
            found.append(_block_lines(_mended(np.pad(mask, pads, "edge")), box, wide))
        progress(done / len(boxes))
    lines = _trimmed(_joined(np.concatenate([np.empty(0, object), *found])))
    return Ground(grid.coarsened(step, step)).from_pixels(lines)


def _mended(mask: NDArray[np.bool_]) -> NDArray[np.uint8]:
    closed = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    _, gaps, sizes, _ = cv2.connectedComponentsWithStats(1 - closed, connectivity=4)
    closed |= (sizes[:, cv2.CC_STAT_AREA] <= _MOST_HOLE_PX).take(gaps)
    closed[[0, -1]] = closed[:, [0, -1]] = 0
    return closed


def _removable() -> list[NDArray[np.bool_]]:
    """For the two alternating steps, whether a pixel goes, by its eight neighbours clockwise from north."""
    n, ne, e, se, s, sw, w, nw = (np.arange(256) >> bit & 1 for bit in range(8))
    crossings = (1 - n & (ne | e)) + (1 - e & (se | s)) + (1 - s & (sw | w)) + (1 - w & (nw | n))
    around = np.minimum((nw | n) + (ne | e) + (se | s) + (sw | w), (n | ne) + (e | se) + (s | sw) + (w | nw))
    simple = (crossings == 1) & (around >= 2) & (around <= 3)
    return [simple & ((s | sw | 1 - nw) & w == 0), simple & ((n | ne | 1 - se) & e == 0)]


def _thin(mask: NDArray[np.uint8]) -> None:
    """Only pixels beside those that just went are looked at again, so a wide square costs no more than its area."""
    flat, width = mask.ravel(), mask.shape[1]
    around = np.array([-width, 1 - width, 1, width + 1, width, width - 1, -1, -width - 1])
    steps = _removable()
    fresh = earlier = np.flatnonzero(mask > cv2.erode(mask, np.ones((3, 3), np.uint8)))
    while len(fresh) or len(earlier):
        pixels = np.sort(np.concatenate([fresh, earlier]))
        pixels = pixels[(np.diff(pixels, prepend=-1) > 0) & (flat[pixels] > 0)]
        gone = pixels[steps[0][sum(flat[pixels + offset] << bit for bit, offset in enumerate(around))]]
        flat[gone] = 0
        beside = (gone[:, None] + around).ravel()
        fresh, earlier, steps = beside[flat[beside] > 0], fresh, steps[::-1]


def _block_lines(mask: NDArray[np.uint8], box: Box, wide: Box) -> Shapes:
    """Their third coordinate is the road's half width."""
    radius = cv2.distanceTransform(mask, cv2.DIST_L2, 3).ravel()
    _thin(mask)
    flat, width = mask.ravel().view(bool), wide.width
    rows, columns = np.nonzero(mask[box.within(wide)])
    own = (rows + _HALO) * width + columns + _HALO
    right, left, below = flat[own + 1], flat[own - 1], flat[own + width]
    links = {
        1: right,
        width: below,
        width + 1: flat[own + width + 1] & ~right & ~below,
        width - 1: flat[own + width - 1] & ~left & ~below,
    }
    first = np.concatenate([own[linked] for linked in links.values()])
    if not len(first):
        return np.empty(0, object)
    pixels, line = _paths(first, np.concatenate([own[linked] + offset for offset, linked in links.items()]))
    x, y = pixels % width + wide.left + 0.5, pixels // width + wide.top + 0.5
    return shapely.simplify(shapely.linestrings(x, y, radius[pixels] - 0.5, indices=line), 1.2)


def _paths(first: Indices, second: Indices) -> tuple[Indices, Indices]:
    """The pixels of each path between junctions, and the path that each is on."""
    count = len(first)
    tails, heads = np.concatenate([first, second]), np.concatenate([second, first])
    by_tail = np.argsort(tails)
    low, high = (np.searchsorted(tails[by_tail], heads, side) for side in ("left", "right"))
    one, other = by_tail[low], by_tail[high - 1]
    back = (np.arange(2 * count) + count) % (2 * count)
    order, starts = follow(np.where(high - low == 2, np.where(one == back, other, one), -1))
    # Each path was walked both ways. The walk that has its lowest link forwards is kept.
    forwards = np.minimum.reduceat(order % count * 2 + order // count, starts) % 2 == 0
    lengths = np.diff(starts, append=len(order))
    order, lengths = order[np.repeat(forwards, lengths)], lengths[forwards]
    ends = np.cumsum(lengths)
    return np.insert(tails[order], ends, heads[order[ends - 1]]), np.repeat(np.arange(len(lengths)), lengths + 1)


def _joined(lines: Shapes) -> Shapes:
    return shapely.get_parts(shapely.line_merge(shapely.multilinestrings(lines))) if len(lines) else lines


def _ends(lines: Shapes) -> tuple[NDArray[np.float64], Indices, NDArray[np.bool_]]:
    """All corners; where each line's first and last are among them; and whether no other line meets those."""
    corners, counts = shapely.get_coordinates(lines, include_z=True), shapely.get_num_coordinates(lines)
    ends = np.array([np.cumsum(counts) - counts, np.cumsum(counts) - 1])
    _, node, degree = np.unique(corners[ends, 0] + 1j * corners[ends, 1], return_inverse=True, return_counts=True)
    return corners, ends, degree[node].reshape(ends.shape) == 1


def _trimmed(lines: Shapes) -> Shapes:
    """Thinning grows a spur from each bump on a road's side, and stops half a width short of a road's end."""
    for _ in range(2):
        corners, ends, free = _ends(lines)
        least = np.maximum(_LEAST_LENGTH_PX * free.all(0), 1.5 * corners[ends, 2].max(0) + 3)
        lines = _joined(lines[~free.any(0) | (shapely.length(lines) > least)])
    corners, ends, free = _ends(lines)
    for tips, inwards in ((ends[0, free[0]], 1), (ends[1, free[1]], -1)):
        heading = corners[tips, :2] - corners[tips + inwards, :2]
        corners[tips, :2] += heading / np.hypot(*heading.T)[:, None] * corners[tips, 2:]
    return shapely.set_coordinates(shapely.force_2d(lines), corners[:, :2])
