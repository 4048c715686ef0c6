"""What a date looked like: a project's imagery, or else a class map in its colours."""

from contextlib import ExitStack
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from rasterio import Affine

from ..analysis.settings import MapChoice
from ..analysis.store import Store
from ..imagery.grid import Grid
from ..imagery.overview import Pictures
from ..maps.class_map import ClassMap
from ..maps.opening import open_sheet
from ..maps.project import project_folder
from ..progress import Progress
from ..vectors.ground import Ground


class Backdrop:
    """The imagery lies where its project's shift puts it, or where ``offset`` does."""

    def __init__(self, choice: MapChoice, progress: Progress, offset: tuple[float, float] | None = None) -> None:
        self._source: Pictures | ClassMap
        with ExitStack() as stack:
            if folder := project_folder(choice.path):
                sheet = stack.enter_context(open_sheet(folder, choice.image))
                imagery, shift = sheet.imagery, Store(folder, sheet.image_id).shift
                offset = offset or (shift.offset(Ground(imagery.grid)) if shift else (0, 0))
                imagery.grid = replace(imagery.grid, transform=Affine.translation(*offset) @ imagery.grid.transform)
                self._source, self.name = Pictures(imagery), imagery.path.name
                if self._source.needs_building:
                    self._source.build(progress, lambda _: None)
            else:
                self._source, self.name = stack.enter_context(ClassMap(choice.path)), choice.path.name
            self.close = stack.pop_all().close

    def on(self, grid: Grid) -> NDArray[np.uint8]:
        """RGBA on any grid."""
        source = self._source
        return (
            source.picture_on(grid) if isinstance(source, Pictures) else source.legend.palette()[source.read_on(grid)]
        )
