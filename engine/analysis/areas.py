"""Area, share and number of objects for each class and group, overall and per zone, and each zone's land use."""

import numpy as np
from numpy.typing import NDArray

from ..box import Box
from ..errors import OverflightError
from ..maps.legend import NO_DATA, name_key
from ..progress import Progress, stage
from ..units import counted
from ..vectors.graphs import Indices
from ..vectors.options import PolygonOptions
from ..vectors.polygons import least_pixels
from ..vectors.regions import Patches, RegionFinder, Runs, find_patches
from .classes import group_members, groups_text
from .coverage import Areas, Coverage, percent
from .land_use import LEAST_OBSERVED_PCT, compared_in, compile_rules, read_rules
from .result import GREY, NOT_OBSERVED, Bar, Chart, Columns, Listing, Result, Style, add_columns, texts
from .settings import AreaSettings
from .survey import Plane, Survey
from .verdicts import enter_table
from .zones import Zones

_METHOD = (
    "Areas are ground areas of the map's pixels; a pixel belongs to the zone that holds its centre. Shares are of the "
    "observed ground. An object is a connected region of one class, once specks have joined their neighbours, and it "
    "counts in the zone that holds the largest part of it."
)
_LIMIT = "These are the map's areas, errors included. An accuracy statement gives areas with a margin of error."


def measure_areas(survey: Survey, settings: AreaSettings, progress: Progress) -> Result:
    legend, unit = survey.legend, survey.area_unit
    groups = group_members(settings.groups, legend)
    if taken := next((name for name in groups if legend.find(name) is not None), None):
        raise OverflightError(f"The group {taken} has the name of a class; call it something else.")
    names = [*legend.names, *groups]
    rules = settings.rules
    if settings.rules_file:
        survey.use_file("the rules", settings.rules_file)
        rules = read_rules(settings.rules_file)
    land_uses, zones = compile_rules(rules, names), Zones(survey, settings.zoning)
    if (rules or settings.overrides) and not zones.given:
        raise OverflightError("Land use is decided zone by zone; give zones or a grid along with the rules.")

    areas, counts = _count(survey, zones.coverage, PolygonOptions(min_area_m2=settings.min_area_m2), progress)
    observed, dominant = areas[:, :-1].sum(1), areas[:, :-1].argmax(1) if len(legend) else 0
    survey.require_ground(observed[-1])
    observed_pct = np.nan_to_num(percent(observed, areas.sum(1) + zones.coverage.off_map))
    areas, counts = (
        np.column_stack([each[:, : len(legend)], *(each[:, members].sum(1) for members in groups.values())])
        for each in (areas, counts)
    )
    shares = percent(areas, observed[:, None])

    columns: Columns = {
        f"observed_{unit}": survey.in_area_unit(observed),
        "observed_pct": observed_pct,
        "dominant_class": np.where(observed > 0, texts(legend.names)[dominant], NOT_OBSERVED),
        "dominant_pct": shares[np.arange(len(shares)), dominant],
    }
    shown = {"observed_pct": "Observed, %", "dominant_class": "Dominant class", "dominant_pct": "Its share, %"}
    if rules or settings.overrides:
        by_rule = land_uses(dict(zip(names, shares.T, strict=True)), observed_pct)
        columns |= {"land_use": by_rule, "rule_land_use": by_rule, "override": np.full(len(by_rule), None, object)}
        shown = {"land_use": "Land use", "override": "Set by the analyst"} | shown
    compared = compared_in(rules)
    for at, name in enumerate(names):
        figures = {unit: survey.in_area_unit(areas[:, at]), "pct": shares[:, at], "count": counts[:, at]}
        _, share, _ = add_columns(columns, {f"{name}_{ending}": values for ending, values in figures.items()})
        if name in groups or name_key(name) in compared:
            shown[share] = f"{name}, %"
    colours = {each.name: each.colour for each in legend}
    by_zone = zones.listing(columns, shown, Style("dominant_class", colours | {NOT_OBSERVED: GREY}, 0.55))
    if settings.overrides:
        survey.use_file("the overrides", settings.overrides)
        enter_table(by_zone, "override", settings.overrides, ("override", "land use"), survey.ground)

    overall = {
        "class": texts(names),
        "kind": texts(["class"] * len(legend) + ["group"] * len(groups)),
        f"area_{unit}": survey.in_area_unit(areas[-1]),
        "share_pct": shares[-1],
        "count": counts[-1],
    }
    headings = {"class": "Class", f"area_{unit}": f"Area, {unit}", "share_pct": "Share, %", "count": "Objects"}
    by_class = Listing("classes", "Classes and groups" if groups else "Classes", overall, headings)
    if groups:
        survey.settings["Groups"] = groups_text(groups, legend)
    if rules:
        survey.settings |= {f"Rule {at}": f"{use}: {when or 'otherwise'}" for at, (use, when) in enumerate(rules, 1)}
        survey.limits.append(
            "The model sees land cover, not use: land use follows from the rules, or was set by the analyst. No rule "
            f"is applied to a zone of which less than {LEAST_OBSERVED_PCT}% was observed."
        )
    if settings.min_area_m2 is not None:
        survey.settings["Smallest object"] = survey.area_text(settings.min_area_m2)

    result = survey.result("areas", "Areas and land use" if rules else "Areas", _METHOD, [_LIMIT])
    result.listings = [by_zone, by_class] if zones.given else [by_class, by_zone]
    result.figures = {f"observed_{unit}": float(survey.in_area_unit(observed[-1]))}
    # Zones may cover only a part of the map, and these figures are not theirs.
    whole = " of the whole map" * zones.given
    result.headlines = {f"Observed ground{whole}": survey.area_text(observed[-1])}
    largest = [int(areas[-1, : len(legend)].argmax()), *range(len(legend), len(names))]
    result.headlines |= {
        names[at] if names[at] in groups else f"Largest class: {names[at]}": f"{shares[-1, at]:.1f}%" for at in largest
    }
    if zones.given:
        result.figures["zones"] = len(by_zone)
        unseen = int((observed[zones.rows] == 0).sum())
        result.headlines["Zones"] = f"{len(by_zone):,}"
        if unseen:
            result.limits.append(f"The map has no data at all in {unseen:,} of the {counted(len(by_zone), 'zone')}.")
    bars = [
        Bar(
            name,
            [(areas[-1, member], legend[member].colour) for member in groups.get(name, [at])],
            f"{survey.area_text(areas[-1, at])} · {shares[-1, at]:.1f}%",
        )
        for at, name in enumerate(names)
        if areas[-1, at]
    ]
    result.charts = [Chart(f"Land cover{whole}", bars)]
    progress(1)
    return result


def _count(
    survey: Survey, coverage: Coverage, options: PolygonOptions, progress: Progress
) -> tuple[Areas, NDArray[np.int64]]:
    """For each polygon: its area of each class and then of no data, and its number of objects of each class."""
    source, classes = survey.source, len(survey.legend)

    def work(box: Box, plane: Plane) -> tuple[Runs, Patches, Indices, Indices, Areas]:
        runs, patches = find_patches(plane, None, source.read_edited(box), least_pixels(source, options, box))
        parts = [_summed(owner, runs.patches[run], area) for owner, run, area in coverage.pieces(box, runs.starts)]
        return runs, patches, *map(np.concatenate, zip(*parts, strict=True))  # type: ignore[return-value]

    areas, finder, parts = np.zeros((len(coverage), classes + 1)), RegionFinder(), []
    for box, (runs, patches, owner, patch, area) in survey.sweep(work, stage(progress, 0, 0.85)):
        np.add.at(areas, (owner, np.minimum(patches.classes[patch], classes)), area)
        patch = patch + finder.add(runs, patches, box)
        parts.append((owner.astype(np.int32), patch.astype(np.int32), area.astype(np.float32)))
    regions = finder.finish()
    owner, patch, area = map(np.concatenate, zip(*parts, strict=True))
    owner, region = _homes(*_summed(owner, regions.of_patch[patch], area), len(coverage) - 1)
    mapped = regions.classes[region] != NO_DATA
    counts = np.bincount(owner[mapped] * classes + regions.classes[region[mapped]], minlength=len(coverage) * classes)
    return areas, counts.reshape(len(coverage), classes)


def _summed(first: Indices, second: Indices, area: Areas) -> tuple[Indices, Indices, Areas]:
    pairs, inverse = np.unique(first.astype(np.intp) << 32 | second, return_inverse=True)
    return pairs >> 32, pairs & 0xFFFFFFFF, np.bincount(inverse, area).astype(float)


def _homes(owner: Indices, region: Indices, area: Areas, whole_map: int) -> tuple[Indices, Indices]:
    """An object counts in the zone with its largest part, if more of it is not outside all zones.

    Where zones overlap, it also counts in any other that holds most of it.
    """
    zoned = owner != whole_map
    total = np.bincount(region[~zoned], area[~zoned])
    outside = total - np.bincount(region[zoned], area[zoned], len(total))
    share = np.round(area / total[region], 4)
    order = np.flatnonzero(zoned)[np.lexsort((-share[zoned], region[zoned]))]
    largest = order[np.diff(region[order], prepend=-1) > 0]
    counts = share > 0.5
    counts[largest] |= share[largest] >= np.round(outside / total, 4)[region[largest]]
    return owner[counts], region[counts]
