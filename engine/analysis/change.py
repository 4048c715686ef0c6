"""Change between two dates, on the later map's grid."""

from collections.abc import Iterator
from math import floor, sqrt

import numpy as np
from numpy.typing import NDArray

from ..box import Box
from ..errors import OverflightError
from ..maps.legend import NO_DATA, Legend, MapClass, listed, name_key
from ..progress import Progress, stage
from .change_figures import ChangeFigures
from .classes import group_members, groups_text
from .coverage import Areas, Coverage, add_tally
from .result import Result, texts
from .scene import CODES, look_up, scene_of
from .settings import ChangeSettings, Groups
from .survey import Plane, Survey, over_strips
from .zones import Zones

MOST_TOLERANCE_PX = 100
# The scene's codes. Each kind of change takes the next free one when it first occurs.
_SAME, _ONLY_BEFORE, _ONLY_AFTER, _FIRST_KIND = range(4)
_METHOD = (
    "The earlier map is resampled to the later one's grid, and the matrix counts every pixel. A difference is put down "
    "to misregistration, and not to change, where each date's class also occurs within the tolerance on the other "
    "date. Changes smaller than the minimum area join their surroundings before polygons are drawn."
)
_LIMIT = (
    "An error in either map shows as change, and so do season, shadow and the lean of tall objects. Look at the larger "
    "changes on the imagery of both dates."
)


def detect_change(survey: Survey, settings: ChangeSettings, progress: Progress) -> Result:
    with survey.earlier(settings.before) as before:
        assert before is not None
        legend, of_before, of_after = _common_legend(before, survey, settings.groups)
        zones, size = Zones(survey, settings.zoning), len(legend) + 1
        reach = [settings.tolerance_m / side for side in survey.grid.pixel_size_m or (1, 1)]
        if max(reach) > MOST_TOLERANCE_PX:
            raise OverflightError(
                f"The tolerance is more than {MOST_TOLERANCE_PX} of the map's pixels, which is the limit."
            )
        margin, whole = floor(max(reach) * 1.005), Coverage(texts([survey.grid.outline]), survey.ground)
        # Before, after, and whether it lies within the tolerance. The last class is "not observed".
        pairs, by_zone = np.zeros((size, size, 2)), np.zeros((len(zones.coverage), 3))
        kinds: list[int] = []

        def work(box: Box, later: Plane) -> tuple[NDArray[np.uint32], list[tuple[NDArray[np.intp], Areas]], Areas]:
            wide = box.grown(margin)
            old, new = look_up(before.read_on(survey.grid.part(wide)), of_before), look_up(later, of_after)
            excused = _excused(old, new, len(legend), reach, margin)
            old, new = old[box.within(wide)], new[box.within(wide)]
            codes = (old.astype(np.min_scalar_type(2 * size * size)) * size + new) * 2 + excused
            state = ((old != new) & ~excused).view(np.uint8)
            state[np.maximum(old, new) == len(legend)] = 2
            counts = sum(areas[0] for _, areas in whole.tally(box, codes, pairs.size))
            return codes, zones.coverage.tally(box, state, 3) if zones.given else [], np.reshape(counts, pairs.shape)

        def strips() -> Iterator[tuple[Box, Plane]]:
            table = np.full(pairs.shape, _SAME, np.uint8)
            table[:, -1], table[-1, :], table[-1, -1] = _ONLY_BEFORE, _ONLY_AFTER, NO_DATA
            for box, (codes, tally, counts) in survey.sweep(work, stage(progress, 0, 0.55), margin=margin):
                add_tally(by_zone, tally)
                pairs[:] += counts
                for old, new in np.argwhere(counts[:-1, :-1, 0]).tolist():
                    if old != new and table[old, new, 0] == _SAME:
                        if _FIRST_KIND + len(kinds) >= NO_DATA - 1:
                            raise OverflightError("There are more than 250 kinds of change; group some of the classes.")
                        table[old, new, 0] = _FIRST_KIND + len(kinds)
                        kinds.append(old * size + new)
                yield box, table.ravel().take(codes)

        with scene_of(survey, strips()) as scene:
            if not pairs[:-1, :-1].any():
                raise OverflightError(f"No ground was mapped in both {before.name} and {survey.name}.")
            wanted = range(_ONLY_BEFORE, _FIRST_KIND + len(kinds))
            shapes, codes, areas = scene.trace(wanted, settings.min_area_m2, stage(progress, 0.55, 0.95))
        pairs[:, -1, 0] += _beyond(before, survey, of_before, size, stage(progress, 0.95, 1))

    survey.settings |= {
        "Tolerance": survey.length_text(settings.tolerance_m),
        "Minimum area": survey.area_text(settings.min_area_m2),
    }
    pairs[-1, -1] = 0
    figures = ChangeFigures(survey, legend, pairs, survey.result("change", "Change", _METHOD, [_LIMIT]))
    # The slack is for a pixel's ground area, which is not quite the nominal one.
    kept, unseen = (codes >= _FIRST_KIND) & (areas >= 0.995 * settings.min_area_m2), codes < _FIRST_KIND
    figures.add_polygons(shapes[kept], np.array(kinds, np.intp)[codes[kept] - _FIRST_KIND], areas[kept])
    figures.add_gaps(shapes[unseen], codes[unseen] == _ONLY_AFTER, areas[unseen])
    if zones.given:
        figures.add_zones(zones, by_zone)
    return figures.result


def _common_legend(before: Survey, after: Survey, groups: Groups) -> tuple[Legend, Plane, Plane]:
    """Classes match by name, and a group's become one. Also each map's positions in it, with no data after the last."""
    alone = [each for each in before.legend if after.legend.find(each.name) is None]
    every = Legend((*after.legend, *alone))
    members = group_members(groups, every)
    titles = every.names
    for name, positions in members.items():
        for at in positions:
            if sum(at in others for others in members.values()) > 1:
                raise OverflightError(f"{every[at].name} is in two groups, so its change could not be told.")
            titles[at] = name
    firsts = {name_key(title): MapClass(0, title, each.colour) for title, each in zip(titles, every, strict=True)}
    legend = Legend(tuple(firsts.values()))
    tables = np.full((2, 256), len(legend), np.uint8)
    for table, own in zip(tables, (before.legend, after.legend), strict=True):
        table[: len(own)] = [legend.position(titles[every.position(name)]) for name in own.names]
    old, new = ({*table.tolist()} - {len(legend)} for table in tables)
    if not old & new:
        raise OverflightError(
            f"The two maps share no class ({listed(before.legend.names, 4)} against {listed(after.legend.names, 4)}); "
            "put those that mean the same into a group."
        )
    if lone := [legend[at].name for at in sorted(old ^ new)]:
        after.limits.append(f"Only one of the maps has {listed(lone)}, so all such ground counts as changed.")
    if members:
        after.settings["Groups"] = groups_text(members, every)
    return legend, tables[0], tables[1]


def _excused(old: Plane, new: Plane, classes: int, reach: list[float], margin: int) -> NDArray[np.bool_]:
    """Inside the margin: where the dates differ, and each date's class lies within reach on the other date."""
    inner = (slice(margin, old.shape[0] - margin), slice(margin, old.shape[1] - margin))
    found = np.zeros((2, *old[inner].shape), np.uint8)
    # Eight classes at a time, as the bits of a byte.
    for first in range(0, classes if margin else 0, 8):
        bits = np.where((first <= CODES) & (min(first + 8, classes) > CODES), 1 << (CODES - first) % 8, 0)
        planes = look_up(old, bits), look_up(new, bits)
        for near, one, other in zip(found, planes, planes[::-1], strict=True):
            near |= _spread(one, reach, margin) & other[inner]
    return (np.minimum(*found) > 0) & (old[inner] != new[inner])


def _spread(bits: Plane, reach: list[float], margin: int) -> Plane:
    """Inside the margin, every bit that is set within an ellipse of these half axes."""
    across, down = (1.005 * each for each in reach)
    height, width = (side - 2 * margin for side in bits.shape)
    rows, spread, done = bits[:, margin : margin + width].copy(), np.zeros((height, width), np.uint8), 0
    for up in range(floor(down), -1, -1):
        for side in range(done + 1, (done := floor(across * sqrt(1 - (up / down) ** 2))) + 1):
            rows |= bits[:, margin - side :][:, :width]
            rows |= bits[:, margin + side :][:, :width]
        spread |= rows[margin - up :][:height]
        spread |= rows[margin + up :][:height]
    return spread


def _beyond(before: Survey, after: Survey, of_before: Plane, size: int, progress: Progress) -> Areas:
    """The earlier map's area of each class where the later one does not reach."""
    rest, totals = before.grid.outline.difference(after.outline_in(before.grid)), np.zeros((1, size))
    if rest.area > abs(before.grid.transform.determinant):
        coverage = Coverage(texts([rest]), before.ground)

        def work(box: Box) -> list[tuple[NDArray[np.intp], Areas]]:
            met = rest.intersects(before.grid.part(box).outline)
            return coverage.tally(box, look_up(before.source.read(box), of_before), size) if met else []

        for _, tally in over_strips(before.grid, work, progress):
            add_tally(totals, tally)
    return totals[0]
