"""A class map as a coverage of polygons, in two passes over strips of rows.

The first pass finds the regions and merges specks. The second traces and simplifies each strip's borders, and hands
a region over once its last strip is done.
"""

from collections import defaultdict
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from tempfile import TemporaryFile
from typing import IO

import numpy as np
import shapely
from numpy.typing import NDArray

from ..box import Box
from ..imagery.grid import Grid
from ..maps.legend import NO_DATA
from ..maps.source import MapSource
from ..parallel import map_ahead, thread_pool
from ..progress import Progress, unreported
from ..runtimes.runtime import usable_cores
from ..storage.records import as_number
from .arcs import trace_arcs
from .graphs import Indices
from .options import PolygonOptions
from .regions import Patches, RegionFinder, Regions, Runs, find_patches, widened
from .rings import PIECE, assemble, make_pieces, pixels_beside
from .simplify import simplify

_STRIP_PIXELS, _LEAST_STRIP_ROWS = 2**21, 128
# Places in a strip are spilled as 32-bit numbers.
_MOST_STRIP_EXTENT = 2**30
_MOST_THREADS = 4
# A staircase strays up to a pixel from its line, so the tolerance has to be a little more.
_DEFAULT_TOLERANCE_PX = 1.3
_DEFAULT_LEAST_PX = 16
_OUTSIDE = -1


@dataclass(frozen=True)
class Features:
    """``classes`` are positions in the legend. ``areas`` are m² on the ground, or pixels without a CRS."""

    polygons: NDArray[np.object_]
    classes: NDArray[np.uint8]
    areas: NDArray[np.float64]
    confidence: NDArray[np.float64]
    edited: NDArray[np.bool_]

    def where(self, chosen: NDArray[np.bool_]) -> "Features":
        return Features(*(column[chosen] for column in vars(self).values()))


@dataclass(frozen=True)
class _Strip:
    box: Box
    part: Box
    runs: Runs
    above: Runs


def trace_polygons(
    class_map: MapSource, options: PolygonOptions, progress: Progress = unreported, *, strip_rows: int | None = None
) -> Generator[Features, None, None]:
    """Memory holds a few strips, some numbers for each region, and the outlines of the regions that are still open."""
    grid, legend = class_map.grid, class_map.legend
    wanted = np.zeros(256, bool)
    wanted[[legend.position(name) for name in options.classes or ()] or slice(len(legend))] = True
    parts = _strip_parts(class_map, strip_rows)
    boxes, threads = list(parts), min(usable_cores(), _MOST_THREADS)

    def first_pass(box: Box) -> tuple[Runs, Patches]:
        part = parts[box]
        planes = class_map.read(part), class_map.read_confidence(part), class_map.read_edited(part)
        runs, patches = find_patches(*planes, least_pixels(class_map, options, box))
        return widened(runs, part.width, part.left, box.width), patches

    def second_pass(strip: _Strip) -> NDArray[np.void]:
        # The default tolerance is for the model's pixels, which may be far coarser than what was drawn.
        drawn = class_map.read_edited(strip.part) if options.simplify_m is None else None
        return _outline_pieces(strip, regions, wanted, grid, _tolerance_px(class_map, options), drawn)

    with TemporaryFile() as spill, thread_pool(threads) as pool:
        finder = RegionFinder()
        for number, (runs, patches) in enumerate(map_ahead(pool, first_pass, boxes, threads)):
            np.save(spill, np.array([runs.starts, runs.patches + finder.add(runs, patches, boxes[number])], np.int32))
            progress(0.3 * (number + 1) / len(boxes))
        regions = finder.finish()

        waiting: dict[int, list[NDArray[np.void]]] = defaultdict(list)
        for number, pieces in enumerate(map_ahead(pool, second_pass, _strips(spill, parts, regions), threads)):
            # A region's lowest edge may lie on the line that belongs to the strip below it.
            last = np.minimum(regions.last_strip[pieces["region"]] + 1, len(boxes) - 1)
            for strip in np.unique(last).tolist():
                waiting[strip].append(pieces[last == strip])
            if number in waiting:
                ids, polygons = assemble(np.concatenate(waiting.pop(number)))
                yield _on_the_ground(polygons, ids, regions, grid)
            progress(0.3 + 0.7 * (number + 1) / len(boxes))


def _strip_parts(class_map: MapSource, rows: int | None) -> dict[Box, Box]:
    """The strips, each with the part of it that has to be read. Where that is narrow, a strip is taller."""
    whole, written = class_map.grid.box, list[Box]()
    for band in whole.split(whole.width, rows or max(_LEAST_STRIP_ROWS, _STRIP_PIXELS // whole.width)):
        part = class_map.written(band)
        if written and not rows:
            last = written[-1]
            sides = [side for each in (last, part) if not each.empty for side in (each.left, each.right)] or [0]
            joined = Box(min(sides), last.top, max(sides), band.bottom)
            if joined.width * joined.height <= _STRIP_PIXELS and whole.width * joined.height <= _MOST_STRIP_EXTENT:
                written[-1] = joined
                continue
        written.append(Box(part.left, band.top, part.right, band.bottom))
    # A column of no-data on each side stands for all that is left out.
    return {
        Box(0, part.top, whole.width, part.bottom): Box(part.left - 1, part.top, part.right + 1, part.bottom) & whole
        for part in written
    }


def _working_pixel(class_map: MapSource) -> float:
    """How many of the map's pixels wide the model's were. Finer detail than that is not real."""
    size, stated = class_map.grid.pixel_size_m, as_number(class_map.tags.get("WORKING_RESOLUTION_CM", ""))
    return max(1.0, stated / 100 / size[0]) if size and stated else 1.0


def _tolerance_px(class_map: MapSource, options: PolygonOptions) -> float:
    across, down = class_map.grid.pixel_size_m or (1, 1)
    if options.simplify_m is None:
        return _DEFAULT_TOLERANCE_PX * max(_working_pixel(class_map), down / across)
    return options.simplify_m / across


def least_pixels(class_map: MapSource, options: PolygonOptions, box: Box) -> NDArray[np.float64]:
    """For each class, the size under which a region in this strip is a speck."""
    grid = class_map.grid
    pixel_area = float(grid.pixel_area_m2(box.width / 2, box.top + box.height / 2)) if grid.crs else 1
    least = np.zeros(256)
    for position, each in enumerate(class_map.legend):
        area = options.min_area_m2 if options.min_area_m2 is not None else each.min_area_m2 if grid.crs else None
        least[position] = _DEFAULT_LEAST_PX * _working_pixel(class_map) ** 2 if area is None else area / pixel_area
    return least


def _strips(spill: IO[bytes], parts: dict[Box, Box], regions: Regions) -> Iterator[_Strip]:
    """The spilled runs, now labelled by region, each strip with the last row of the one above."""
    spill.seek(0)
    above = Runs(np.array([0]), np.array([_OUTSIDE]))
    for box, part in parts.items():
        starts, patches = np.load(spill).astype(np.intp)
        runs = Runs(starts, regions.of_patch[patches])
        yield _Strip(box, part, runs, above)
        above = runs.row(box.height - 1, box.width)


def _outline_pieces(
    strip: _Strip,
    regions: Regions,
    wanted: NDArray[np.bool_],
    grid: Grid,
    tolerance_px: float,
    drawn: NDArray[np.bool_] | None,
) -> NDArray[np.void]:
    height, width = strip.box.shape
    runs = Runs(
        np.append(strip.above.starts, strip.runs.starts + width), np.append(strip.above.patches, strip.runs.patches)
    )

    def class_of(region: Indices) -> NDArray[np.uint8]:
        return np.where(region == _OUTSIDE, np.uint8(NO_DATA), regions.classes[region])

    # Only the columns that hold data are traced.
    classes, firsts = class_of(runs.patches), runs.starts % width
    ends, mapped = firsts + np.diff(runs.starts, append=(height + 1) * width), classes != NO_DATA
    if not mapped.any():
        return np.empty(0, PIECE)
    start, stop = firsts[mapped].min(), ends[mapped].max()
    padded = np.full((height + 2, stop - start + 2), NO_DATA, np.uint8)
    padded[:-1, 1:-1] = np.repeat(classes, ends.clip(start, stop) - firsts.clip(start, stop)).reshape(height + 1, -1)
    if strip.box.bottom < grid.height:
        padded[-1] = padded[-2]
    arcs = trace_arcs(padded)
    if arcs is None:
        return np.empty(0, PIECE)
    arcs = replace(arcs, x=arcs.x + start)
    right, left = (
        np.where((column >= 0) & (column < width) & (row < height), runs.at((row + 1) * width + column), _OUTSIDE)
        for row, column in pixels_beside(arcs)
    )
    # The edge of the data is not simplified, so the polygons cover exactly what was observed.
    observed = (class_of(right) != NO_DATA) & (class_of(left) != NO_DATA)
    across, down = grid.pixel_size_m or (1, 1)
    tolerances = np.repeat(observed * tolerance_px, arcs.ends - arcs.starts + 1)
    if drawn is not None:
        around = np.pad(drawn, 1)
        columns = [(arcs.x + side - strip.part.left).clip(0, strip.part.width + 1) for side in (0, 1)]
        touches = np.any([around[arcs.y + row, column] for row in (0, 1) for column in columns], 0)
        tolerances[touches] = np.minimum(tolerances[touches], _DEFAULT_TOLERANCE_PX)
    pieces = make_pieces(arcs, simplify(arcs, tolerances, down / across, height), right, left, strip.box.top)
    return pieces[wanted[class_of(pieces["region"])]]


def _on_the_ground(polygons: NDArray[np.object_], ids: Indices, regions: Regions, grid: Grid) -> Features:
    areas = shapely.area(polygons)
    if grid.crs:
        areas *= grid.pixel_area_m2(*shapely.get_coordinates(shapely.centroid(polygons)).T)
    placed = shapely.transform(polygons, lambda x, y: grid.transform @ (x, y), interleaved=False)
    # Shells run anticlockwise in the image's axes, and a north-up transform mirrors them.
    placed = shapely.reverse(placed) if grid.transform.determinant < 0 else placed
    return Features(placed, regions.classes[ids], areas, regions.confidence[ids], regions.edited[ids])
