"""Douglas–Peucker on all of a strip's arcs at once, refined wherever a shortcut would change the map's topology.

A shortcut is safe if no remaining corner lies between it and the path that it replaces (Saalfeld, 1999). Then no two
arcs cross, and no island changes sides.
"""

import numpy as np
from numpy.typing import NDArray

from .arcs import Arcs
from .graphs import Indices, spans

# Corners also keep this far from a shortcut, so that reprojecting and rounding cannot push them across.
_CLEARANCE_PX = 0.05
_BAND_ROWS = 16


def simplify(arcs: Arcs, tolerances: NDArray[np.float64], aspect: float, height: int) -> NDArray[np.bool_]:
    """Which corners stay. Each has a tolerance in pixel widths; ``aspect`` is a pixel's height over its width."""
    keep = np.zeros(len(arcs.x), bool)
    keep[arcs.starts] = keep[arcs.ends] = True
    keep[tolerances == 0] = True
    weights = (np.maximum(tolerances, 1e-3) ** -2).astype(np.float32)
    x, y = arcs.x.astype(np.float32), (arcs.y * aspect).astype(np.float32)

    def split(firsts: Indices, lasts: Indices, *, forced: bool) -> None:
        while (longer := lasts - firsts > 1).any():
            firsts, lasts = firsts[longer], lasts[longer]
            farthest, excess = _farthest(x, y, weights, firsts, lasts)
            far = (excess > 1) | forced
            keep[farthest[far]], forced = True, False
            firsts, lasts = np.append(firsts[far], farthest[far]), np.append(farthest[far], lasts[far])

    split(*segments(arcs, keep), forced=False)
    while True:
        firsts, lasts = segments(arcs, keep)
        shortcuts = lasts - firsts > 1
        unsafe = _collapsing(arcs, firsts, lasts, height)[shortcuts]
        firsts, lasts = firsts[shortcuts], lasts[shortcuts]
        if not len(firsts):
            return keep
        unsafe[_crowded(arcs, firsts, lasts, np.flatnonzero(keep))] = True
        if not unsafe.any():
            return keep
        split(firsts[unsafe], lasts[unsafe], forced=True)


def segments(arcs: Arcs, keep: NDArray[np.bool_]) -> tuple[Indices, Indices]:
    """The first and last corner of each straight piece."""
    kept = np.flatnonzero(keep)
    inside = np.ones(len(kept), bool)
    inside[np.searchsorted(kept, arcs.ends)] = False
    return kept[inside], kept[1:][inside[:-1]]


def _farthest(
    x: NDArray[np.float32], y: NDArray[np.float32], weights: NDArray[np.float32], firsts: Indices, lasts: Indices
) -> tuple[Indices, NDArray[np.float32]]:
    """For each shortcut, the corner that strays most for its tolerance, and the square of that ratio."""
    counts = lasts - firsts - 1
    between, owner = spans(firsts + 1, counts)
    dx, dy = x[lasts] - x[firsts], y[lasts] - y[firsts]
    length_squared = np.maximum(dx * dx + dy * dy, 1e-6)[owner]
    dx, dy, px, py = dx[owner], dy[owner], x[between] - x[firsts][owner], y[between] - y[firsts][owner]
    along = np.clip((px * dx + py * dy) / length_squared, 0, 1)
    squared = ((px - along * dx) ** 2 + (py - along * dy) ** 2) * weights[between]
    most = np.maximum.reduceat(squared, np.cumsum(counts) - counts)
    winners = np.flatnonzero(squared == most[owner])
    # The middle one of equals, or a regular staircase would be split one step at a time.
    ties = np.bincount(owner[winners])
    return between[winners[np.cumsum(ties) - (ties + 1) // 2]], most


def _collapsing(arcs: Arcs, firsts: Indices, lasts: Indices, height: int) -> NDArray[np.bool_]:
    """Pieces that have no length, lie on another, or lie on the strip's edge, where the next strip may have one."""
    corner = arcs.y * (arcs.x.max() + 1) + arcs.x
    low, high = np.minimum(corner[firsts], corner[lasts]), np.maximum(corner[firsts], corner[lasts])
    _, inverse, counts = np.unique(low << 31 | high, return_inverse=True, return_counts=True)
    on_edge = (arcs.y[firsts] == arcs.y[lasts]) & (arcs.y[firsts] % height == 0)
    return (low == high) | (counts[inverse] > 1) | on_edge


def _crowded(arcs: Arcs, firsts: Indices, lasts: Indices, kept: Indices) -> Indices:
    """The shortcuts that have another kept corner in the box, turned along them, around the path that they replace."""
    x, y = arcs.x.astype(np.int32), arcs.y.astype(np.int32)
    x0, y0 = x[firsts], y[firsts]
    dx, dy = x[lasts] - x0, y[lasts] - y0

    def turned(px: NDArray[np.int32], py: NDArray[np.int32], owner: Indices) -> list[NDArray[np.int64]]:
        east, south = (px - x0[owner]).astype(np.int64), (py - y0[owner]).astype(np.int64)
        across, down = dx[owner], dy[owner]
        return [east * down - south * across, east * across + south * down]

    counts = lasts - firsts + 1
    path, owner = spans(firsts, counts)
    offsets = np.cumsum(counts) - counts
    measures: list[NDArray[np.integer]] = [x[path], y[path], *turned(x[path], y[path], owner)]
    (left, right), (top, bottom), (side_low, side_high), (along_low, along_high) = (
        (np.minimum.reduceat(values, offsets), np.maximum.reduceat(values, offsets)) for values in measures
    )

    # Corners sorted into bands of rows: those in a shortcut's bounds are one slice of each band that it crosses.
    stride = int(x.max()) + 1
    keys = (arcs.y[kept] // _BAND_ROWS) * stride + x[kept]
    order = np.argsort(keys)
    keys, kept = keys[order], kept[order]
    bands, owner = spans(top // _BAND_ROWS, bottom // _BAND_ROWS - top // _BAND_ROWS + 1)
    begin = np.searchsorted(keys, bands * stride + left[owner])
    found, slices = spans(begin, np.searchsorted(keys, bands * stride + right[owner], "right") - begin)
    owner, px, py = owner[slices], x[kept[found]], y[kept[found]]

    side, along = turned(px, py, owner)
    clearance = (_CLEARANCE_PX * np.hypot(dx, dy))[owner]
    inside = (side >= side_low[owner] - clearance) & (side <= side_high[owner] + clearance)
    inside &= (along >= along_low[owner]) & (along <= along_high[owner]) & (py >= top[owner]) & (py <= bottom[owner])
    own_end = ((px == x0[owner]) & (py == y0[owner])) | ((px == (x0 + dx)[owner]) & (py == (y0 + dy)[owner]))
    return owner[inside & ~own_end]
