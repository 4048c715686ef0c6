"""Segments an image of a project: what is on screen first, and only the blocks that are still missing."""

import hashlib
from collections.abc import Callable
from contextlib import closing
from time import perf_counter

import numpy as np
import shapely

from ..box import Box
from ..errors import OverflightError
from ..imagery.raster import Imagery
from ..maps.prediction import MapHeader, Prediction
from ..models.model import Model
from ..progress import Progress
from ..runtimes.runtime import Runtime
from ..storage.inputs import file_stamp
from ..vectors.area import Area
from .job import Segmentation


class ProjectRun:
    """``view`` and ``area`` are in the image's pixels. With ``only_view``, what is off screen is left for later."""

    def __init__(
        self,
        image_id: str,
        imagery: Imagery,
        model: Model,
        *,
        resolution_cm: float | None = None,
        view: Box | None = None,
        only_view: bool = False,
        area: shapely.Geometry | None = None,
    ) -> None:
        self._whole = area is None
        placed = None if area is None else Area.of_pixels(area, imagery.grid)
        # A project's resolution is for all its images, and says nothing about one without a scale.
        resolution_cm = resolution_cm if imagery.pixel_size_m else None
        self.job = Segmentation(imagery, model, resolution_cm=resolution_cm, aoi=placed)
        settings = repr((model.digest, self.job.scale.steps, imagery.roles.shown, file_stamp(imagery.path)))
        self.map_name = f"{image_id}-{hashlib.sha256(settings.encode()).hexdigest()[:12]}.sqlite"
        """The same for runs whose blocks fit together."""

        stream, shrink = self.job.stream, 1 / self.job.scale.factor
        seen = view.scaled(shrink, shrink) if view else stream.grid.box
        on_screen = {index: not (stream.plan.block(index) & seen).empty for index in stream.indices}
        self._indices = sorted(
            (index for index in on_screen if on_screen[index] or not only_view), key=lambda index: not on_screen[index]
        )
        if not self._indices:
            raise OverflightError("No part of the image lies there; move the view or draw the area again.")

    def header(self, runtime: Runtime) -> MapHeader:
        return MapHeader(self.job.model.card, self.job.scale.factor, self.job.tags(runtime))

    def expected_seconds(self, runtime: Runtime, prediction: Prediction, images: int) -> float:
        """For so many images like this one, from the time of one tile. No-data makes the real run shorter."""
        plan, count = self.job.stream.plan, len(self._missing(prediction)) * images
        if count <= 2 * runtime.streams:
            return 0
        tile = np.zeros((plan.rows.size, plan.columns.size, self.job.model.bands), np.uint8)
        start = perf_counter()
        runtime(tile)
        return (perf_counter() - start) * count / runtime.streams

    def run(
        self, runtime: Runtime, prediction: Prediction, progress: Progress, on_block: Callable[[Box], None]
    ) -> None:
        """``on_block`` gets the image pixels of each block once that is saved."""
        factor = self.job.scale.factor
        with closing(self.job.stream.blocks(runtime, progress, self._missing(prediction))) as blocks:
            for block in blocks:
                prediction.put(block.box, block.classes, block.confidence_percent, whole=self._whole)
                on_block(block.box.scaled(factor, factor))
        if not prediction.boxes:
            raise OverflightError(f"{self.job.imagery.path.name} has only no-data or blank pixels there.")

    def _missing(self, prediction: Prediction) -> list[tuple[int, int]]:
        return [index for index in self._indices if not prediction.has_whole(self.job.stream.plan.block(index))]
