"""A raster of codes that an analysis derives from its maps, kept in a scratch file for its later passes."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import gettempdir

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..box import Box
from ..imagery.raster_file import RasterFile
from ..maps.legend import MOST_CLASSES, NO_DATA, Legend
from ..maps.writer import write_class_map
from ..progress import Progress
from ..storage.outputs import scratch_beside
from ..vectors.ground import Shapes
from ..vectors.options import PolygonOptions
from ..vectors.polygons import trace_polygons
from .coverage import Areas, Coverage, add_tally
from .survey import Plane, Survey, over_strips

CODES = np.arange(256)
_ANY_CODE = Legend.of_names(map(str, range(MOST_CLASSES)))


def look_up(plane: Plane, table: ArrayLike) -> Plane:
    return cv2.LUT(plane, np.asarray(table, np.uint8))


class Scene:
    """Seen through a ``table`` that turns each code into another, it is a ``MapSource``."""

    has_confidence = has_edits = False

    def __init__(self, survey: Survey, file: RasterFile, table: ArrayLike = CODES) -> None:
        self._survey, self._file, self._table = survey, file, table
        self.grid, self.legend, self.tags, self.files = survey.grid, _ANY_CODE, survey.source.tags, [file.path]

    def through(self, table: ArrayLike) -> "Scene":
        return Scene(self._survey, self._file, table)

    def read(self, box: Box, shape: tuple[int, int] | None = None) -> Plane:
        with self._file.handle() as dataset:
            return look_up(dataset.read(1, window=box.ranges, out_shape=shape or box.shape), self._table)

    def written(self, box: Box) -> Box:
        return box

    def read_confidence(self, box: Box) -> None:
        return None

    def read_edited(self, box: Box) -> None:
        return None

    def trace(self, codes: Iterable[int], min_area_m2: float, progress: Progress) -> tuple[Shapes, Plane, Areas]:
        """The regions that have these codes, with the code and area of each, from the top left."""
        options = PolygonOptions(min_area_m2=min_area_m2, classes=[str(code) for code in codes] or [str(NO_DATA - 1)])
        found: list[tuple[NDArray[np.generic], ...]] = [(np.empty(0, object), np.empty(0, np.uint8), np.empty(0))]
        with closing(trace_polygons(self, options, progress)) as batches:
            found += [(each.polygons, each.classes, each.areas) for each in batches]
        shapes, values, areas = map(np.concatenate, zip(*found, strict=True))
        return shapes, values, areas

    def tally(self, coverage: Coverage, kinds: int, progress: Progress) -> Areas:
        totals = np.zeros((len(coverage), kinds))
        for _, tally in over_strips(self.grid, lambda box: coverage.tally(box, self.read(box), kinds), progress):
            add_tally(totals, tally)
        return totals


@contextmanager
def scene_of(survey: Survey, strips: Iterable[tuple[Box, Plane]]) -> Iterator[Scene]:
    with scratch_beside(Path(gettempdir(), "scene.tif")) as folder:
        folder.chmod(0o700)
        path = folder / "scene.tif"
        with write_class_map(
            path, survey.grid, _ANY_CODE, {}, overwrite=True, confidence=False, overviews=False
        ) as writer:
            for box, codes in strips:
                writer.write(box, codes)
        with RasterFile(path) as file:
            yield Scene(survey, file)
