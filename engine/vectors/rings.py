"""Links the straight pieces of regions' outlines into polygons."""

import numpy as np
import shapely
from numpy.typing import NDArray

from .arcs import Arcs
from .graphs import Indices, follow
from .simplify import segments

PIECE = np.dtype([("region", "i4"), ("start", "i4", 2), ("end", "i4", 2), ("leaves", "i1"), ("arrives", "i1")])
"""A piece of an outline, with its region on the right. Headings count clockwise from east, in the image's axes."""

# For each heading, the pixel on the right of an edge, relative to the corner that the edge leaves.
_RIGHT_COLUMN, _RIGHT_ROW = np.array([0, -1, -1, 0]), np.array([0, 0, -1, -1])


def pixels_beside(arcs: Arcs) -> list[tuple[Indices, Indices]]:
    """The row and column of a pixel on each arc's right, and of one on its left."""
    x, y, heading = arcs.x[arcs.starts], arcs.y[arcs.starts], _heading(arcs, arcs.starts)
    return [(y + _RIGHT_ROW[turned], x + _RIGHT_COLUMN[turned]) for turned in (heading, (heading + 3) % 4)]


def make_pieces(arcs: Arcs, keep: NDArray[np.bool_], right: Indices, left: Indices, top: int) -> NDArray[np.void]:
    """Each straight piece twice, once for each side. That is why neighbours share their edges exactly."""
    firsts, lasts = segments(arcs, keep)
    arc = np.searchsorted(arcs.starts, firsts, "right") - 1
    pieces = np.empty((2, len(firsts)), PIECE)
    pieces["region"] = right[arc], left[arc]
    pieces["start"] = [np.column_stack([arcs.x[corner], arcs.y[corner] + top]) for corner in (firsts, lasts)]
    pieces["end"] = pieces["start"][::-1]
    leaves, arrives = _heading(arcs, firsts), _heading(arcs, lasts - 1)
    pieces["leaves"], pieces["arrives"] = (leaves, arrives ^ 2), (arrives, leaves ^ 2)
    return pieces.ravel()


def assemble(pieces: NDArray[np.void]) -> tuple[Indices, NDArray[np.object_]]:
    """The regions whose whole outlines these are, and their polygons in pixel coordinates."""
    start, end, region = pieces["start"].astype(np.int64), pieces["end"].astype(np.int64), pieces["region"]

    def ordered(corner: NDArray[np.int64], heading: NDArray[np.int8]) -> Indices:
        return np.lexsort((corner[:, 1] << 32 | corner[:, 0] << 2 | heading, region))

    # Where a region touches itself at a corner, two pieces arrive and two leave. Turning left keeps each ring to one
    # hole, so that no ring touches itself.
    successors = np.empty(len(pieces), np.intp)
    successors[ordered(end, (pieces["arrives"] + 3) % 4)] = ordered(start, pieces["leaves"])
    order, firsts = follow(successors)
    is_hole = np.add.reduceat((start[:, 0] * end[:, 1] - start[:, 1] * end[:, 0])[order], firsts) < 0
    lengths = np.diff(firsts, append=len(order))
    rings = shapely.linearrings(start[order], indices=np.repeat(np.arange(len(firsts)), lengths))
    owners = region[order[firsts]]
    shells_first = np.lexsort((is_hole, owners))
    regions, indices = np.unique(owners[shells_first], return_inverse=True)
    return regions.astype(np.intp), shapely.polygons(rings[shells_first], indices=indices)


def _heading(arcs: Arcs, corner: Indices) -> Indices:
    dx, dy = arcs.x[corner + 1] - arcs.x[corner], arcs.y[corner + 1] - arcs.y[corner]
    return (dy != 0) + 2 * (dx + dy < 0)
