"""The figures that follow from the analyst's verdicts. They are quick, so they follow each one without a new run."""

import numpy as np

from ..units import counted
from .coverage import percent
from .land_use import use_colours
from .result import GREY, NOT_OBSERVED, Bar, Chart, Listing, Result, Style, texts
from .store import Store
from .verdicts import enter_verdicts

GRADES = {"no damage": "#3d86c6", "minor damage": "#f2cf4a", "major damage": "#ee8a2f", "destroyed": "#b3152f"}
DECIDED = {"areas": ("zones", "override"), "damage": ("buildings", "grade")}
"""The table and the column that take the analyst's verdicts."""


def decided_listing(result: Result) -> Listing | None:
    name, column = DECIDED.get(result.kind, (None, ""))
    return next((each for each in result.listings if each.name == name and column in each.columns), None)


def conclude(result: Result, store: Store | None = None) -> Result:
    """With a ``store``, its verdicts are entered first."""
    listing = decided_listing(result)
    if listing is None:
        return result
    if store:
        enter_verdicts(listing, DECIDED[result.kind][1], store.verdicts(result.kind))
    summary, chart = (_land_uses if result.kind == "areas" else _grades)(result, listing)
    result.listings = [listing, summary, *(each for each in result.listings[1:] if each.name != summary.name)]
    result.charts = [*(each for each in result.charts if each.title != chart.title), chart]
    return result


def _land_uses(result: Result, zones: Listing) -> tuple[Listing, Chart]:
    columns = zones.columns
    by_hand = columns["override"].astype(bool)
    columns["land_use"] = uses = np.where(by_hand, columns["override"], columns["rule_land_use"])
    # In the order of the rules' results, so that an override recolours no other zone.
    names = list(dict.fromkeys([*sorted(set(columns["rule_land_use"])), *sorted(set(uses))]))
    colours = use_colours(names)
    zones.style = Style("land_use", colours, 0.65)
    area = "area_ha" if result.thumbnail.crs else "area_px"
    unit = area.removeprefix("area_")
    members = {name: chosen for name in names if (chosen := uses == name).any()}
    areas = np.array([columns[area][chosen].sum() for chosen in members.values()])
    table = {
        "land_use": texts(members),
        "zones": np.array([chosen.sum() for chosen in members.values()]),
        area: areas.round(7),
        "share_pct": percent(areas, areas.sum()),
        "overridden": np.array([by_hand[chosen].sum() for chosen in members.values()]),
    }
    headings = ["Land use", "Zones", f"Area, {unit}", "Share, %", "Set by the analyst"]
    summary = Listing("land_use", "Land use", table, dict(zip(table, headings, strict=True)))
    bars = [
        Bar(
            name,
            [(areas[at], colours[name])],
            f"{summary.text(area, at)} {unit} · {counted(table['zones'][at], 'zone')}",
        )
        for at, name in enumerate(members)
    ]
    return summary, Chart("Land use", bars)


def _grades(result: Result, buildings: Listing) -> tuple[Listing, Chart]:
    columns, colours = buildings.columns, GRADES | {NOT_OBSERVED: GREY}
    reviewed = columns["grade"].astype(bool)
    columns["status"] = status = np.where(reviewed, columns["grade"], columns["suggested_grade"])
    members = [status == name for name in colours]
    table = {
        "grade": texts(colours),
        "buildings": np.array([chosen.sum() for chosen in members]),
        "confirmed": np.array([reviewed[chosen].sum() for chosen in members]),
        "only_suggested": np.array([(~reviewed[chosen]).sum() for chosen in members]),
    }
    counts = dict(zip(colours, table["buildings"].tolist(), strict=True))
    result.figures = {"buildings": len(status), "reviewed": int(reviewed.sum())}
    result.figures |= {name.replace(" ", "_"): count for name, count in counts.items()}
    result.headlines = {
        "Buildings screened": f"{len(status):,}",
        "Major damage or destroyed": f"{counts['major damage'] + counts['destroyed']:,}",
        "Not observed": f"{counts[NOT_OBSERVED]:,}",
        "Graded by the analyst": f"{reviewed.sum():,}",
    }
    headings = ["Grade", "Buildings", "By the analyst", "Only suggested"]
    bars = [Bar(name, [(count, colours[name])], f"{count:,}") for name, count in counts.items()]
    return Listing("grades", "Grades", table, dict(zip(table, headings, strict=True))), Chart(
        "Buildings by grade", bars
    )
