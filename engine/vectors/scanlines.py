"""Polygons as the stretches of pixel rows that they cover. Unlike a raster of labels, these may overlap."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

from ..box import Box
from .graphs import Indices, spans
from .layer import single_parts

_MOST_PIECES = 2**20


@dataclass(frozen=True)
class Spans:
    """Each runs from ``starts`` up to ``ends`` in a flattened box, within one row. They are sorted by owner."""

    owners: Indices
    starts: Indices
    ends: Indices

    def cut(self, run_starts: Indices, size: int) -> Iterator[tuple[Indices, Indices, Indices]]:
        """Where they overlap runs of equal pixels: the span, the run and the length of each piece, in batches."""
        run_ends = np.append(run_starts[1:], size)
        firsts = np.searchsorted(run_starts, self.starts, "right") - 1
        counts = np.searchsorted(run_starts, self.ends) - firsts
        batches = np.cumsum(counts) // _MOST_PIECES
        for batch in np.split(np.arange(len(counts)), np.flatnonzero(np.diff(batches)) + 1) if len(counts) else ():
            run, span = spans(firsts[batch], counts[batch])
            span += batch[0]
            yield span, run, np.minimum(run_ends[run], self.ends[span]) - np.maximum(run_starts[run], self.starts[span])


class Scanner:
    """For shapes in pixel coordinates. A pixel belongs to a shape that covers its centre, so neighbours share none."""

    def __init__(self, shapes: NDArray[np.object_]) -> None:
        polygons, owners = single_parts(shapes)
        rings, parts = shapely.get_rings(polygons, return_index=True)
        points, ring = shapely.get_coordinates(rings, return_index=True)
        rows = np.ceil(np.clip(points[:, 1], -1e9, 1e9) - 0.5).astype(np.int32)
        edges = np.flatnonzero((ring[1:] == ring[:-1]) & (rows[1:] != rows[:-1]))
        # Every edge runs downwards, so that one which two shapes share is computed alike for both.
        rising = rows[edges] > rows[edges + 1]
        upper, lower = edges + rising, edges + ~rising
        self._owners, self._first, self._last = owners[parts[ring[edges]]], rows[upper], rows[lower]
        self._x, self._y = points[upper].T
        self._slope = (points[lower, 0] - self._x) / (points[lower, 1] - self._y)

    def spans(self, box: Box) -> Spans:
        near = np.flatnonzero((self._first < box.bottom) & (self._last > box.top))
        first = np.maximum(self._first[near], box.top)
        rows, edge = spans(first, np.minimum(self._last[near], box.bottom) - first)
        edge = near[edge]
        x = self._x[edge] + (rows + 0.5 - self._y[edge]) * self._slope[edge]
        columns = np.ceil(np.clip(x, box.left, box.right) - 0.5).astype(np.intp) - box.left
        crossings = np.sort(self._owners[edge] << 40 | (rows - box.top) * box.width + columns)
        starts, ends = crossings[::2], crossings[1::2]
        filled = ends > starts
        return Spans(starts[filled] >> 40, starts[filled] & 2**40 - 1, ends[filled] & 2**40 - 1)

    def covered(self, box: Box) -> tuple[Indices, Indices]:
        """Each pixel of the flattened box that a shape covers, and that shape. Later shapes come later."""
        found = self.spans(box)
        pixels, span = spans(found.starts, found.ends - found.starts)
        return pixels, found.owners[span]

    def mask(self, box: Box) -> NDArray[np.bool_]:
        found = self.spans(box)
        ends = np.concatenate([found.starts, found.ends])
        order = np.argsort(ends)
        depth = np.cumsum(np.where(order < len(found.starts), 1, -1))
        lengths = np.diff(ends[order], prepend=0, append=box.width * box.height)
        return np.repeat(np.append(False, depth > 0), lengths).reshape(box.shape)
