"""How much ground of each kind lies under each of many polygons."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from ..box import Box
from ..vectors.graphs import Indices
from ..vectors.ground import Ground, Shapes
from ..vectors.scanlines import Scanner

Areas = NDArray[np.float64]


class Coverage:
    """The polygons may overlap, and reach past the map. Areas are m² on the ground, or pixels without a CRS."""

    def __init__(self, shapes: Shapes, ground: Ground) -> None:
        self.shapes, self._ground, self._grid = shapes, ground, ground.grid
        self._scanner = Scanner(ground.to_pixels(shapes))

    def __len__(self) -> int:
        return len(self.shapes)

    @cached_property
    def off_map(self) -> Areas:
        """The part of each that lies past the map's edge."""
        outline, areas = self._grid.outline, np.zeros(len(self))
        shapely.prepare(outline)
        past = ~shapely.covers(outline, self.shapes)
        outside = shapely.area(shapely.difference(self.shapes[past], outline)) / shapely.area(self.shapes[past])
        areas[past] = self._ground.areas(self.shapes[past]) * outside
        return areas

    def pieces(self, box: Box, run_starts: Indices) -> Iterator[tuple[Indices, Indices, Areas]]:
        """Where the polygons overlap the runs of a strip: the polygon, the run and the area. Sorted by polygon."""
        spans = self._scanner.spans(box)
        rows, columns = np.divmod((spans.starts + spans.ends - 1) // 2, box.width)
        pixel = self._grid.pixel_area_m2(columns + box.left, rows + box.top) if self._grid.crs else np.ones(len(rows))
        for span, run, length in spans.cut(run_starts, box.width * box.height):
            yield spans.owners[span], run, length * pixel[span]

    def tally(self, box: Box, plane: NDArray[Any], kinds: int) -> list[tuple[Indices, Areas]]:
        """Polygons that meet the strip, with their area of each value below ``kinds``. Give it to ``add_tally``."""
        flat, found = plane.ravel(), []
        starts = np.append(0, np.flatnonzero(flat[1:] != flat[:-1]) + 1)
        values = flat[starts]
        for owners, run, area in self.pieces(box, starts):
            new = np.diff(owners, prepend=-1) > 0
            sums = np.bincount((np.cumsum(new) - 1) * kinds + values[run], area, new.sum() * kinds)
            found.append((owners[new], sums.reshape(-1, kinds).astype(float, copy=False)))
        return found

    def sums_at(self, points: Areas, values: NDArray[Any]) -> Areas:
        """For each polygon, the sum of the rows of ``values`` whose point (in pixels) it covers."""
        sums, box = np.zeros((len(self), values.shape[1])), self._grid.box
        columns, rows = np.clip(points, 0, (box.width - 1, box.height - 1)).astype(np.intp).T
        places = rows * box.width + columns
        order = np.argsort(places)
        places = places[order]
        for strip in box.split(box.width, 512):
            first, last = np.searchsorted(places, (strip.top * box.width, strip.bottom * box.width))
            if first < last:
                running = np.vstack([np.zeros(values.shape[1]), np.cumsum(values[order[first:last]], 0, float)])
                spans, here = self._scanner.spans(strip), places[first:last] - strip.top * box.width
                low, high = np.searchsorted(here, spans.starts), np.searchsorted(here, spans.ends)
                hit = high > low
                np.add.at(sums, spans.owners[hit], running[high[hit]] - running[low[hit]])
        return sums


def add_tally(totals: Areas, tally: list[tuple[Indices, Areas]]) -> None:
    for owners, areas in tally:
        totals[owners] += areas


def percent(part: Any, whole: Any) -> Areas:
    """Empty where there is no whole."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.asarray(whole) > 0, 100 * np.divide(part, whole), np.nan).round(4)
