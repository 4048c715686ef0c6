"""What a refitted last layer makes of the view, before it is applied to the whole image."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from ...engine.box import Box
from ...engine.maps.corrections import Corrections, Painting
from ...engine.maps.legend import NO_DATA, Legend
from ...engine.maps.manifest import ImageEntry
from ...engine.maps.project import Project
from ...engine.maps.sheet import Sheet
from ...engine.models.features import STRIDE
from ...engine.parallel import map_ahead, thread_pool
from ...engine.progress import Progress
from ...engine.segmentation.plan import Index
from ...engine.segmentation.stitching import Scores, classes_on, confidence_on
from .learner import Learner, Learnt
from .lesson import LabelledImage, Lesson, painted_image
from .patches import MOST_CACHED_BYTES, Layout, Patch
from .survey import Place


def warm_up(learner: Learner, project: Project, entry: ImageEntry, view: Box, progress: Progress) -> None:
    """Runs the network wherever a first stroke in this view will need it."""
    classes = Corrections().classes_over(learner.parent.card.legend)
    lesson = Lesson("", [_unpainted(project, entry)], classes, np.zeros((256, 1), "f4"), project.manifest.resolution_cm)
    learner.surveyor.sample(lesson, progress)
    _patches_under(learner, project, entry, view, progress)


def _unpainted(project: Project, entry: ImageEntry) -> LabelledImage:
    return painted_image(project, entry, Painting(), Corrections().classes_over(Legend(())))


def _patches_under(
    learner: Learner, project: Project, entry: ImageEntry, view: Box, progress: Progress
) -> tuple[Layout, dict[Index, Patch]]:
    """As many as stay in memory, from the middle of the view outwards."""
    image = _unpainted(project, entry)
    layout = learner.surveyor.layout(image, project.manifest.resolution_cm)
    patch_bytes = layout.plan.rows.size * layout.plan.columns.size // STRIDE**2 * learner.head.weight[0].nbytes
    places = [Place(image, layout, at) for at in layout.under(view)[: max(1, MOST_CACHED_BYTES // patch_bytes - 2)]]
    patches = {}
    with thread_pool(learner.threads) as pool:
        for place, patch in zip(places, map_ahead(pool, learner.patch_at, places, learner.threads), strict=True):
            patches[place.index] = patch
            progress(len(patches) / len(places))
    return layout, patches


@dataclass(frozen=True, eq=False)
class Preview:
    """``scores`` has the logits of the patches under a view, and ``ids`` are their classes'."""

    image_id: str
    layout: Layout
    scores: dict[Index, Scores]
    ids: list[str]
    whole: bool
    """False if the view was too large, and only its middle is covered."""

    @classmethod
    def of(
        cls, learner: Learner, learnt: Learnt, project: Project, entry: ImageEntry, view: Box, progress: Progress
    ) -> "Preview":
        layout, patches = _patches_under(learner, project, entry, view, progress)
        scores = {
            index: Scores(patch.tile.scaled(1 / STRIDE, 1 / STRIDE), STRIDE, learnt.head(patch.values))
            for index, patch in patches.items()
        }
        ids = [learnt.lesson.classes.ids[position] for position in learnt.survey.positions]
        return cls(entry.id, layout, scores, ids, len(scores) == len(layout.under(view)))

    def covers(self, view: Box) -> bool:
        """Whether a preview made for this view would show no more."""
        return self.scores.keys() >= set(self.layout.under(view)[: None if self.whole else len(self.scores)])

    def fits(self, sheet: Sheet) -> bool:
        """Whether the sheet has a map to show it on, with all of its classes."""
        known = sheet.classes.positions.keys() >= set(self.ids)
        return sheet.image_id == self.image_id and sheet.prediction is not None and known

    def over(self, sheet: Sheet) -> Sheet:
        return _Previewed(**vars(sheet), preview=self) if self.fits(sheet) else sheet

    def draw(self, target: NDArray[np.uint8], box: Box, step: float, table: NDArray[np.uint8] | None) -> None:
        """Classes through ``table``, or without one the confidence, wherever ``target`` has data."""
        scale = (self.layout.steps[0] / step, self.layout.steps[1] / step)
        for index, scores in self.scores.items():
            part = self.layout.owned[index].scaled(*scale) & box
            if not part.empty:
                cells = part.scaled(1 / scale[0] / STRIDE, 1 / scale[1] / STRIDE).grown(1) & scores.cells
                if not cells.empty:
                    near = Scores(cells, STRIDE, np.ascontiguousarray(scores.logits[:, *cells.within(scores.cells)]))
                    values = (
                        confidence_on(part, scale, near)
                        if table is None
                        else cv2.LUT(classes_on(part, scale, near), table)
                    )
                    shown = target[part.within(box)]
                    np.copyto(shown, values, where=shown != NO_DATA)


@dataclass(frozen=True)
class _Previewed(Sheet):
    preview: Preview = field(kw_only=True)

    def predicted(self, box: Box, step: float) -> NDArray[np.uint8]:
        classes = super().predicted(box, step)
        table = np.array([self.classes.positions[key] for key in self.preview.ids], np.uint8)
        self.preview.draw(classes, box, step, np.resize(table, 256))
        return classes

    def confidence(self, box: Box, step: float) -> NDArray[np.uint8]:
        confidence = super().confidence(box, step)
        self.preview.draw(confidence, box, step, None)
        return confidence
