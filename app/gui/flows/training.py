"""Fine-tune and New model, in a process of their own."""

from contextlib import closing
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from ....engine.errors import Cancelled
from ....engine.models.features import learnable
from ....engine.storage.outputs import staged
from ....training.learning.history import Version
from ....training.learning.job import ProjectTraining
from ....training.learning.news import News
from ..child_process import Child, Flag
from ..dialogs.training import TrainingDialog
from ..jobs import Job
from ..workspace import Workspace
from .segmenting import Segmenting
from .versions import Versions


class Training(QObject):
    """``news`` is what the running job has reported."""

    changed = Signal()

    def __init__(self, window: QWidget, workspace: Workspace, versions: Versions, segmenting: Segmenting) -> None:
        super().__init__(window)
        self._window, self._workspace, self._versions, self._segmenting = window, workspace, versions, segmenting
        self.news: list[News] = []
        self._stop: Flag | None = None
        workspace.closing.connect(self._end)

    @property
    def running(self) -> bool:
        return self._stop is not None

    @property
    def stopping(self) -> bool:
        return bool(self._stop and self._stop())

    def offer(self, *, new: bool) -> None:
        if new or self._workspace.attempt(lambda: learnable(self._workspace.model)):
            TrainingDialog(self._window, partial(self.start, new=new), new=new).open()

    def start(self, minutes: float, *, new: bool) -> None:
        workspace, history = self._workspace, self._versions.history
        if history is None or self.running:
            return
        workspace.save()
        parent, stop = None if new else self._versions.parent_model, Flag()
        version = history.draft("New model" if new else "Fine-tune", parent)
        after_learn = parent != workspace.project.manifest.model
        training = ProjectTraining(
            workspace.project.folder, parent, minutes, self._segmenting.device, stop, against_learn=after_learn
        )

        def work(job: Job) -> Version:
            def hear(news: News) -> None:
                job.progress(news.share)
                job.post(partial(self._hear, news))

            with staged(history.path(version), overwrite=False) as draft, closing(Child(training.write)) as child:
                child.call((draft, version.name), lambda: job.progress(job.share), hear)
            return version

        self.news, self._stop = [], stop
        workspace.jobs.start("Training a new model" if new else "Fine-tuning", work, self._end, self._end).writes = True
        self.changed.emit()

    def stop(self) -> None:
        """What it has learnt so far becomes a version."""
        if self._stop:
            self._stop.set()
            self.changed.emit()

    def _hear(self, news: News) -> None:
        self.news.append(news)
        self.changed.emit()

    def _end(self, outcome: Version | Exception | None = None) -> None:
        self._stop = None
        self.changed.emit()
        if isinstance(outcome, Version):
            self._versions.add(outcome)
        elif outcome and not isinstance(outcome, Cancelled):
            self._workspace.problem.emit(outcome)
