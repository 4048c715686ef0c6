"""Keeps Smart select's network, in a process of its own, looking at the view."""

from collections.abc import Callable

import shapely
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from ....engine.box import Box
from ....engine.downloads import SAM, download_question, download_weights, downloaded_weights
from ....engine.errors import Cancelled, OverflightError
from ....engine.maps.selection import Prompt, Selector, view_picture
from ..canvas.layers import LayerStack
from ..child_process import Child
from ..dialogs.messages import ask
from ..jobs import Job
from ..workspace import Workspace


class Selecting(QObject):
    """``shape`` answers ``prompt``, or an earlier one while the answer is on its way."""

    changed = Signal()

    def __init__(self, window: QWidget, workspace: Workspace, stack: LayerStack) -> None:
        super().__init__(window)
        self._window, self._workspace, self._stack = window, workspace, stack
        self.prompt = self._answered = Prompt()
        self.shape: shapely.Geometry = shapely.Polygon()
        self.looking = self._busy = self._usable = False
        self._child: Child | None = None
        self._wanted: Box | None = None
        self._seen: Box | None = None
        self._then: Callable[[shapely.Geometry], None] | None = None
        self._rest = QTimer(self, singleShot=True, interval=400)
        self._rest.timeout.connect(self._go_on)
        workspace.image_changed.connect(self._forget_view)
        workspace.closing.connect(self._stop)

    @property
    def idle(self) -> bool:
        return not (self._busy or self._rest.isActive())

    def start(self) -> None:
        def download() -> None:
            jobs = self._workspace.jobs
            jobs.start("Downloading Smart select", lambda job: download_weights(SAM, job.progress), ready, failed)

        def ready(_: object = None) -> None:
            self._usable = True
            self._go_on()

        def failed(error: Exception) -> None:
            if not isinstance(error, Cancelled):
                self._workspace.problem.emit(OverflightError(f"{error} Every other tool works without it."))

        if downloaded_weights(SAM):
            ready()
        else:
            ask(self._window, download_question("Smart select", SAM), "Download", download)

    def follow(self, view: Box) -> None:
        """A new view is looked at once it has come to rest. A selection in progress keeps its own while it can."""
        sheet = self._workspace.sheet
        if sheet and not (box := view & sheet.imagery.grid.box).empty and box != self._wanted:
            self._wanted = box
            self._rest.start()

    def ask(self, prompt: Prompt) -> None:
        if prompt and not self._usable:
            self.start()
        if self._usable or not prompt:
            self.prompt, self._then = prompt, None
        if not prompt:
            self.shape, self._answered = shapely.Polygon(), prompt
        else:
            self._go_on()

    def when_answered(self, then: Callable[[shapely.Geometry], None]) -> None:
        self._then = then
        self._go_on()

    def _go_on(self) -> None:
        pictures, prompt, view = self._stack.pictures, self.prompt, self._wanted
        if self._busy or not (self._usable and pictures and view):
            return
        if self._answered and self._seen and all(_inside(point, self._seen) for point, _ in prompt.clicks[-1:]):
            view = self._seen if prompt.box == self._answered.box else view
        if view != self._seen:
            self.looking = True
            self._send(lambda: view_picture(pictures, view), lambda _: setattr(self, "_seen", view))
        elif prompt != self._answered:
            self._send(lambda: prompt, lambda shape: self._show(prompt, shape))
        elif then := self._then:
            self._then = None
            then(self.shape)
        self.changed.emit()

    def _send(self, request: Callable[[], object], on_answer: Callable[[shapely.Geometry], None]) -> None:
        child = self._child = self._child or Child(Selector())
        pictures, self._busy = self._stack.pictures, True

        def work(job: Job) -> shapely.Geometry:
            return child.call((request(),), lambda: job.progress(0), lambda _: None)

        def done(shape: shapely.Geometry) -> None:
            self._busy = self.looking = False
            if pictures is self._stack.pictures:
                on_answer(shape)
            self._go_on()

        def failed(error: Exception) -> None:
            self._stop()
            self._usable = False
            self._workspace.problem.emit(error)

        self._workspace.jobs.start(None, work, done, failed)

    def _show(self, prompt: Prompt, shape: shapely.Geometry) -> None:
        if self.prompt:
            self.shape, self._answered = shape, prompt

    def _forget_view(self) -> None:
        self._wanted = self._seen = None
        self.ask(Prompt())

    def _stop(self) -> None:
        if self._child:
            self._child.close()
        self._child, self._busy, self.looking = None, False, False
        self._rest.stop()
        self._forget_view()


def _inside(point: tuple[float, float], box: Box) -> bool:
    return box.left <= point[0] < box.right and box.top <= point[1] < box.bottom
