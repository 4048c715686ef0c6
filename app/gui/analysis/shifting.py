"""The tool that shifts the map onto the user's layers by matching points."""

from collections.abc import Callable

from PySide6.QtCore import QPointF, Qt, QTimer
from PySide6.QtGui import QPainter

from ....engine.analysis.shift import Shift
from ....engine.maps.shapes import Point
from ....engine.vectors.ground import Ground
from ..canvas.decorations import draw_cased
from ..canvas.viewport import Viewport
from ..tools.tool import Tool, screen_path
from ..workspace import Workspace
from .analyses import Analyses


class ShiftTool(Tool):
    hint = "Click a corner on the image, then the same corner on your layer. Backspace takes a pair back; Enter ends."
    cursor = Qt.CursorShape.CrossCursor
    pans = False

    def __init__(self, workspace: Workspace, analyses: Analyses, leave: Callable[[], object]) -> None:
        super().__init__(workspace)
        self._analyses, self._leave = analyses, leave
        self._first: Point | None = None

    @property
    def _pairs(self) -> list[tuple[float, float, float, float]]:
        return self._analyses.shift.pairs if self._analyses.shift else []

    def press(self, point: Point, viewport: Viewport) -> None:
        first, self._first = self._first, None if self._first else point
        if first:
            self._use([*self._pairs, (*viewport.grid.transform @ first, *viewport.grid.transform @ point)])

    def take_back(self) -> None:
        if self._first is None:
            self._use(self._pairs[:-1])
        self._first = None

    def finish(self) -> bool:
        self._leave()
        return True

    def escape(self) -> None:
        self._leave()

    def reset(self) -> None:
        self._first = None
        # Once the next tool is in place, the tab shows its layers again.
        QTimer.singleShot(0, self._analyses, self._analyses.changed.emit)

    def draw(self, painter: QPainter, viewport: Viewport, pointer: QPointF | None, settled: bool) -> None:
        to_pixels = ~viewport.grid.transform
        links = [(to_pixels @ pair[:2], to_pixels @ pair[2:]) for pair in self._pairs]
        if self._first:
            links.append((self._first, self._first if pointer is None else viewport.to_image(pointer)))
        for link in links:
            path = screen_path(link, viewport)
            path.addEllipse(path.currentPosition(), 5, 5)
            draw_cased(painter, path)

    def _use(self, pairs: list[tuple[float, float, float, float]]) -> None:
        if sheet := self.workspace.sheet:
            ground = Ground(sheet.imagery.grid)
            self.workspace.attempt(lambda: self._analyses.set_shift(Shift.of_pairs(pairs, ground) if pairs else None))
