"""What the analyses show on the map: a result's layers, and the earlier date under the swipe."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from rasterio import Affine

from ....engine.analysis.result import Result
from ....engine.analysis.settings import MapChoice
from ....engine.box import Box
from ....engine.imagery.grid import Grid
from ....engine.report.backdrop import Backdrop
from ....engine.report.drawing import Drawing, map_layers
from ..canvas.layers import LINE_LEVEL, Layer
from ..jobs import Job

if TYPE_CHECKING:
    from ..window import MainWindow

_OWNER = "analysis"
_LEFT = "Left of the line:"


def _render(picture: Drawing | Backdrop, grid: Grid, box: Box, step: float) -> NDArray[np.uint8]:
    return picture.on(grid.coarsened(step, step).part(box))


class Overlays:
    def __init__(self, window: "MainWindow") -> None:
        self._window, self._workspace = window, window.workspace
        self._layers: list[Layer] = []
        self._look: object = None
        self._values: list[NDArray[np.generic]] = []
        self._earlier: tuple[Backdrop, Layer] | None = None
        self._opening: Job | None = None
        self._hidden: set[str] = set()
        self._covered: Collection[str] = ()
        self._has_hidden = False
        self._workspace.image_changed.connect(self._start_afresh)
        self._workspace.closing.connect(self._leave_project)

    @property
    def swiping(self) -> bool:
        return self._earlier is not None or self._opening is not None

    def show(self, result: Result | None, *, stale: bool = False, hollow: bool = False) -> None:
        sheet, listings = self._workspace.sheet, map_layers(result) if result else []
        # A verdict gives the coloured column a new array. Holding on to those keeps their ids from being used again.
        values = [each.columns[each.style.column] for each in listings if each.style]
        look = (list(map(id, values)), stale, hollow)
        if look == self._look:
            return
        self._look, self._values, self._layers = look, values, []
        if sheet and result:
            grid = self._shifted(sheet.imagery.grid, result.thumbnail.shift)
            for each in listings:
                # The list of layers reads a title again only when the key changes.
                key, title = f"{_OWNER}:{result.kind}:{each.name}{':stale' * stale}", each.title.partition(",")[0]
                render = partial(_render, Drawing(each, hollow=hollow), grid)
                self._layers.append(Layer(key, title + " (stale)" * stale, render, LINE_LEVEL, smooth=True))
        self._publish()

    def cover(self, keys: Collection[str]) -> None:
        """Hides these layers, and brings back those that it hid before. The user can still tick them."""
        workspace = self._workspace
        if set(keys) == set(self._covered) or not workspace.is_open:
            return
        self._covered, self._has_hidden = keys, True
        for key in self._hidden - set(keys):
            workspace.show_layer(key)
        self._hidden = {key for key in keys if key in self._hidden or workspace.layer(key).visible}
        for key in self._hidden:
            workspace.show_layer(key, False)

    def swipe(self, earlier: MapChoice | None, shift: tuple[float, float] = (0, 0)) -> None:
        """The earlier date lies left of the window's swipe line. None ends it."""
        window, sheet, was_on = self._window, self._workspace.sheet, self.swiping
        if self._opening:
            self._opening.abandon()
        before, self._earlier, self._opening = self._earlier, None, None
        if before:
            self._publish()
            before[0].close()
            if window.notice.label.text().startswith(_LEFT):
                window.notice.hide()
        if (was_on or earlier) and window.commands.swipe.isChecked() != bool(earlier):
            window.commands.swipe.setChecked(bool(earlier))
            window.canvas.set_swipe(bool(earlier))
        if earlier is None or sheet is None:
            return

        def opened(backdrop: Backdrop) -> None:
            render = partial(_render, backdrop, self._shifted(sheet.imagery.grid, shift))
            self._earlier = backdrop, Layer(f"{_OWNER}:earlier:{backdrop.name}", backdrop.name, render, smooth=True)
            self._opening = None
            self._publish()
            self._workspace.notice.emit(f"{_LEFT} {backdrop.name}. Right of it: {sheet.imagery.path.name}.")

        choice = replace(earlier, path=self._workspace.project.folder / earlier.path)
        self._opening = self._workspace.jobs.start(
            "Opening the earlier date", lambda job: Backdrop(choice, job.progress), opened
        )

    def _publish(self) -> None:
        self._window.stack.set_extras(_OWNER, [*([self._earlier[1]] if self._earlier else []), *self._layers])

    def _shifted(self, grid: Grid, shift: tuple[float, float]) -> Grid:
        """The image stays where it is, so what was measured on the shifted map is drawn back onto it."""
        return replace(grid, transform=Affine.translation(*shift) @ grid.transform)

    def _start_afresh(self) -> None:
        self._layers, self._look = [], None
        self.swipe(None)
        self.cover(())

    def _leave_project(self) -> None:
        """The project was saved just before its layers came back."""
        if self._has_hidden:
            self._has_hidden = False
            self._workspace.save()
