"""What a flood analysis measured, as tables, headlines and charts."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ..vectors.ground import Shapes
from .coverage import Areas
from .result import Bar, Chart, Columns, Listing, Result, Style, add_columns, texts
from .roads import RoadFindings
from .survey import Survey
from .wetness import (
    AFFECTED,
    COVERED,
    FLOOD_COLOURS,
    NORMAL_WATER,
    OPEN,
    ROOF,
    STATUS_COLOURS,
    STATUS_KEYS,
    UNKNOWN,
    UNSEEN,
    WATER,
)
from .zones import Zones


class FloodFigures:
    """Arrays given to it have a row for each zone, and end with the whole map."""

    def __init__(self, survey: Survey, zones: Zones, result: Result) -> None:
        self._survey, self._zones, self._result = survey, zones, result
        self._columns: Columns = {}
        self._by_cover: Columns = {}
        self._shown: dict[str, str] = {}
        self._summary: dict[tuple[str, str], list[float]] = {}

    def add_ground(self, areas: Areas, covers: list[str] | None) -> None:
        """``areas`` is by zone, earlier class and state."""
        survey, result, unit, states = self._survey, self._result, self._survey.area_unit, areas.sum(1)
        totals = _by_colour(states)
        totals["not_observed"] += self._zones.coverage.off_map
        for name, area in (totals | {"canopy": states[:, COVERED]}).items():
            self._columns[f"{name}_{unit}"] = survey.in_area_unit(area)
        self._shown |= {f"flooded_{unit}": f"Flooded, {unit}", f"not_observed_{unit}": f"Not observed, {unit}"}
        self._summary["ground", unit] = [
            self._columns[f"{key}_{unit}"][-1] for key in ("flooded", "dry", "not_observed")
        ]
        result.headlines["Flooded"] = survey.area_text(totals["flooded"][-1])
        result.headlines["Ground not observed"] = survey.area_text(totals["not_observed"][-1])
        if covers is None:
            result.charts.append(Chart("The ground", [self._ground_bar("The whole map", states[-1])], FLOOD_COLOURS))
            return
        self._by_cover = {
            f"flooded_{name}_{unit}": survey.in_area_unit(areas[:, at, WATER]) for at, name in enumerate(covers)
        }
        if unknown := areas[-1, -1, WATER]:
            result.limits.append(
                f"The earlier map does not cover {survey.area_text(unknown)} of the flooded ground, some of which may "
                "be normal water."
            )
        rows = np.flatnonzero(areas[-1].sum(1))
        columns = {"earlier_class": texts(covers)[rows]}
        columns |= {f"{name}_{unit}": survey.in_area_unit(area) for name, area in _by_colour(areas[-1, rows]).items()}
        headings = ["Earlier class", *(f"{name.capitalize()}, {unit}" for name in FLOOD_COLOURS)]
        title = "Ground by earlier land cover"
        result.listings.append(Listing("land_cover", title, columns, dict(zip(columns, headings, strict=True))))
        result.charts.append(
            Chart(title, [self._ground_bar(covers[row], areas[-1, row]) for row in rows], FLOOD_COLOURS)
        )

    def add_buildings(self, buildings: Listing, counts: NDArray[np.int64]) -> None:
        self._columns |= {f"buildings_{key}": counts[:, at] for at, key in enumerate(STATUS_KEYS)}
        self._shown |= {"buildings_affected": "Buildings affected", "buildings_not_observed": "Buildings not observed"}
        self._summary["buildings", "number"] = counts[-1].tolist()
        self._result.headlines["Buildings affected"] = f"{counts[-1, AFFECTED]:,}"
        self._result.headlines["Buildings not observed"] = f"{counts[-1, UNKNOWN]:,}"
        self._result.listings.append(buildings)

    def add_roads(self, found: RoadFindings) -> None:
        unit, lengths = self._survey.length_unit, found.lengths.round(2)
        self._columns |= {f"road_{key}_{unit}": lengths[:, at] for at, key in enumerate(STATUS_KEYS)}
        self._columns |= {f"bridges_{key}": found.bridge_counts[:, at] for at, key in enumerate(STATUS_KEYS)}
        self._shown[f"road_affected_{unit}"] = f"Road under water, {unit}"
        self._shown[f"road_not_observed_{unit}"] = f"Road not observed, {unit}"
        self._summary["roads", unit] = lengths[-1].tolist()
        self._summary["bridges", "number"] = found.bridge_counts[-1].tolist()
        self._result.headlines["Road under water"] = self._survey.length_text(lengths[-1, AFFECTED])
        self._result.listings += [found.roads, found.bridges]

    def add_water(self, shapes: Shapes, flooded: NDArray[np.bool_], areas: Areas) -> None:
        columns = {"water": texts(["normal water", "flooded"])[flooded.astype(int)]}
        columns |= self._survey.area_column(areas)
        style = Style("water", FLOOD_COLOURS, 0.75, outlined=False)
        self._result.listings.append(Listing("water", "Water", columns, {}, shapes, style))

    def finish(self) -> Result:
        result, summary = self._result, self._summary
        result.figures = {name: values[-1].item() for name, values in self._columns.items()}
        bars = [
            _bar(
                name.capitalize(),
                np.divide(parts, np.sum(parts)),
                STATUS_COLOURS,
                f"{parts[0] / sum(parts):.0%} affected",
            )
            for (name, _), parts in summary.items()
            if name != "ground" and any(parts)
        ]
        result.charts += [Chart("Buildings and roads", bars, STATUS_COLOURS)] if bars else []
        columns: Columns = dict(zip(("what", "unit"), map(texts, zip(*summary, strict=True)), strict=True))
        columns |= dict(zip(STATUS_KEYS, np.array(list(summary.values()), float).T.copy(), strict=True))
        headings = ["What", "Unit", "Affected", "Dry", "Not observed"]
        result.listings.insert(0, Listing("summary", "Summary", columns, dict(zip(columns, headings, strict=True))))
        add_columns(self._columns, self._by_cover)
        by_zone = self._zones.listing(self._columns, self._shown)
        result.listings.insert(0 if self._zones.given else len(result.listings), by_zone)
        return result

    def _ground_bar(self, label: str, states: Areas) -> Bar:
        return _bar(
            label, _by_colour(states).values(), FLOOD_COLOURS, f"{self._survey.area_text(states[WATER])} flooded"
        )


def _by_colour(states: Areas) -> dict[str, Areas]:
    """In the order of ``FLOOD_COLOURS``."""
    return {
        "flooded": states[..., WATER],
        "normal_water": states[..., NORMAL_WATER],
        "dry": states[..., OPEN] + states[..., ROOF],
        "not_observed": states[..., COVERED] + states[..., UNSEEN],
    }


def _bar(label: str, values: Iterable[float | Areas], colours: dict[str, str], text: str) -> Bar:
    return Bar(label, list(zip(map(float, values), colours.values(), strict=True)), text)
