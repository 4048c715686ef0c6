"""Stepping through zones, buildings or sample points, with a key for each answer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import sqrt
from typing import TYPE_CHECKING

import numpy as np
import shapely
from PySide6.QtCore import QEvent, QObject, QPointF, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter, QPainterPath
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QLineEdit, QPushButton, QSizePolicy, QVBoxLayout, QWidget

from ....engine.maps.shapes import Point
from ....engine.vectors.ground import Ground, Shapes, moved
from ....engine.vectors.layer import single_parts
from ..canvas.decorations import draw_cased
from ..canvas.viewport import Viewport
from ..theme import swatch
from ..tools.tool import Tool, screen_path
from ..widgets import configured, plain_label, plain_tip
from ..workspace import Workspace

if TYPE_CHECKING:
    from ..window import MainWindow

KEYS = "1234567890ABCDEFGHIJKLMNPRSTVWXYZ"
"""For the choices, in their order. Q peeks, and O and U are kept for "other" and "unsure"."""
_POINT_VIEW_M, _LEAST_VIEW_M = 45, 70


@dataclass(frozen=True)
class Choice:
    key: str
    title: str
    value: str
    colour: str | None = None


@dataclass(frozen=True)
class Queue:
    """``shapes`` less ``shift`` lie on the image. ``answer`` says whether it was saved. Enter gives the ``default``."""

    shapes: Shapes
    shift: tuple[float, float]
    choices: Callable[[], list[Choice]]
    describe: Callable[[int], str]
    answer: Callable[[int, str], bool]
    hint: str
    default: Callable[[int], str] | None = None
    blind: bool = False
    free_text: str = ""


class _Marker(Tool):
    """Shows the chosen shape. While answers are given, a click chooses another."""

    def __init__(self, workspace: Workspace, review: "Review") -> None:
        super().__init__(workspace)
        self._review = review
        self.shape: shapely.Geometry | None = None

    def press(self, point: Point, viewport: Viewport) -> None:
        self._review.pick(point)

    def reset(self) -> None:
        self._review.end()

    def draw(self, painter: QPainter, viewport: Viewport, pointer: QPointF | None, settled: bool) -> None:
        for part in single_parts(np.array([self.shape], object))[0]:
            if isinstance(part, shapely.Point):
                middle, sight = viewport.to_screen.map(QPointF(part.x, part.y)), QPainterPath()
                sight.addEllipse(middle, 22, 22)
                for heading in (QPointF(1, 0), QPointF(-1, 0), QPointF(0, 1), QPointF(0, -1)):
                    sight.moveTo(middle + heading * 5)
                    sight.lineTo(middle + heading * 34)
                draw_cased(painter, sight)
            for line in [*shapely.get_rings(part), *[part] * isinstance(part, shapely.LineString)]:
                draw_cased(painter, screen_path(list(line.simplify(0.5 / viewport.scale).coords), viewport))


class Review(QWidget):
    """Without a queue, it only takes the view to a shape."""

    stepped = Signal(int)
    toggled = Signal()

    def __init__(self, window: "MainWindow") -> None:
        super().__init__()
        self._window, self._workspace = window, window.workspace
        self.queue: Queue | None = None
        self.row = 0
        self._marker, self._choices = _Marker(window.workspace, self), list[Choice]()
        self.heading, self._grid, self.text = plain_label(wrap=True), configured(QGridLayout(), spacing=3), QLineEdit()
        self.back, self.next, self.done = (_button(title) for title in ("Back", "Skip", "Done"))
        steps, layout = QHBoxLayout(), QVBoxLayout(self)
        for button in (self.back, self.next, self.done):
            steps.addWidget(button)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.heading)
        layout.addLayout(self._grid)
        layout.addWidget(self.text)
        layout.addLayout(steps)
        self.back.clicked.connect(lambda: self.go(self.row - 1))
        self.next.clicked.connect(self._enter)
        self.done.clicked.connect(self.leave)
        self.text.returnPressed.connect(lambda: self._answer(typed) if (typed := self.text.text().strip()) else None)
        window.canvas.installEventFilter(self)
        self.hide()

    def start(self, queue: Queue, row: int) -> None:
        self.leave()
        self._marker.hint, self._marker.pans = queue.hint, queue.blind
        self._marker.cursor = Tool.cursor if queue.blind else Qt.CursorShape.PointingHandCursor
        self._take_tool()
        self.queue = queue
        self.text.setPlaceholderText(queue.free_text)
        self.text.setVisible(bool(queue.free_text))
        self.next.setText("Confirm" if queue.default else "Skip")
        self.show()
        self.toggled.emit()
        self.go(row)

    def end(self) -> None:
        """Another tool has taken over, or is about to."""
        self._marker.shape = None
        if self.queue:
            self.queue = None
            self.hide()
            self.toggled.emit()

    def leave(self) -> None:
        if self._window.canvas.tool is self._marker:
            self._window.use_tool(Tool(self._workspace))

    def go(self, row: int, *, look: bool = True) -> None:
        queue = self.queue
        if queue is None or not 0 <= row < len(queue.shapes):
            return
        self.row = row
        self.heading.setText(queue.describe(row))
        self.back.setEnabled(row > 0)
        self._offer(queue.choices())
        self._mark(queue.shapes[row], queue.shift, look)
        self.stepped.emit(row)

    def look_at(self, shape: shapely.Geometry, shift: tuple[float, float]) -> None:
        self._marker.hint, self._marker.pans, self._marker.cursor = Tool.hint, True, Tool.cursor
        self._take_tool()
        self._mark(shape, shift, True)

    def pick(self, point: Point) -> None:
        if self.queue and (sheet := self._workspace.sheet):
            x, y = np.add(sheet.imagery.grid.transform @ point, self.queue.shift)
            under = np.flatnonzero(shapely.intersects(self.queue.shapes, shapely.Point(x, y)))
            if len(under):
                self.go(int(under[shapely.area(self.queue.shapes[under]).argmin()]), look=False)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Takes its keys before the window's shortcuts do."""
        if self.queue is None or event.type() not in (QEvent.Type.ShortcutOverride, QEvent.Type.KeyPress):
            return False
        assert isinstance(event, QKeyEvent)
        actions: dict[int, Callable[[], object]] = {
            ord(each.key): partial(self._answer, each.value) for each in self._choices if each.key
        }
        actions |= dict.fromkeys((Qt.Key.Key_Return, Qt.Key.Key_Enter), self._enter)
        actions |= {Qt.Key.Key_Backspace: self.back.click, Qt.Key.Key_Escape: self.leave}
        if event.key() not in actions or event.modifiers() & (
            Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier
        ):
            return False
        event.accept()
        if event.type() == QEvent.Type.KeyPress and not event.isAutoRepeat():
            actions[event.key()]()
        return True

    def _take_tool(self) -> None:
        self._window.commands.tools[Tool.title].setChecked(True)
        self._window.use_tool(self._marker)

    def _enter(self) -> None:
        if self.queue and self.queue.default:
            self._answer(self.queue.default(self.row))
        else:
            self.go(self.row + 1)

    def _answer(self, value: str) -> None:
        queue = self.queue
        if queue and queue.answer(self.row, value):
            self.text.clear()
            self._window.canvas.setFocus()
            if queue.free_text:
                # Overrides are for the odd zone, so the view stays.
                self.go(self.row, look=False)
            elif self.row + 1 < len(queue.shapes):
                self.go(self.row + 1)
            else:
                self.leave()

    def _offer(self, choices: list[Choice]) -> None:
        if choices == self._choices:
            return
        self._choices = choices
        while item := self._grid.takeAt(0):
            if widget := item.widget():
                widget.deleteLater()
        for at, each in enumerate(choices):
            button = _button(f"{each.key} {each.title}".replace("&", "&&"))
            button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            button.setStyleSheet("QPushButton { text-align: left; padding: 4px 1px 4px 4px; }")
            button.setToolTip(plain_tip(each.title))
            if each.colour:
                configured(button, icon=swatch(each.colour), iconSize=QSize(10, 10))
            button.clicked.connect(lambda _=False, value=each.value: self._answer(value))
            self._grid.addWidget(button, at // 2, at % 2)

    def _mark(self, shape: shapely.Geometry, shift: tuple[float, float], look: bool) -> None:
        canvas, viewport = self._window.canvas, self._window.canvas.viewport
        if viewport is None:
            return
        grid = viewport.grid
        (placed,) = Ground(grid).to_pixels(moved(np.array([shape], object), (-shift[0], -shift[1])))
        self._marker.shape = placed
        canvas.update()
        if look:
            left, top, right, bottom = placed.bounds
            pixel_m = sqrt(np.prod(grid.pixel_size_m or (0.3, 0.3)))
            least = (_LEAST_VIEW_M if placed.length else _POINT_VIEW_M) / pixel_m
            span = max(1.5 * (right - left), 1.5 * (bottom - top), least, 60)
            scale = min(canvas.width(), canvas.height()) / span
            canvas.look_at(Viewport(grid, viewport.size, (left + right) / 2, (top + bottom) / 2, scale))


def _button(title: str) -> QPushButton:
    """The keys stay with the map."""
    return configured(QPushButton(title), focusPolicy=Qt.FocusPolicy.NoFocus)
