"""Damage screening: how much of each building is no longer seen as one."""

import numpy as np

from ..box import Box
from ..errors import OverflightError
from ..maps.legend import NO_DATA, Legend, listed
from ..progress import Progress, stage
from .classes import BUILDING, CANOPY
from .conclusions import GRADES
from .coverage import Coverage, percent
from .footprints import Footprints
from .result import GREY, NOT_OBSERVED, Result, Style, texts
from .scene import CODES, look_up, scene_of
from .settings import DamageSettings
from .survey import Plane, Survey
from .verdicts import enter_table

GRADE_FROM_PCT = (25, 50, 75)
"""The lost share from which minor damage, major damage and destruction are suggested."""
# What one date shows. The scene's code is three times the earlier date's, plus the later one's.
_OTHER, _BUILT, _HIDDEN = range(3)
_LEAST_BUILT_BEFORE = 0.25
_METHOD = (
    "The lost share is the part of a building's area that is no longer mapped as a building. Its area is what the "
    "earlier map shows as a building inside the footprint, or the whole footprint without one. Canopy and no data are "
    "left out, and a building that is more than half hidden is not observed. Grades are suggested from {}%, {}% and "
    "{}% lost, for an analyst to confirm or change."
).format(*GRADE_FROM_PCT)
_LIMIT = (
    "This is a screening, not an assessment: it says where to look first. It misses damage that leaves a roof in "
    "place, and takes any building that the model fails to see, or that was pulled down, for a damaged one."
)


def screen_damage(survey: Survey, settings: DamageSettings, progress: Progress) -> Result:
    with survey.earlier(settings.before) as before:
        legend, old = survey.legend, before.legend if before else Legend(())
        built, was_built = (BUILDING.table(a, settings.building_classes, b) for a, b in ((legend, old), (old, legend)))
        for each, found in ((survey, built), (before, was_built)):
            if each and not found.any():
                raise OverflightError(
                    f"No class of {each.name} stands for buildings; choose among {listed(each.legend.names)}."
                )
        canopy = CANOPY.table(legend, settings.canopy)
        survey.name_classes("Buildings", built)
        survey.name_classes("Canopy", canopy)
        footprints = Footprints.read(survey, settings.buildings) if settings.buildings else None
        now = np.select([built, canopy | (CODES == NO_DATA)], [_BUILT, _HIDDEN], _OTHER)
        earlier = 3 * np.select([was_built, CODES == NO_DATA], [_BUILT, _HIDDEN], _OTHER)

        def work(box: Box, classes: Plane) -> Plane:
            then = look_up(before.read_on(survey.grid.part(box)), earlier) if before else np.uint8(3 * _HIDDEN)
            return look_up(classes, now) + then

        with scene_of(survey, survey.sweep(work, stage(progress, 0, 0.45))) as scene:
            if footprints is None:
                assert before is not None
                footprints = Footprints.trace(
                    survey, scene.through(CODES // 3 == _BUILT), before, stage(progress, 0.45, 0.75)
                )
                rest = survey.grid.outline.difference(before.outline_in(survey.grid))
                if rest.area > survey.grid.outline.area / 100:
                    unseen = survey.area_text(survey.ground.areas(texts([rest]))[0])
                    survey.limits.append(f"The earlier map lacks {unseen} of the map; no building there is screened.")
                if not len(footprints.shapes):
                    raise OverflightError(f"{before.name} shows no building on the ground of {survey.name}.")
            coverage = Coverage(footprints.shapes, survey.ground)
            areas = scene.tally(coverage, 9, stage(progress, 0.75, 1)).reshape(-1, 3, 3)

    # Where the earlier date is unknown, the footprint is taken at its word.
    whole, seen = areas.sum((1, 2)) + coverage.off_map, areas[:, :, :_HIDDEN]
    stood, stands = seen[:, _BUILT:].sum((1, 2)), seen[:, :, _BUILT].sum(1)
    observed = np.nan_to_num(percent(seen.sum((1, 2)), whole))
    known = (observed.round(2) >= 50) & (stood >= _LEAST_BUILT_BEFORE * seen.sum((1, 2)))
    lost = np.where(known, percent(stood - stands, stood).clip(0), np.nan)
    suggested = np.where(
        known, texts(GRADES)[np.searchsorted(GRADE_FROM_PCT, np.nan_to_num(lost).round(2), "right")], NOT_OBSERVED
    )
    order = np.lexsort((-stood, -np.nan_to_num(lost, nan=-1).round(2)))
    figures = {
        "rank": np.argsort(order) + 1,
        "lost_pct": lost,
        "observed_pct": observed,
        "suggested_grade": suggested,
        "grade": np.full(len(lost), None, object),
        "status": suggested,
    }
    shown = {"lost_pct": "Lost, %", "suggested_grade": "Suggested", "grade": "Confirmed"}
    listing = footprints.listing(figures, shown, Style("status", GRADES | {NOT_OBSERVED: GREY}), order)
    listing.title = "Buildings by damage"
    if settings.grades:
        survey.use_file("the grades", settings.grades)
        enter_table(listing, "grade", settings.grades, ["grade"], survey.ground, [*GRADES, NOT_OBSERVED])
    if unproven := int((~known & (observed.round(2) >= 50)).sum()):
        survey.limits.append(
            f"The earlier map shows no building in {unproven:,} of the footprints; they count as not observed."
        )
    result = survey.result("damage", "Damage screening", _METHOD, [_LIMIT])
    result.listings = [listing]
    return result
