"""Traces the borders in a strip as arcs: each runs from junction to junction, and exists once for both its sides."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .graphs import Indices, follow


@dataclass(frozen=True)
class Arcs:
    """Pixel corners, arc after arc. Arc ``i`` is ``starts[i] : ends[i] + 1``; a closed one repeats its first corner."""

    x: Indices
    y: Indices
    starts: Indices
    ends: Indices


def trace_arcs(padded: NDArray[np.uint8]) -> Arcs | None:
    """``padded`` is the strip's classes with the row above it, a column of no-data on each side, and a last row.

    The last row repeats the one before it, unless the map ends there: a border along the line between two strips
    belongs to the lower one. Arcs end where they meet those lines, so that the strips' results fit together.
    """
    height, width = padded.shape[0] - 2, padded.shape[1] - 2
    upright = padded[:, :-1] != padded[:, 1:]
    level = padded[:-1] != padded[1:]
    on_upright = upright[:-1] | upright[1:]
    corners = on_upright & (level[:, :-1] | level[:, 1:])
    corners[[0, -1]] = on_upright[[0, -1]]
    y, x = np.divmod(np.flatnonzero(corners), width + 1)
    north_east, south_west, south_east = padded[y, x + 1], padded[y + 1, x], padded[y + 1, x + 1]

    # An edge leads to the next corner in its row or column. It is turned so that the higher class is on its right.
    eastward = np.flatnonzero(north_east != south_east)
    by_column = np.argsort(x.astype(np.min_scalar_type(width)), kind="stable")
    places = np.flatnonzero(((south_west != south_east) & (y < height))[by_column])
    southward = by_column[places]
    near, far = np.concatenate([eastward, southward]), np.concatenate([eastward + 1, by_column[places + 1]])
    if not len(near):
        return None
    forward = np.concatenate([(south_east > north_east)[eastward], (south_west > south_east)[southward]])
    tails, heads = np.where(forward, near, far), np.where(forward, far, near)

    junction = (np.bincount(tails, minlength=len(x)) + np.bincount(heads, minlength=len(x)) != 2) | (y % height == 0)
    leaving = np.full(len(x), -1)
    leaving[tails] = np.arange(len(tails))
    leaving[junction] = -1
    order, firsts = follow(leaving[heads])
    after = np.append(firsts[1:], len(order))
    path = np.insert(tails[order], after, heads[order[after - 1]])
    shift = np.arange(len(firsts))
    return Arcs(x[path], y[path], firsts + shift, after + shift)
