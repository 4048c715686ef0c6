"""A map as the analyses see it: corrected, shifted, read in strips, with a record of what went into a result."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio import Affine

from ..box import Box
from ..errors import OverflightError
from ..imagery.grid import Grid
from ..imagery.raster_file import RasterFile
from ..maps.class_map import ClassMap
from ..maps.legend import NO_DATA, listed
from ..maps.opening import open_sheet
from ..maps.project import project_folder
from ..maps.resampling import read_thinned, resample
from ..maps.sheet import CorrectedMap
from ..maps.source import APPROXIMATE, MapSource
from ..parallel import map_ahead, thread_pool
from ..progress import Progress
from ..runtimes.runtime import usable_cores
from ..units import area_text, length_text
from ..vectors.ground import Ground
from ..vectors.layer import FeatureSet, split_layer
from ..vectors.options import LayerSource
from ..vectors.selection import file_of, select
from .provenance import card_tag, model_terms
from .result import Columns, Result, Thumbnail
from .settings import MapChoice
from .shift import Shift, read_shift
from .stamps import EARLIER, Input, stamp_of_sheet
from .store import Store

Plane = NDArray[np.uint8]
Found = TypeVar("Found")

_STRIP_PIXELS, _TILE = 2**22, 256
_MOST_THREADS = 4
_THUMBNAIL_PX = 1600


class Survey:
    """``grid`` is where the map truly lies. ``inputs``, ``settings`` and the rest grow as an analysis goes on."""

    def __init__(
        self,
        source: MapSource,
        inputs: list[Input],
        *,
        role: str = "the map",
        store: Store | None = None,
        name: str = "",
    ) -> None:
        self.source, self.legend, self.store, self.role = source, source.legend, store, role
        self.name = name or source.files[0].name
        self.grid, self.ground, self.offset = source.grid, Ground(source.grid), (0.0, 0.0)
        self.on_ground = source.grid.crs is not None
        self.area_unit, self.length_unit = ("ha", "m") if self.on_ground else ("px", "px")
        self.inputs, self.limits, self.terms = inputs, list[str](), model_terms(source.tags)
        self.settings = {self._titled(): self._description()}
        reason = source.tags.get(APPROXIMATE)
        self.caveats = [f"{role.capitalize()} is approximate. {reason}"] if reason else []
        if not self.on_ground:
            self.limits.append(f"{self.name} has no CRS, so areas and lengths are in pixels.")
        self._step = ceil(max(self.grid.box.shape) / _THUMBNAIL_PX)
        self._thumbnail = np.full(self.grid.coarsened(self._step, self._step).box.shape, NO_DATA, np.uint8)

    def move(self, shift: Shift) -> None:
        self.offset = shift.offset(self.ground)
        self.grid = replace(self.grid, transform=Affine.translation(*self.offset) @ self.grid.transform)
        self.ground = Ground(self.grid)
        moved = shift.text(on_ground=self.on_ground)
        self.settings[f"{self._titled()} shifted"] = moved
        self.limits.append(f"{self.role.capitalize()} was shifted {moved}.")

    def sweep(
        self, work: Callable[[Box, Plane], Found], progress: Progress, *, margin: int = 0
    ) -> Iterator[tuple[Box, Found]]:
        """``work`` gets each strip with its classes, and ``margin`` more pixels all round, on a few threads."""

        def one(box: Box) -> Found:
            wide = box.grown(margin)
            classes = self.read_on(self.grid.part(wide)) if margin else self.source.read(box)
            step, first = self._step, -box.top % self._step
            thinned = classes[box.within(wide)][first::step, ::step]
            self._thumbnail[ceil(box.top / step) :][: len(thinned)] = thinned
            return work(box, classes)

        return over_strips(self.grid, one, progress)

    def read_on(self, grid: Grid) -> Plane:
        source = self.source
        return resample(source.read if isinstance(source, ClassMap) else partial(read_thinned, source), self.grid, grid)

    @contextmanager
    def earlier(self, choice: MapChoice | None) -> Iterator["Survey | None"]:
        """The map of another date. What a report must say about it joins what it says about this one."""
        if choice is None:
            yield None
            return
        with ExitStack() as stack:
            try:
                before = stack.enter_context(open_survey(choice, EARLIER))
            except OverflightError as error:
                raise OverflightError(str(error).replace("--image", "--before-image")) from error
            if self.grid.on_earth != before.grid.on_earth or (not self.on_ground and self.grid.box != before.grid.box):
                raise OverflightError(f"{before.name} and {self.name} cannot be overlaid; give both of them a CRS.")
            if not before.outline_in(self.grid).intersects(self.grid.outline):
                raise OverflightError(f"{before.name} does not overlap {self.name}.")
            self.inputs += before.inputs
            self.settings |= before.settings
            self.limits += before.limits
            self.caveats += before.caveats
            self.terms += before.terms
            yield before

    def outline_in(self, grid: Grid) -> shapely.Geometry:
        """Where this map lies, in the CRS of another."""
        outline = self.grid.outline
        if not grid.on_earth:
            return outline
        (placed,) = Ground(grid).from_crs(np.array([outline]), self.grid.crs)
        return placed if np.isfinite(placed.bounds).all() else shapely.Polygon()

    def layer(
        self, role: str, source: LayerSource, dimensions: Sequence[int], *, everything: bool = False
    ) -> FeatureSet:
        self.use_file(role, file_of(source))
        features = select(source, self.ground, dimensions, everything=everything)
        details = [file_of(source).name, f"layer {features.layer}"]
        details += [f"where {source.where}"] * bool(source.where.strip())
        details += [f"buffered by {source.buffer_m:g} {self.length_unit}"] * bool(source.buffer_m)
        self.settings[role.removeprefix("the ").capitalize()] = ", ".join(details)
        if any(name.casefold() in ("osm_id", "osm_way_id", "osmid", "@id") for name in features.fields):
            self.terms.append(("Data", "© OpenStreetMap contributors, ODbL"))
        return features

    def use_file(self, role: str, path: Path) -> None:
        self.inputs.append(Input.of_file(role, path))
        self.settings[role.removeprefix("the ").capitalize()] = path.name

    def name_classes(self, title: str, chosen: NDArray[np.bool_]) -> None:
        names = [name for name, is_chosen in zip(self.legend.names, chosen, strict=False) if is_chosen]
        self.settings[title] = listed(names, NO_DATA) or "none"

    def in_area_unit(self, areas: Any) -> Any:
        return np.round(np.divide(areas, 1e4 if self.on_ground else 1), 7)

    def area_column(self, areas: NDArray[np.float64]) -> Columns:
        """For single objects."""
        return {"area_m2" if self.on_ground else "area_px": areas.round(2)}

    def area_text(self, area: float) -> str:
        return area_text(area, on_ground=self.on_ground)

    def length_text(self, length: float) -> str:
        return length_text(length, on_ground=self.on_ground)

    def require_ground(self, observed: float) -> None:
        if not observed:
            raise OverflightError(f"{self.name} has no mapped pixels.")

    def result(self, kind: str, title: str, method: str, limits: Sequence[str]) -> Result:
        grid, legend = self.grid, [(each.name, each.colour) for each in self.legend]
        crs = grid.crs.to_wkt() if grid.crs else None
        return Result(
            kind=kind,
            title=title,
            thumbnail=Thumbnail(
                (grid.width, grid.height),
                tuple(grid.transform)[:6],
                crs,
                self._step,
                self._thumbnail,
                legend,
                self.offset,
            ),
            method=method,
            settings=self.settings,
            limits=list(dict.fromkeys([*limits, *self.limits])),
            caveats=self.caveats,
            terms=list(dict.fromkeys(self.terms)),
            inputs=self.inputs,
        )

    def _titled(self) -> str:
        return self.role.removeprefix("the ").capitalize()

    def _description(self) -> str:
        grid, size = self.grid, self.grid.pixel_size_m
        parts = [
            self.name,
            f"{grid.width:,} × {grid.height:,} pixels" + (f" of {length_text(size[0])}" if size else ""),
        ]
        return ", ".join([*parts, *filter(None, [grid.crs_name]), *["with corrections"] * self.source.has_edits])


@contextmanager
def open_survey(choice: MapChoice, role: str = "the map") -> Iterator[Survey]:
    with _open_unshifted(choice, role) as survey:
        whose, shift = f"the shift of {role}", None
        if choice.matching_points:
            survey.inputs.append(Input.of_file(whose, split_layer(choice.matching_points)[0]))
            shift = read_shift(choice.matching_points, survey.ground)
        elif choice.shift_m:
            shift = Shift(*choice.shift_m)
        elif survey.store:
            survey.inputs.append(Input.of_file(whose, survey.store.path("shift")))
            shift = survey.store.shift
        if shift and (shift.east_m or shift.north_m):
            survey.move(shift)
        yield survey


@contextmanager
def _open_unshifted(choice: MapChoice, role: str) -> Iterator[Survey]:
    if folder := project_folder(choice.path):
        folder = folder.resolve()
        with open_sheet(folder, choice.image) as sheet:
            stamped = Input(role, str(folder), stamp_of_sheet(sheet), sheet.image_id)
            source = CorrectedMap(sheet)
            if sheet.prediction:
                source.tags = card_tag(sheet.prediction.header.card) | source.tags
            yield Survey(source, [stamped], role=role, store=Store(folder, sheet.image_id), name=sheet.imagery.name)
    else:
        with RasterFile(choice.path) as file, file.handle() as dataset:
            if dataset.count >= 3:
                raise OverflightError(f"{choice.path.name} is an image, not a class map; segment it first.")
        with ClassMap(choice.path) as class_map:
            yield Survey(class_map, [Input.of_file(role, choice.path)], role=role)


def strips(grid: Grid) -> list[Box]:
    """Whole rows of a file's tiles, or an even part of one where the map is very wide."""
    rows = _TILE * max(1, _STRIP_PIXELS // (_TILE * grid.width))
    while rows > 16 and rows * grid.width > 2 * _STRIP_PIXELS:
        rows //= 2
    return list(grid.box.split(grid.width, rows))


def over_strips(grid: Grid, work: Callable[[Box], Found], progress: Progress) -> Iterator[tuple[Box, Found]]:
    boxes, threads = strips(grid), min(usable_cores(), _MOST_THREADS)
    with thread_pool(threads) as pool:
        for done, found in enumerate(map_ahead(pool, work, boxes, threads), 1):
            yield boxes[done - 1], found
            progress(done / len(boxes))
