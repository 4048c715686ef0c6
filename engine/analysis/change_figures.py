"""What a change analysis measured, as tables, headlines and a chart."""

import numpy as np
from numpy.typing import NDArray

from ..maps.legend import Legend
from ..vectors.graphs import Indices
from ..vectors.ground import Shapes
from .coverage import Areas, percent
from .result import GREY, NOT_OBSERVED, Bar, Chart, Columns, Listing, Result, Style, add_columns, texts
from .survey import Survey
from .zones import Zones

_MOST_BARS = 10
_SEEN_ON = {"only the earlier date": GREY, "only the later date": "#c9ccd1"}


class ChangeFigures:
    """``pairs`` has the area by earlier class, later class and whether it is within the tolerance.

    Its last class is "not observed".
    """

    def __init__(self, survey: Survey, legend: Legend, pairs: Areas, result: Result) -> None:
        self._survey, self._legend, self._pairs, self.result = survey, legend, pairs, result
        self._names = names = texts([*legend.names, NOT_OBSERVED])
        self._real = real = pairs[:-1, :-1, 0] * (1 - np.eye(len(legend)))
        both, once = pairs[:-1, :-1].sum(), pairs[-1].sum() + pairs[:, -1].sum()
        totals = {"changed": real.sum(), "unchanged": both - real.sum(), "not_observed": once}
        for name, area in (totals | {"within_tolerance": pairs[..., 1].sum()}).items():
            result.figures[f"{name}_{survey.area_unit}"] = float(survey.in_area_unit(area))
        result.headlines = {
            "Changed": survey.area_text(real.sum()),
            "Of the ground seen twice": f"{100 * real.sum() / both:.1f}%",
            "Not observed": survey.area_text(once),
        }
        largest = [divmod(int(at), len(legend)) for at in np.argsort(-real, None)[:_MOST_BARS] if real.flat[at]]
        bars = [
            Bar(
                f"{names[old]} → {names[new]}", [(real[old, new], legend[new].colour)], survey.area_text(real[old, new])
            )
            for old, new in largest
        ]
        result.charts = [Chart("The largest kinds of change", bars)] if bars else []
        result.listings = [_matrix(survey, names, pairs.sum(2))]

    def add_polygons(self, shapes: Shapes, kinds: Indices, areas: Areas) -> None:
        """``kinds`` are places in the flattened matrix."""
        survey, result, order = self._survey, self.result, np.argsort(-areas, kind="stable")
        old, new = self._names[np.array(np.divmod(kinds[order], len(self._names)))]
        columns = {"from": old, "to": new} | survey.area_column(areas[order])
        headings = dict(zip(columns, ["From", "To", "Area, m²" if survey.on_ground else "Area, px"], strict=True))
        style = Style("to", {each.name: each.colour for each in self._legend}, 0.9)
        result.listings.append(_transitions(survey, self._names, self._pairs, self._real, kinds, areas))
        result.listings.append(
            Listing("changes", "Changes, by what is there now", columns, headings, shapes[order], style)
        )
        result.figures |= {
            f"in_polygons_{survey.area_unit}": float(survey.in_area_unit(areas.sum())),
            "polygons": len(areas),
        }
        result.headlines["Change polygons"] = f"{len(areas):,}"

    def add_gaps(self, shapes: Shapes, only_later: NDArray[np.bool_], areas: Areas) -> None:
        columns = {"seen_on": texts(_SEEN_ON)[only_later.astype(int)]} | self._survey.area_column(areas)
        style = Style("seen_on", _SEEN_ON, 0.7, outlined=False)
        self.result.listings.append(Listing("not_observed", "Seen on one date", columns, {}, shapes, style))

    def add_zones(self, zones: Zones, areas: Areas) -> None:
        """``areas`` are each zone's unchanged, changed and unobserved ones."""
        survey, unit = self._survey, self._survey.area_unit
        figures = {
            "changed": areas[:, 1],
            "unchanged": areas[:, 0],
            "not_observed": areas[:, 2] + zones.coverage.off_map,
        }
        columns = {f"{name}_{unit}": survey.in_area_unit(values) for name, values in figures.items()}
        columns["changed_pct"] = percent(areas[:, 1], areas[:, :2].sum(1))
        titles = [f"Changed, {unit}", f"Unchanged, {unit}", f"Not observed, {unit}", "Changed, % of observed"]
        self.result.listings.append(zones.listing(columns, dict(zip(columns, titles, strict=True))))


def _matrix(survey: Survey, names: NDArray[np.object_], areas: Areas) -> Listing:
    unit = survey.area_unit
    cells = survey.in_area_unit(np.vstack([areas, areas.sum(0)]))
    columns: Columns = {"from": np.append(names, "total"), f"total_{unit}": cells.sum(1).round(7)}
    keys = add_columns(columns, {f"to_{name}_{unit}": cells[:, at] for at, name in enumerate(names)})
    columns[f"total_{unit}"] = columns.pop(f"total_{unit}")
    shown = {"from": "From \\ to", **dict(zip(keys, names, strict=False)), f"total_{unit}": "total"}
    return Listing("matrix", f"From–to matrix of all pixels, in {unit}", columns, shown)


def _transitions(
    survey: Survey, names: NDArray[np.object_], pairs: Areas, real: Areas, kinds: NDArray[np.intp], areas: Areas
) -> Listing:
    size, unit = len(names), survey.area_unit
    old, new = np.nonzero(real + pairs[:-1, :-1, 1])
    order = np.argsort(-real[old, new], kind="stable")
    old, new = old[order], new[order]
    columns = {
        "from": names[old],
        "to": names[new],
        f"changed_{unit}": survey.in_area_unit(real[old, new]),
        f"within_tolerance_{unit}": survey.in_area_unit(pairs[old, new, 1]),
        "polygons": np.bincount(kinds, minlength=size * size)[old * size + new],
        f"in_polygons_{unit}": survey.in_area_unit(np.bincount(kinds, areas, size * size)[old * size + new]),
    }
    headings = ["From", "To", f"Changed, {unit}", f"Within the tolerance, {unit}", "Polygons", f"In polygons, {unit}"]
    return Listing("transitions", "Kinds of change", columns, dict(zip(columns, headings, strict=True)))
