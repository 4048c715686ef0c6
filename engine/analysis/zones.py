"""The zones that figures are given for: the user's polygons, the cells of a grid, or just the whole map."""

from math import ceil, floor

import numpy as np
import shapely

from ..errors import OverflightError
from ..vectors.ground import Shapes
from .coverage import Coverage
from .listings import listing_of
from .result import Columns, Listing, Style, texts
from .settings import Zoning
from .survey import Survey

MOST_CELLS = 250_000
_BORDERS_ONLY = Style("zone_no", {}, 0)


class Zones:
    """``coverage`` ends with the whole map, so the last row of a tally has the totals, and ``rows`` the zones."""

    def __init__(self, survey: Survey, zoning: Zoning) -> None:
        self._survey, whole = survey, texts([survey.grid.outline])
        self.given = bool(zoning.zones or zoning.grid_m)
        self._fields: Columns
        if zoning.zones:
            features = survey.layer("the zones", zoning.zones, [2], everything=True)
            self.shapes, self._numbers, self._fields = features.shapes, features.numbers, features.fields
        else:
            self.shapes, self._fields = _cells(survey, zoning.grid_m) if zoning.grid_m else (whole, {})
            self._numbers = np.arange(len(self.shapes)) + 1
        self.rows = slice(len(self.shapes))
        self.coverage = Coverage(np.concatenate([self.shapes, whole]) if self.given else whole, survey.ground)

    def listing(self, columns: Columns, shown: dict[str, str], style: Style = _BORDERS_ONLY) -> Listing:
        """``columns`` are as long as ``coverage``."""
        survey, unit = self._survey, self._survey.area_unit
        area = {f"area_{unit}": survey.in_area_unit(survey.ground.areas(self.shapes))}
        figures = area | {name: values[self.rows] for name, values in columns.items()}
        shown = {f"area_{unit}": f"Area, {unit}"} | shown if self.given else {}
        listing = listing_of("zones", "Zones", ("zone_no", self._numbers), self._fields, figures, shown)
        listing.shapes, listing.style = self.shapes, style if self.given else None
        return listing


def _cells(survey: Survey, side_m: float) -> tuple[Shapes, Columns]:
    """On round coordinates, so that two maps of one place get the same cells."""
    across, up = (side_m / unit for unit in survey.ground.unit_m)
    left, bottom, right, top = np.round(np.divide(survey.grid.bounds, (across, up, across, up)), 6).tolist()
    if (right - left + 1) * (top - bottom + 1) > MOST_CELLS:
        raise OverflightError(f"A grid of {side_m:g} m would have more than {MOST_CELLS:,} cells; choose larger ones.")
    x, y = (
        each.ravel()
        for each in np.meshgrid(np.arange(floor(left), ceil(right)), np.arange(ceil(top), floor(bottom), -1))
    )
    cells = shapely.box(x * across, (y - 1) * up, (x + 1) * across, y * up)
    met = shapely.intersects(cells, survey.grid.outline)
    names = (f"R{y[0] - row + 1}C{column - x[0] + 1}" for column, row in zip(x[met], y[met], strict=True))
    survey.settings["Zones"] = f"a grid of {side_m:g} {survey.length_unit}"
    return cells[met], {"cell": texts(names)}
