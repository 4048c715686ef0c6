"""Figures that follow the brush: counts are kept block by block, and only the blocks that changed are counted again."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..box import Box
from ..maps.corrections import Classes
from ..maps.legend import NO_DATA, Legend
from ..maps.sheet import CorrectedMap, Sheet
from ..maps.truth import Truth
from ..progress import Progress, unreported
from ..vectors.area import Area
from .comparison import REST, Comparison, Matches, pair_counts

_BLOCK = 1024


@dataclass(frozen=True)
class Tally:
    """``areas`` has the corrected map's m² for each class, or its pixels without a CRS."""

    areas: NDArray[np.float64]
    raw: Comparison | None
    corrected: Comparison | None
    classes: Classes

    @property
    def legend(self) -> Legend:
        return self.classes.legend

    def matches(self, chosen: Matches) -> dict[str, list[str]]:
        """The user's matches, and those by name, both followed through the renaming and merging of classes."""
        comparison, matches = self.corrected or self.raw, {}
        for name in comparison.truth_legend.names if comparison else ():
            wanted = list(chosen.get(name, [name]))
            positions = [self.classes.find(each) for each in wanted]
            if None not in positions or wanted == [REST]:
                matches[name] = [REST if position is None else self.legend[position].name for position in positions]
        return matches


class Scoreboard:
    """Counts on the grid of the model's map. Make a new one when that, the classes or the truth change."""

    def __init__(self, truth: Truth | None, area: Area | None) -> None:
        self._truth, self._area = truth, area
        self._counts: dict[Box, NDArray[np.int64]] = {}

    def tally(self, sheet: Sheet, changed: list[Box], progress: Progress = unreported) -> Tally:
        """``changed`` is in the image's pixels."""
        step, legend, truth = sheet.factor, sheet.classes.legend, self._truth
        for box in changed:
            dirty = box.scaled(1 / step, 1 / step)
            self._counts = {block: counts for block, counts in self._counts.items() if (block & dirty).empty}
        source = CorrectedMap(sheet, step=step)
        grid = source.grid
        boxes = list(grid.box.split(_BLOCK))
        for done, box in enumerate(boxes, 1):
            if box not in self._counts:
                self._counts[box] = self._count(sheet, source, box)
                progress(done / len(boxes))
        counts = np.array([self._counts[box] for box in boxes])
        centres = np.array([(box.left + box.right, box.top + box.bottom) for box in boxes]).T / 2
        areas = (grid.pixel_area_m2(*centres) if grid.crs else np.full(len(boxes), float(step**2))) @ counts[:, 1].sum(
            1
        )
        if truth is None:
            return Tally(areas, None, None, sheet.classes)
        raw, corrected = (
            Comparison.of(truth, legend, bounded=self._area is not None, edited=edited) for edited in (False, True)
        )
        for comparison, total in zip((raw, corrected), counts.sum(0), strict=True):
            comparison.counts[: len(total) - 1, : len(legend)] = total[:-1]
        return Tally(areas, raw if sheet.prediction else None, corrected if source.has_edits else None, sheet.classes)

    def read_truth(self, sheet: Sheet, box: Box, step: float) -> NDArray[np.uint8]:
        """255 outside the area of interest too."""
        grid = sheet.imagery.grid.coarsened(step, step).part(box)
        if self._truth is None or (self._area and not self._area.touches(grid)):
            return np.full(box.shape, NO_DATA, np.uint8)
        labels = self._truth.read(grid)
        return np.where(self._area.mask(grid), labels, np.uint8(NO_DATA)) if self._area else labels

    def _count(self, sheet: Sheet, source: CorrectedMap, box: Box) -> NDArray[np.int64]:
        """``[raw or corrected, truth class, map class]``. The last truth row is the ground without truth."""
        rows, columns = len(self._truth.legend) + 1 if self._truth else 0, len(sheet.classes.legend)
        corrected = source.read(box)
        if corrected.min() == NO_DATA:
            return np.zeros((2, rows + 1, columns), np.int64)
        truth = self.read_truth(sheet, box, sheet.factor)
        after = pair_counts(truth, corrected)
        before = after if source.read_edited(box) is None else pair_counts(truth, sheet.predicted(box, sheet.factor))
        return np.array([before, after])[:, [*range(rows), NO_DATA], :columns]
