"""Flood impact: water now, less normal water, and the ground, buildings and roads that it reaches."""

from collections.abc import Iterator

import numpy as np
import shapely
from numpy.typing import NDArray

from ..box import Box
from ..errors import OverflightError
from ..maps.legend import NO_DATA, Legend, listed
from ..progress import Progress, stage
from ..vectors.centre_lines import centre_lines
from ..vectors.layer import FeatureSet
from ..vectors.scanlines import Scanner
from .classes import BUILDING, CANOPY, POOL, ROAD, WET
from .coverage import Areas, Coverage, add_tally, percent
from .flood_figures import FloodFigures
from .footprints import Footprints
from .result import NOT_OBSERVED, Listing, Result, Style
from .roads import judge_roads
from .scene import CODES, Scene, look_up, scene_of
from .settings import FloodSettings
from .survey import Plane, Survey
from .wetness import (
    AFFECTED,
    COVERED,
    IS_BUILDING,
    IS_NORMAL_WATER,
    IS_ROAD,
    NORMAL_WATER,
    OPEN,
    ROOF,
    SEEN_BITS,
    STATE_OF,
    STATES,
    STATUS_COLOURS,
    STATUSES,
    UNKNOWN,
    UNSEEN,
    WATER,
    status_of,
)
from .zones import Zones

_LEAST_POLYGON_M2 = 10
_METHOD = (
    "Flooded ground is wet now and is not normal water. Roofs stay dry, so a building is judged by a ring around it, "
    "leaving out other roofs: it is affected if the set share of the ring is flooded or half of its footprint is, and "
    "dry if not and half of the ring was seen. Roads are judged along their centre lines. What lies under canopy or "
    "has no data is not observed, and never counts as dry."
)
_LIMIT = "The map shows water at the time of the flight: not its depth or its peak, nor whether it entered a building."


def assess_flood(survey: Survey, settings: FloodSettings, progress: Progress) -> Result:
    with survey.earlier(settings.before) as before:
        zones = Zones(survey, settings.zoning)
        footprints = Footprints.read(survey, settings.buildings) if settings.buildings else None
        roads = survey.layer("the roads", settings.roads, [1, 2]) if settings.roads else None
        # Roads that are drawn as areas get their centre lines as the map's own do.
        lines = roads.where(shapely.get_dimensions(roads.shapes) == 1) if roads else None
        layers = {}
        if settings.roads and roads and lines and not len(lines.shapes):
            paved, lines = roads.shapes, None
            layers[IS_ROAD] = (
                survey.ground.buffered(paved, settings.roads.buffer_m) if settings.roads.buffer_m else paved
            )
        if settings.normal_water:
            layers[IS_NORMAL_WATER] = survey.layer("the normal water", settings.normal_water, [2]).shapes
        now, earlier = _code_tables(survey, before, settings)
        mapped = int(np.bitwise_or.reduce(now | earlier))
        covers = [*(before.legend.names if before else ()), NOT_OBSERVED]
        ground = np.zeros((len(zones.coverage), len(covers) * STATES))
        scanners = {bit: Scanner(survey.ground.to_pixels(shapes)) for bit, shapes in layers.items()}

        def work(box: Box, classes: Plane) -> tuple[Plane, list[tuple[NDArray[np.intp], Areas]]]:
            codes = look_up(classes, now)
            old = before.read_on(survey.grid.part(box)) if before else None
            if old is not None:
                codes |= look_up(old, earlier)
            for bit, scanner in scanners.items():
                codes |= scanner.mask(box).view(np.uint8) * np.uint8(bit)
            kinds = look_up(codes, STATE_OF).astype(np.min_scalar_type(ground.shape[1]))
            if old is not None:
                kinds += look_up(old, np.minimum(CODES, len(covers) - 1)).astype(kinds.dtype) * STATES
            return codes, zones.coverage.tally(box, kinds, ground.shape[1])

        def strips() -> Iterator[tuple[Box, Plane]]:
            for box, (codes, tally) in survey.sweep(work, stage(progress, 0, 0.35)):
                add_tally(ground, tally)
                yield box, codes

        with scene_of(survey, strips()) as scene:
            by_cover = ground.reshape(len(ground), -1, STATES)
            survey.require_ground(by_cover[-1].sum() - by_cover[-1, :, UNSEEN].sum())
            if footprints is None and mapped & IS_BUILDING:
                built = scene.through(CODES & IS_BUILDING > 0)
                footprints = Footprints.trace(survey, built, survey, stage(progress, 0.35, 0.5))
            houses = footprints and _judge_buildings(footprints, settings, scene, zones, stage(progress, 0.5, 0.65))
            if lines is None and (IS_ROAD in layers or mapped & IS_ROAD):
                lines = _traced_roads(survey, scene, stage(progress, 0.65, 0.75))
            half_width = settings.roads.buffer_m if settings.roads and IS_ROAD not in layers else 0
            ways = lines and judge_roads(survey, lines, half_width, scene, zones, stage(progress, 0.75, 0.85))
            water = scene.through(np.select([STATE_OF == WATER, STATE_OF == NORMAL_WATER], [1, 2]))
            shapes, codes, areas = water.trace([1, 2], _LEAST_POLYGON_M2, stage(progress, 0.85, 1))

    result = survey.result("flood", "Flood impact", _METHOD, [_LIMIT])
    result.hiding = np.flatnonzero(now & SEEN_BITS == COVERED).tolist()
    figures = FloodFigures(survey, zones, result)
    figures.add_ground(by_cover, covers if before else None)
    if houses:
        figures.add_buildings(*houses)
    if ways:
        figures.add_roads(ways)
    figures.add_water(shapes, codes == 1, areas)
    return figures.finish()


def _code_tables(survey: Survey, before: Survey | None, settings: FloodSettings) -> tuple[Plane, Plane]:
    """The scene's code for each class of the map, and the bits that each class of the earlier map adds."""
    legend, old = survey.legend, before.legend if before else Legend(())
    wet, canopy = WET.table(legend, settings.wet, old), CANOPY.table(legend, settings.canopy)
    if not wet.any():
        raise OverflightError(f"No class of {survey.name} counts as wet; choose among {listed(legend.names)}.")
    built, paved = (
        [role.table(legend, chosen, old), role.table(old, chosen, legend)]
        for role, chosen in ((BUILDING, settings.building_classes), (ROAD, settings.road_classes))
    )
    now = np.select([CODES == NO_DATA, wet, canopy, built[0]], [UNSEEN, WATER, COVERED, ROOF], OPEN)
    always_wet = WET.table(old, None) | WET.table(old, settings.wet, legend) | POOL.table(old, None)
    earlier = always_wet * IS_NORMAL_WATER
    survey.name_classes("Wet", wet)
    survey.name_classes("Canopy", canopy)
    if not (always_wet.any() or settings.normal_water):
        survey.limits.append("No normal water is known, so rivers and lakes count as flooded, and no bridge is found.")
    if not POOL.defaults(legend) and not always_wet.any():
        survey.limits.append("The map has no class for pools, so one that it shows as water counts as flooded.")
    if not settings.buildings:
        now, earlier = now | built[0] * IS_BUILDING, earlier | built[1] * IS_BUILDING
        if not np.any(built):
            survey.limits.append("Buildings are not assessed: no class stands for them, and no footprints were given.")
    if not settings.roads and (paved[1].any() or (paved[0] & wet).any()):
        now, earlier = now | paved[0] * IS_ROAD, earlier | paved[1] * IS_ROAD
    elif not settings.roads:
        survey.limits.append(
            "Roads are not assessed: this map shows a road under water as water, so they need a layer of roads or an "
            "earlier map that has them."
        )
    return now.astype(np.uint8), earlier.astype(np.uint8)


def _traced_roads(survey: Survey, scene: Scene, progress: Progress) -> FeatureSet:
    paved = scene.through(CODES & IS_ROAD > 0)
    lines = centre_lines(lambda box, shape: paved.read(box, shape).view(bool), survey.grid, progress)
    survey.settings.setdefault("Roads", "traced from the classes")
    survey.limits.append(
        "Centre lines were traced from road surfaces, so they include driveways and miss hidden roads."
    )
    return FeatureSet("", True, lines, np.arange(len(lines)) + 1, {})


def _judge_buildings(
    footprints: Footprints, settings: FloodSettings, scene: Scene, zones: Zones, progress: Progress
) -> tuple[Listing, NDArray[np.int64]]:
    survey, count = footprints.survey, len(footprints.shapes)
    width = max(settings.ring_m, 1.5 * max(survey.grid.pixel_size_m or (1,)))
    survey.settings["Ring"] = f"{survey.length_text(width)} wide; affected from {settings.wet_percent:g}% flooded"
    coverage = Coverage(
        np.concatenate([footprints.shapes, survey.ground.buffered(footprints.shapes, width)]), survey.ground
    )
    areas = scene.through(STATE_OF).tally(coverage, STATES, progress)
    areas[:, UNSEEN] += coverage.off_map
    inside, ring = areas[:count], (areas[count:] - areas[:count]).round(6).clip(0)
    wet, dry, whole = ring[:, WATER], ring[:, OPEN] + ring[:, NORMAL_WATER], ring.sum(1) - ring[:, ROOF]
    status = status_of(wet, dry, whole, settings.wet_percent / 100)
    status[status_of(inside[:, WATER], 0, inside.sum(1), 0.5) == AFFECTED] = AFFECTED
    figures = {
        "status": STATUSES[status],
        "ring_wet_pct": percent(wet, whole),
        "ring_observed_pct": percent(wet + dry, whole),
        "footprint_wet_pct": percent(inside[:, WATER], inside.sum(1)),
    }
    shown = {"status": "Status", "ring_wet_pct": "Ring flooded, %", "ring_observed_pct": "Ring observed, %"}
    if inside[:, WATER].any():
        shown["footprint_wet_pct"] = "Footprint flooded, %"
    order = np.lexsort((-np.nan_to_num(figures["ring_wet_pct"]), status != UNKNOWN, status != AFFECTED))
    listing = footprints.listing(figures, shown, Style("status", STATUS_COLOURS), order)
    return listing, footprints.per_zone(zones, status[:, None] == np.arange(3))
