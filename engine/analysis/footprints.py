"""The buildings that an analysis judges: the user's footprints, or those that a map shows."""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

from ..progress import Progress
from ..vectors.graphs import Indices
from ..vectors.ground import Shapes
from ..vectors.options import LayerSource
from .coverage import Areas
from .listings import listing_of
from .result import Columns, Listing, Style
from .scene import Scene
from .survey import Survey
from .zones import Zones

# Smaller regions are sheds, cars and specks. Without a CRS, this is in pixels.
_LEAST_M2, _LEAST_PX = 10, 40
# A pixel without a CRS may be of any size, so there a building must also have this share of a usual one.
_LEAST_SHARE = 0.05


@dataclass(frozen=True)
class Footprints:
    survey: Survey
    shapes: Shapes
    fields: Columns
    offset: tuple[float, float] = (0, 0)

    @classmethod
    def read(cls, survey: Survey, source: LayerSource) -> "Footprints":
        features = survey.layer("the footprints", source, [2])
        survey.limits.append("Footprints that lie wholly off the map are left out.")
        return cls(survey, features.shapes, features.fields)

    @classmethod
    def trace(cls, survey: Survey, scene: Scene, origin: Survey, progress: Progress) -> "Footprints":
        """Where ``scene`` is 1. They move with the shift of ``origin``."""
        least: float = _LEAST_M2 if survey.on_ground else _LEAST_PX
        shapes, _, areas = scene.trace([1], least, progress)
        if len(areas) and not survey.on_ground:
            least = max(least, _LEAST_SHARE * np.quantile(areas, 0.5, weights=areas, method="inverted_cdf"))
            shapes = shapes[areas >= least]
        survey.settings["Footprints"] = f"traced from the classes, from {survey.area_text(least)}"
        survey.limits.append("Buildings were traced from a map, so those that touch count as one, and some are missed.")
        shift = np.multiply(origin.offset, origin.ground.unit_m) / survey.ground.unit_m
        return cls(survey, shapes, {}, tuple(shift.tolist()))

    def per_zone(self, zones: Zones, flags: NDArray[np.bool_]) -> NDArray[np.int64]:
        """How many have each column of ``flags`` set. A building is where its middle is."""
        middles = np.column_stack(~self.survey.grid.transform @ self._middles())
        return zones.coverage.sums_at(middles, flags).round().astype(np.int64)

    def listing(self, figures: Columns, shown: dict[str, str], style: Style, order: Indices) -> Listing:
        survey = self.survey
        figures = figures | survey.area_column(survey.ground.areas(self.shapes))
        if survey.grid.on_earth:
            longitude, latitude = np.round(survey.ground.degrees(*self._middles()), 7)
            figures |= {"longitude": longitude, "latitude": latitude}
            shown = shown | {"latitude": "Latitude", "longitude": "Longitude"}
        fields, figures = ({name: column[order] for name, column in each.items()} for each in (self.fields, figures))
        listing = listing_of("buildings", "Buildings", ("building_no", order + 1), fields, figures, shown)
        listing.shapes, listing.style, listing.offset = self.shapes[order], style, self.offset
        return listing

    def _middles(self) -> tuple[Areas, Areas]:
        x, y = shapely.get_coordinates(shapely.point_on_surface(self.shapes)).T
        return x, y
