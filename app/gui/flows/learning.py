"""Learn, Live and Apply."""

from collections.abc import Callable
from functools import lru_cache
from threading import Lock
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

from ....engine.errors import Cancelled
from ....engine.models.catalogue import open_model
from ....engine.storage.outputs import staged
from ..canvas.layers import LayerStack
from ..canvas.map_canvas import MapCanvas
from ..dialogs.messages import ask
from ..jobs import Job
from ..workspace import Workspace
from .versions import Versions

if TYPE_CHECKING:
    from ....training.learning.history import Version
    from ....training.learning.learner import Learner, Learnt
    from ....training.learning.preview import Preview


class Learning(QObject):
    """What is learnt shows as a preview over the map, and becomes a version and a map with ``apply``."""

    changed = Signal()

    def __init__(self, workspace: Workspace, versions: Versions, canvas: MapCanvas, stack: LayerStack) -> None:
        super().__init__(workspace)
        self._workspace, self._versions, self._canvas, self._stack = workspace, versions, canvas, stack
        self.live = self.applying = False
        self._learner_for = lru_cache(1)(_learner)
        self._one_at_a_time = Lock()
        self._shown: tuple[Learner, Learnt] | None = None
        self._job: Job | None = None
        self._again = self._adopting = False
        self._watch = QTimer(self, interval=150)
        self._watch.timeout.connect(self._follow_view)
        for signal in (workspace.painted, workspace.classes_changed):
            signal.connect(self._follow_edit)
        workspace.model_changed.connect(lambda: None if self._adopting else self.discard())
        workspace.mapped.connect(self._follow_map)
        workspace.closing.connect(self._forget)

    @property
    def previewing(self) -> bool:
        return self._shown is not None

    def despite_preview(self, product: str, verb: str, go_on: Callable[[], object]) -> None:
        """What is made from the map would differ from what is on screen, so the user is asked first."""
        if self.previewing:
            question = f"The view shows a preview from Learn, which is in no {product} until you Apply it."
            ask(self._canvas.window(), question, f"{verb} without it", go_on)
        else:
            go_on()

    def set_live(self, live: bool) -> None:
        self.live = live
        if live and self._anything_painted:
            self.learn()
        elif live:
            self._warm_up()
        self.changed.emit()

    def learn(self) -> None:
        sheet = self._workspace.sheet
        if self._job:
            self._again = True
        elif sheet and sheet.prediction:
            self._preview(self._lesson_work())
        elif sheet and not self.live:
            self.apply()

    def apply(self) -> None:
        history, learn = self._versions.history, self._lesson_work()
        if history is None or self.applying:
            return
        version = history.draft("Learn", self._versions.parent_model)

        def work(job: Job) -> "Version":
            with self._one_at_a_time, staged(history.path(version), overwrite=False) as draft:
                learner, learnt = learn(job)
                learner.write(learnt, draft, version.name)
            return version

        def ended(outcome: "Version | Exception") -> None:
            self.applying = False
            if isinstance(outcome, Exception):
                self._stopped(outcome)
                return
            # The preview stays until the new map replaces it, so that the old one does not flash up.
            self._drop_work()
            self._adopting = True
            adopted = self._versions.add(outcome)
            self._adopting = False
            if not adopted:
                self.discard()
            self.changed.emit()

        self.applying = True
        self._workspace.jobs.start("Saving what was learnt", work, ended, ended)
        self.changed.emit()

    def discard(self) -> None:
        self._drop_work()
        self._stack.set_preview(None)
        self.changed.emit()

    @property
    def _anything_painted(self) -> bool:
        return self._workspace.is_open and bool(self._workspace.project.journal.corrections.paintings)

    def _lesson_work(self) -> "Callable[[Job], tuple[Learner, Learnt]]":
        project, parent = self._workspace.project, self._versions.parent_model
        corrections = project.journal.corrections

        def work(job: Job) -> "tuple[Learner, Learnt]":
            from ....training.learning.lesson import of_project

            learner = self._learner_for(parent)
            return learner, learner.learn(of_project(project, corrections, learner.parent.card.legend), job.progress)

        return work

    def _preview(self, learn: "Callable[[Job], tuple[Learner, Learnt]]") -> None:
        project, entry, viewport = self._workspace.project, self._workspace.entry, self._canvas.viewport
        if viewport is None:
            return

        def work(job: Job) -> "tuple[tuple[Learner, Learnt], Preview]":
            from ....training.learning.preview import Preview

            with self._one_at_a_time:
                result = learn(job)
                return result, Preview.of(*result, project, entry, viewport.box, job.progress)

        self._job, self._again = self._workspace.jobs.start("Learning", work, self._show, self._stopped), False

    def _show(self, result: "tuple[tuple[Learner, Learnt], Preview]") -> None:
        workspace, before = self._workspace, self._stack.preview
        self._job, (self._shown, preview) = None, result
        if workspace.sheet and workspace.sheet.image_id == preview.image_id and not preview.fits(workspace.sheet):
            workspace.notice.emit("This map was made with another model's classes; Apply shows what was learnt.")
        elif not preview.whole and (before is None or before.whole):
            workspace.notice.emit("The preview covers only the middle of so large a view; zoom in, or Apply.")
        self._stack.set_preview(preview)
        self._watch.start()
        self.changed.emit()
        if self._again:
            self._follow_edit() if self.live else self.learn()

    def _warm_up(self) -> None:
        """So that the first stroke need not wait for the network."""
        project, entry, viewport = self._workspace.project, self._workspace.entry, self._canvas.viewport
        parent = self._versions.parent_model

        def work(job: Job) -> None:
            from ....training.learning.preview import warm_up

            with self._one_at_a_time:
                if viewport:
                    warm_up(self._learner_for(parent), project, entry, viewport.box, job.progress)

        self._workspace.jobs.start("Getting ready to learn", work, None, self._stopped)

    def _stopped(self, error: Exception) -> None:
        self.live = False
        self.discard()
        if not isinstance(error, Cancelled):
            self._workspace.tell(error)

    def _follow_edit(self) -> None:
        if self.live:
            self.learn() if self._anything_painted else self.discard()

    def _follow_map(self, box: object) -> None:
        if box is None and not self.previewing:
            self._stack.set_preview(None)

    def _follow_view(self) -> None:
        shown, preview, viewport, sheet = self._shown, self._stack.preview, self._canvas.viewport, self._workspace.sheet
        if self._job or not (shown and preview and viewport and sheet and sheet.prediction):
            return
        if sheet.image_id != preview.image_id or not preview.covers(viewport.box):
            self._preview(lambda _: shown)

    def _drop_work(self) -> None:
        if self._job:
            self._job.abandon()
        self._job = self._shown = None
        self._watch.stop()

    def _forget(self) -> None:
        self.live = self.applying = False
        self._learner_for.cache_clear()
        self.discard()


def _learner(parent: str) -> "Learner":
    # Imported on first use, because SciPy's optimiser would slow the window's start.
    from ....training.learning.learner import Learner

    return Learner(open_model(parent))
