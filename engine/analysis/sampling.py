"""A stratified random sample of a map's pixels, drawn here or brought by the user."""

import zlib
from collections.abc import Collection
from dataclasses import replace

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.crs import CRS
from rasterio.errors import CRSError

from ..box import Box
from ..errors import OverflightError
from ..maps.legend import NO_DATA, listed, name_key
from ..progress import Progress, stage, unreported
from ..storage.records import RECORD_ENDINGS, Records, as_number, read_records
from ..units import counted
from ..vectors.graphs import Indices
from ..vectors.layer import as_text
from ..vectors.selection import file_of
from .coverage import Areas
from .result import GREY, Result, Style
from .sample import UNSURE, Sample, points_listing
from .settings import AccuracySettings, SampleSettings
from .stamps import digest
from .survey import Plane, Survey, over_strips, strips

MOST_POINTS = 100_000
_LABELS = ("reference", "reference class", "ref", "label", "truth", "true class", "class")
_PLANE = (("x", "y"), ("easting", "northing"))
_DEGREES = (("longitude", "latitude"), ("lon", "lat"), ("long", "lat"), ("lng", "lat"))
# Counts in a block this wide stay below 2**24, which OpenCV's float histogram holds exactly.
_BLOCK = 1024


class Census:
    """Each class's pixels in each strip, and its area. ``found`` is the class under each of the given pixels."""

    def __init__(self, survey: Survey, progress: Progress, places: Indices | None = None) -> None:
        grid, classes = survey.grid, len(survey.legend)
        columns, rows = np.empty((2, 0), np.intp) if places is None else places
        self.found = np.full(len(rows), NO_DATA, np.uint8)

        def work(box: Box, plane: Plane) -> tuple[NDArray[np.int64], Areas, int]:
            here = (rows >= box.top) & (rows < box.bottom) & (columns >= 0) & (columns < box.right)
            self.found[here] = plane[rows[here] - box.top, columns[here]]
            blocks = list(box.split(_BLOCK, _BLOCK // 4))
            counts = np.array([cv2.calcHist([plane[each.within(box)]], [0], None, [256], [0, 256]) for each in blocks])
            counts = counts.reshape(-1, 256)[:, :classes].astype(np.int64)
            middles = np.array([(each.left + each.right, each.top + each.bottom) for each in blocks]).T / 2
            pixel = grid.pixel_area_m2(*middles) if grid.crs else np.ones(len(blocks))
            return counts.sum(0), pixel @ counts, zlib.crc32(np.ascontiguousarray(plane).data)

        counts, areas, checksums = zip(*(found for _, found in survey.sweep(work, progress)), strict=True)
        self.counts, self.areas = np.array(counts), np.sum(areas, 0)
        # The letter keeps a spreadsheet from taking it for a number.
        self.digest = f"m{digest(checksums)}"
        survey.require_ground(self.areas.sum())

    def sample(self, survey: Survey, places: Indices, mapped: NDArray[np.uint8], design: dict[str, str]) -> Sample:
        x, y = survey.source.grid.transform @ tuple(places + 0.5)
        return Sample(
            [(each.name, each.colour) for each in survey.legend],
            self.areas.tolist(),
            self.counts.sum(0).tolist(),
            self.digest,
            survey.inputs[0].stamp,
            x.tolist(),
            y.tolist(),
            mapped.tolist(),
            [""] * len(mapped),
            design,
        )


def allocate(areas: Areas, expected: Areas, target_error: float) -> NDArray[np.int64]:
    """Equation 13 of Olofsson et al. gives the total, which is shared out so that it reaches the target."""
    spread = areas / areas.sum() * np.sqrt(expected * (1 - expected))
    return np.ceil(spread * spread.sum() / target_error**2 - 1e-6).clip(0, 2 * MOST_POINTS).astype(np.int64)


def draw_sample(survey: Survey, settings: SampleSettings, progress: Progress) -> Sample:
    expected = np.full(len(survey.legend), settings.expected)
    for name, accuracy in settings.expected_by_class.items():
        expected[survey.legend.position(name)] = accuracy
    census = Census(survey, stage(progress, 0, 0.5))
    pixels, ends = census.counts.sum(0), np.cumsum(census.counts, 0)
    sizes = np.minimum(
        np.maximum(
            allocate(census.areas, expected, settings.target_error), min(settings.least_per_class, 2 * MOST_POINTS)
        ),
        pixels,
    )
    if sizes.sum() > MOST_POINTS:
        raise OverflightError(
            f"That would take more than {MOST_POINTS:,} points, which is the limit; allow a larger error."
        )
    chance = np.random.default_rng(settings.seed)
    ranks = np.concatenate(
        [chance.choice(count, size, replace=False) for count, size in zip(pixels, sizes, strict=True)]
    )
    mapped = np.repeat(np.arange(len(sizes)), sizes).astype(np.uint8)
    strip = np.concatenate([np.searchsorted(ends[:, at], ranks[mapped == at], "right") for at in range(len(sizes))])
    ranks -= (ends - census.counts)[strip, mapped]
    tops, places = np.array([box.top for box in strips(survey.grid)])[strip], np.empty((2, len(ranks)), np.intp)

    def find(box: Box) -> None:
        here = tops == box.top
        plane = survey.source.read(box) if here.any() else None
        for position in np.unique(mapped[here]):
            chosen = here & (mapped == position)
            rows, columns = np.divmod(np.flatnonzero(plane == position)[ranks[chosen]], box.width)
            places[:, chosen] = columns, rows + box.top

    for _ in over_strips(survey.grid, find, stage(progress, 0.5, 1)):
        pass
    # In random order, the first few are a sample too, and the order gives no class away.
    order = chance.permutation(len(mapped))
    design = {
        "Sample": f"{counted(len(order), 'point')}, stratified by the map's classes, "
        f"at least {settings.least_per_class} in each, seed {settings.seed}",
        "Target": f"a standard error of {100 * settings.target_error:g} points for the overall accuracy",
    }
    return census.sample(survey, places[:, order], mapped[order], design)


def sample_result(survey: Survey, sample: Sample) -> Result:
    survey.settings |= sample.design
    method = "Enter each point's true class under 'reference', without looking at the map."
    result = survey.result("sample", "Sample for an accuracy statement", method, [])
    columns = sample.columns(survey.offset)
    result.listings = [points_listing(columns, Style("map_version", {sample.digest: GREY}))]
    result.figures = {"points": len(sample.x)}
    result.headlines = {"Points to label": f"{len(sample.x):,}"}
    if survey.grid.on_earth:
        longitude, latitude = np.round(survey.ground.degrees(columns["x"], columns["y"]), 9)
        columns |= {"longitude": longitude, "latitude": latitude}
    return result


def import_sample(
    survey: Survey, settings: AccuracySettings, own: Sample | None, progress: Progress = unreported
) -> tuple[Sample, str]:
    """Also returns the map's digest now. Points that are all among ``own`` label that sample; others make a new one."""
    records, x, y = _read_points(survey, settings)
    versions = set(records.columns.get("map version", ())) - {""}
    if versions and {"shift x", "shift y"} <= records.columns.keys():
        x, y = x - records.numbers("shift x"), y - records.numbers("shift y")
    # Points that were drawn here name pixels of the map. Others name true places.
    to_pixels = ~(survey.source if versions else survey).grid.transform
    places = np.floor(np.nan_to_num(to_pixels @ (x, y), posinf=-1, neginf=-1).clip(-1, 2**31)).astype(np.intp)
    census = Census(survey, progress, places)
    if own is not None:
        own_places = np.floor(~survey.source.grid.transform @ (np.array(own.x), np.array(own.y))).astype(np.intp)
        known = {place: at for at, place in enumerate(zip(*own_places.tolist(), strict=True))}
        rows = [known.get(place, -1) for place in zip(*places.tolist(), strict=True)]
        if -1 not in rows:
            for row, label in zip(rows, _labels(records, settings, own, survey), strict=True):
                own.labels[row] = label or own.labels[row]
            return own, census.digest
    on_map = census.found != NO_DATA
    if not on_map.any():
        raise OverflightError(f"No point of {records.name} lies on the map; its x and y must be in the map's CRS.")
    origin = "drawn by Overflight, stratified by the map's classes" if versions else "brought by the analyst"
    sample = census.sample(
        survey, places[:, on_map], census.found[on_map], {"Sample": f"{counted(on_map.sum(), 'point')}, {origin}"}
    )
    sample.labels = [
        label for label, kept in zip(_labels(records, settings, sample, survey), on_map, strict=True) if kept
    ]
    sample.digest = next(iter({each.lower() for each in versions} - {census.digest}), census.digest)
    if not versions:
        sample.limits.append(
            "The intervals hold only if the points were drawn at random, overall or within each class of this map."
        )
    if not on_map.all():
        sample.limits.append(f"{(~on_map).sum():,} of the points lie off the mapped ground and are left out.")
    return sample, census.digest


def _label_names(settings: AccuracySettings) -> tuple[str, ...]:
    return (name_key(settings.field),) if settings.field else _LABELS


def _read_points(survey: Survey, settings: AccuracySettings) -> tuple[Records, Areas, Areas]:
    source, names = settings.points, _label_names(settings)
    assert source is not None
    if source.path.suffix.lower() not in RECORD_ENDINGS:
        features = survey.layer("the points", replace(source, buffer_m=0), [0], everything=True)
        columns = {name_key(name): list(map(as_text, values.tolist())) for name, values in features.fields.items()}
        records = Records(file_of(source).name, columns, [f"feature {number}" for number in features.numbers])
        if not records.first(names):
            raise OverflightError(
                f"{records.name} has no field '{names[0]}'; choose one of {listed(list(features.fields))}."
            )
        x, y = shapely.get_coordinates(shapely.centroid(features.shapes)).T
        return records, x, y

    def axes(keys: Collection[str]) -> tuple[str, str] | None:
        return next((pair for pair in (*_PLANE, *_DEGREES) if set(pair) <= set(keys)), None)

    if source.where.strip():
        raise OverflightError(f"A filter needs a vector layer, and {source.path.name} is a table.")
    survey.use_file("the points", source.path)
    records = read_records(source.path, lambda keys: axes(keys) and set(names) & set(keys), f"x, y and {names[0]}")
    pair = axes(records.columns) or _PLANE[0]
    x, y = map(records.numbers, pair)
    if (stated := "EPSG:4326" if pair in _DEGREES else settings.crs) and survey.grid.on_earth:
        try:
            x, y = survey.grid.from_crs(CRS.from_user_input(stated), x, y)
        except (CRSError, RuntimeError, ValueError) as error:
            raise OverflightError(f"'{stated}' is not a CRS on the earth; write it as in EPSG:25832.") from error
    return records, x, y


def _labels(records: Records, settings: AccuracySettings, sample: Sample, survey: Survey) -> list[str]:
    """By name, or by the value that the map stores for the class."""
    names = {"": "", "?": UNSURE} | {name_key(name): name for name in sample.choices}
    by_value = {float(each.value): each.name for each in survey.legend if each.name in sample.names}
    labels = []
    for row, text in enumerate(records.columns[records.first(_label_names(settings)) or _LABELS[0]]):
        number = as_number(text)
        label = names.get(name_key(text), None if number is None else by_value.get(number))
        if label is None:
            raise records.error(row, f"'{text}' is none of {listed(sample.choices, 30)}")
        labels.append(label)
    return labels
