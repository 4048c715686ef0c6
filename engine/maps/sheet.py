"""One image of a project with its map and corrections, and the corrected map that they make together."""

from dataclasses import astuple, dataclass
from functools import lru_cache

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from ..box import Box
from ..errors import OverflightError
from ..imagery.grid import Grid
from ..imagery.raster import Imagery
from ..vectors.burn import burn
from .corrections import Classes, Painting
from .legend import NO_DATA, Legend
from .manifest import ImageEntry
from .prediction import Plane, Prediction
from .project import Project


@dataclass(frozen=True)
class Sheet:
    """A snapshot. Its methods take a ``box`` of the grid whose pixel is ``step`` of the image's, for any ``step``."""

    image_id: str
    imagery: Imagery
    prediction: Prediction | None
    painting: Painting
    classes: Classes

    @classmethod
    def of(cls, project: Project, entry: ImageEntry, imagery: Imagery, offered: Legend | None = None) -> "Sheet":
        """``offered`` is the classes to paint with while the image has no map."""
        prediction = project.prediction(entry.map) if entry.map else None
        corrections = project.journal.corrections
        classes = corrections.classes_over(prediction.header.card.legend if prediction else offered or Legend(()))
        return cls(entry.id, imagery, prediction, corrections.painting(entry.id), classes)

    @property
    def factor(self) -> int:
        return self.prediction.header.factor if self.prediction else 1

    def pixel_grid(self, box: Box, step: float) -> Grid:
        """The box as a grid whose coordinates are the image's pixels."""
        return Grid(self.imagery.grid.width, self.imagery.grid.height).coarsened(step, step).part(box)

    def predicted(self, box: Box, step: float) -> NDArray[np.uint8]:
        return cv2.LUT(self._sample(box, step, "classes"), self.classes.from_model)

    def confidence(self, box: Box, step: float) -> NDArray[np.uint8]:
        return self._sample(box, step, "confidence")

    def painted(self, box: Box, step: float) -> NDArray[np.uint8] | None:
        return self.painting.render(self.pixel_grid(box, step), self.classes)

    def corrected(self, box: Box, step: float) -> NDArray[np.uint8]:
        predicted, painted = self.predicted(box, step), self.painted(box, step)
        return predicted if painted is None else np.where(painted == NO_DATA, predicted, painted)

    def covered(self, box: Box) -> Box:
        """A box of image pixels, less the columns on both sides that have neither a map nor a correction."""
        blocks = [each.scaled(self.factor, self.factor) for each in self.prediction.boxes] if self.prediction else []
        shapes = [Box.around(*each.shape.bounds).grown(1) for each in self.painting.near(astuple(box))]
        parts = [part for each in (*blocks, *shapes) if not (part := each & box).empty]
        left, right = min((part.left for part in parts), default=0), max((part.right for part in parts), default=0)
        return box & Box(left, box.top, right, box.bottom)

    def _sample(self, box: Box, step: float, plane: Plane) -> NDArray[np.uint8]:
        if self.prediction is None:
            return np.full(box.shape, NO_DATA, np.uint8)
        rows, columns = (((np.arange(*ends) + 0.5) * (step / self.factor)).astype(np.intp) for ends in box.ranges)
        return self.prediction.sample(columns, rows, plane)


class CorrectedMap:
    """A sheet as a ``MapSource``, inside ``area`` (in image pixels) if one is given.

    Corrections keep their detail, so a map that has any is on the image's own grid, unless ``step`` says otherwise.
    """

    def __init__(self, sheet: Sheet, area: shapely.Geometry | None = None, step: int | None = None) -> None:
        self._sheet, self._area, self.files = sheet, area, [sheet.imagery.path]
        self.has_confidence, self.has_edits = sheet.prediction is not None, bool(sheet.painting.paints)
        if not (self.has_confidence or self.has_edits):
            raise OverflightError(
                f"{sheet.imagery.path.name} has no map or corrections yet; segment or paint it first."
            )
        self._step = step or (1 if self.has_edits else sheet.factor)
        whole = sheet.imagery.grid.coarsened(self._step, self._step)
        self._extent = whole.box
        if area is not None:
            self._extent &= Box.around(*area.bounds).scaled(1 / self._step, 1 / self._step)
        if self._extent.empty:
            raise OverflightError("The chosen area lies outside the image.")
        self.grid, self.legend = whole.part(self._extent), sheet.classes.legend
        self.tags = sheet.prediction.header.tags if sheet.prediction else {}
        # The three planes of a box are asked for one after the other, by a few threads.
        self._planes = lru_cache(4)(self._make_planes)

    def read(self, box: Box) -> NDArray[np.uint8]:
        return self._planes(box)[0].copy()

    def written(self, box: Box) -> Box:
        covered = self._sheet.covered(self._in_image(box).scaled(self._step, self._step))
        return covered.scaled(1 / self._step, 1 / self._step).moved(-self._extent.left, -self._extent.top) & box

    def read_edited(self, box: Box) -> NDArray[np.bool_] | None:
        return self._planes(box)[1]

    def read_confidence(self, box: Box) -> NDArray[np.uint8] | None:
        classes, edited = self._planes(box)
        confidence = self._sheet.confidence(self._in_image(box), self._step)
        confidence[classes == NO_DATA if edited is None else edited | (classes == NO_DATA)] = NO_DATA
        return confidence if self.has_confidence else None

    def _in_image(self, box: Box) -> Box:
        return box.moved(self._extent.left, self._extent.top)

    def _make_planes(self, box: Box) -> tuple[NDArray[np.uint8], NDArray[np.bool_] | None]:
        sheet, step, box = self._sheet, self._step, self._in_image(box)
        classes, painted, edited = sheet.predicted(box, step), sheet.painted(box, step), None
        if painted is not None:
            edited = painted != NO_DATA
            if (edited & (classes == NO_DATA)).any():
                # A brush strays over the edge of the data, where there is no ground to label.
                edited &= (classes != NO_DATA) | sheet.imagery.read(box, step).valid
            classes = np.where(edited, painted, classes)
        if self._area is not None:
            inside = np.zeros(box.shape, np.uint8)
            burn(inside, sheet.pixel_grid(box, step), [(self._area, 1)])
            classes[inside == 0] = NO_DATA
            edited = None if edited is None else edited & (inside > 0)
        return classes, edited
