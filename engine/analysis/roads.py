"""Roads in a flood: short steps along each centre line, each judged by the pixels under it."""

from dataclasses import dataclass
from math import ceil

import numpy as np
import shapely
from numpy.typing import NDArray

from ..box import Box
from ..progress import Progress
from ..vectors.graphs import Indices, spans
from ..vectors.ground import Shapes
from ..vectors.layer import FeatureSet, single_parts
from ..vectors.selection import texts_of
from .coverage import Areas
from .listings import listing_of
from .result import Listing, Style
from .scene import Scene
from .survey import Survey, over_strips
from .wetness import IS_NORMAL_WATER, OPEN, SEEN_BITS, STATUS_COLOURS, STATUSES, UNKNOWN, UNSEEN, WATER, status_of
from .zones import Zones

_MOST_STEPS = 750_000
# Without a field that says so, a road is a bridge where normal water lies this near on both sides.
_BRIDGE_REACH_M = (3, 6, 9)
_LEAST_BRIDGE_M, _BRIDGE_WET_SHARE = 4, 0.25
_NO = ("", "no", "f", "false", "0", "n")


@dataclass(frozen=True)
class RoadFindings:
    """``lengths`` has each zone's metres by status, without bridges; ``bridge_counts`` its bridges by status."""

    roads: Listing
    bridges: Listing
    lengths: Areas
    bridge_counts: NDArray[np.int64]


class _Steps:
    """The lines, cut at the map's edge and into steps of about a pixel. Coordinates are the map's pixels."""

    def __init__(self, lines: Shapes, survey: Survey) -> None:
        grid = survey.grid
        parts, owners = single_parts(
            shapely.clip_by_rect(survey.ground.to_pixels(lines), 0, 0, grid.width, grid.height)
        )
        corners, part = shapely.get_coordinates(parts, return_index=True)
        first = np.flatnonzero((part[1:] == part[:-1]) & np.diff(corners, axis=0).any(1))
        self._starts, self._runs = corners[first], corners[first + 1] - corners[first]
        metres = np.column_stack(survey.ground.metres(*grid.transform @ tuple(corners.T)))
        pixels = np.hypot(*self._runs.T)
        self._counts = np.ceil(pixels / max(1, pixels.sum() / _MOST_STEPS) - 1e-6).clip(1).astype(np.intp)
        self._within, self._segment = spans(np.zeros(len(first), np.intp), self._counts)
        self.part = part[first][self._segment]
        self.owners = owners
        self.length = (np.hypot(*(metres[first + 1] - metres[first]).T) / self._counts)[self._segment]
        self.middles = self._at(np.arange(len(self.part)), 0.5)
        size = np.array(grid.pixel_size_m or (1, 1))
        heading = self._runs * size
        self._sideways = heading[:, ::-1] * (1, -1) / np.hypot(*heading.T)[:, None] / size

    def beside(self, steps: Indices, metres: float) -> NDArray[np.intp]:
        return np.floor(self.middles[steps] + metres * self._sideways[self._segment[steps]]).astype(np.intp)

    def stretches(self, kinds: NDArray[np.uint8]) -> tuple[Indices, Indices, Shapes]:
        """Of steps in a row that are of one kind: each one's first step, the stretch of each step, and the lines."""
        begins = (np.diff(self.part, prepend=-1) != 0) | (np.diff(kinds, prepend=0) != 0)
        stretch, firsts = np.cumsum(begins) - 1, np.flatnonzero(begins)
        corners, lasts = (
            np.flatnonzero(begins | (self._within == 0)),
            np.append(firsts[1:], len(begins))[: len(firsts)] - 1,
        )
        line = np.concatenate([stretch[corners], stretch[lasts]])
        order = np.argsort(line, kind="stable")
        points = np.concatenate([self._at(corners, 0), self._at(lasts, 1)])[order]
        return firsts, stretch, shapely.linestrings(points, indices=line[order]) if len(line) else np.empty(0, object)

    def _at(self, steps: Indices, along: float) -> Areas:
        segment = self._segment[steps]
        return (
            self._starts[segment]
            + self._runs[segment] * ((self._within[steps] + along) / self._counts[segment])[:, None]
        )


def judge_roads(
    survey: Survey, roads: FeatureSet, half_width_m: float, scene: Scene, zones: Zones, progress: Progress
) -> RoadFindings:
    steps = _Steps(roads.shapes, survey)
    road = steps.owners[steps.part]
    bridged, tunnelled = (_flags(roads, name) for name in ("bridge", "tunnel"))
    status, on_bridge = _look(steps, scene, half_width_m, () if bridged is not None else _BRIDGE_REACH_M, progress)
    # Where the two dates lie a little apart, a road along a bank touches the water here and there.
    run = np.cumsum((np.diff(steps.part, prepend=-1) != 0) | np.diff(on_bridge, prepend=False))
    on_bridge &= np.bincount(run, steps.length)[run] >= _LEAST_BRIDGE_M
    if bridged is not None:
        on_bridge |= bridged[road]
    if tunnelled is not None:
        status[tunnelled[road]], on_bridge[tunnelled[road]] = UNKNOWN, False

    firsts, stretch, lines = steps.stretches(np.where(on_bridge, np.uint8(3), status))
    by_status = np.bincount(stretch * 3 + status, steps.length, 3 * len(firsts)).reshape(-1, 3)
    length, is_bridge = by_status.sum(1), on_bridge[firsts]
    verdict = status_of(by_status[:, 0], by_status[:, 1], length, _BRIDGE_WET_SHARE)
    middle = ((firsts + np.append(firsts[1:], len(stretch))[: len(firsts)]) // 2)[is_bridge]

    def listing(name: str, title: str, chosen: NDArray[np.bool_], colours: dict[str, str]) -> Listing:
        rows = np.flatnonzero(chosen)
        rows = rows[np.lexsort((-length[rows], verdict[rows] != UNKNOWN, verdict[rows] != 0))]
        own, column = roads.where(road[firsts[rows]]), f"length_{survey.length_unit}"
        figures = {"status": STATUSES[verdict[rows]], column: length[rows].round(2)}
        shown = {"status": "Status", column: f"Length, {survey.length_unit}"}
        made = listing_of(name, title, ("road_no", own.numbers), own.fields, figures, shown)
        made.shapes, made.style = survey.ground.from_pixels(lines[rows]), Style("status", colours)
        return made

    weights = np.zeros((len(status), 3), np.float64)
    weights[np.arange(len(status)), status] = steps.length * ~on_bridge
    counts = zones.coverage.sums_at(steps.middles[middle], verdict[is_bridge, None] == np.arange(3))
    return RoadFindings(
        listing("roads", "Roads", ~is_bridge, STATUS_COLOURS),
        listing("bridges", "Bridges", is_bridge, dict(zip(STATUSES, ("#7a0f8f", "#b583e0", "#f59fd2"), strict=True))),
        zones.coverage.sums_at(steps.middles, weights),
        counts.round().astype(np.int64),
    )


def _flags(roads: FeatureSet, name: str) -> NDArray[np.bool_] | None:
    values = texts_of(roads, name)
    return None if values is None else np.array([value.lower() not in _NO for value in values], bool)


def _look(
    steps: _Steps, scene: Scene, half_width_m: float, bridge_reach_m: tuple[float, ...], progress: Progress
) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
    """Each step's status, and whether it leads over normal water."""
    grid = scene.grid
    across = np.linspace(-half_width_m, half_width_m, 5) if half_width_m else [0.0]
    margin = ceil(max([half_width_m, *bridge_reach_m]) / min(grid.pixel_size_m or (1,))) + 1
    rows = steps.middles[:, 1].clip(0, grid.height - 1)
    order = np.argsort(rows)
    rows = rows[order]
    status, on_bridge = np.zeros(len(rows), np.uint8), np.zeros(len(rows), bool)

    def work(box: Box) -> None:
        here = order[slice(*np.searchsorted(rows, (box.top, box.bottom)))]
        if not len(here):
            return
        wide = box.grown(margin) & grid.box
        plane = np.pad(scene.read(wide), 1, constant_values=UNSEEN)

        def codes(metres: float) -> NDArray[np.uint8]:
            x, y = (steps.beside(here, metres) - (wide.left - 1, wide.top - 1)).T
            return plane[y.clip(0, wide.height + 1), x.clip(0, wide.width + 1)]

        under = np.array([codes(metres) for metres in across])
        # Water where water always is says nothing about the deck above it.
        wet, dry = (under & (SEEN_BITS | IS_NORMAL_WATER) == WATER).sum(0), (under & SEEN_BITS == OPEN).sum(0)
        status[here] = status_of(wet, dry, np.where(2 * (wet + dry) < len(across), len(across), wet + dry), 0.4)
        sides = [np.any([codes(side * metres) & IS_NORMAL_WATER for metres in bridge_reach_m], 0) for side in (1, -1)]
        on_bridge[here] = (under[len(across) // 2] & IS_NORMAL_WATER > 0) | (sides[0] & sides[1])

    for _ in over_strips(grid, work, progress):
        pass
    return status, on_bridge
