"""The Segment button."""

from dataclasses import dataclass
from functools import lru_cache, partial
from threading import Lock
from typing import Literal

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from ....engine.box import Box
from ....engine.downloads import download_question, download_weights
from ....engine.errors import Cancelled, OverflightError
from ....engine.maps.manifest import ImageEntry
from ....engine.maps.prediction import Prediction
from ....engine.models.model import Model
from ....engine.runtimes.choice import Device, open_runtime
from ....engine.runtimes.runtime import Runtime
from ....engine.segmentation.project_batch import segment_each
from ....engine.segmentation.project_run import ProjectRun
from ....engine.units import counted, duration_text
from ..canvas.map_canvas import MapCanvas
from ..dialogs.messages import ask
from ..jobs import Job
from ..workspace import Workspace

Scope = Literal["image", "view", "area", "project"]

_LONG_S = 60


@dataclass(frozen=True)
class _Ready:
    entry: ImageEntry
    run: ProjectRun
    runtime: Runtime
    prediction: Prediction
    seconds: float


class Segmenting(QObject):
    runtime_chosen = Signal(str)
    clip_wanted = Signal()
    """Segment was asked for on a video, whose frames are the player's to segment."""

    def __init__(self, window: QWidget, workspace: Workspace, canvas: MapCanvas) -> None:
        super().__init__(window)
        self._window, self._workspace, self._canvas = window, workspace, canvas
        self.device: Device = "auto"
        self._open_runtime, self._lock = lru_cache(1)(open_runtime), Lock()
        self._queue: list[ImageEntry] = []
        self._failures: list[str] = []
        self._model = workspace.model
        # Saving takes as long as the project has images, so it must not follow each of them.
        self._saving = QTimer(self, singleShot=True, interval=1500)
        self._saving.timeout.connect(workspace.save)

    def runtime(self, model: Model) -> Runtime:
        """Slow the first time for each model, so call it from a job."""
        with self._lock:
            return self._open_runtime(model, self.device)

    def start(self, scope: Scope = "image") -> None:
        workspace, model = self._workspace, self._workspace.model
        if workspace.segmenting or workspace.sheet is None:
            return
        if backbone := model.missing_download:
            download = partial(
                workspace.jobs.start,
                "Downloading the backbone",
                lambda job: download_weights(backbone, job.progress),
                lambda _: self.start(scope),
            )
            ask(self._window, download_question(model.card.name, backbone), "Download", download)
            return
        if workspace.entry.frame and scope != "project":
            workspace.show_layer("prediction")
            self.clip_wanted.emit()
            return
        others = [
            entry
            for entry in workspace.project.manifest.images
            if entry is not workspace.entry and not (entry.done or entry.fused)
        ]
        self._queue, self._failures = others if scope == "project" else [], []
        self._prepare(scope)

    def _prepare(self, scope: Scope) -> None:
        workspace, viewport = self._workspace, self._canvas.viewport
        project, entry, model, images = workspace.project, workspace.entry, workspace.model, 1 + len(self._queue)
        view, area = viewport.box if viewport else None, workspace.area if scope == "area" else None

        def work(job: Job) -> _Ready:
            with project.open_imagery(entry) as imagery:
                run = ProjectRun(
                    entry.id,
                    imagery,
                    model,
                    resolution_cm=project.manifest.resolution_cm,
                    view=view,
                    only_view=scope == "view",
                    area=area,
                )
            runtime = self.runtime(model)
            job.progress(0)
            prediction = project.prediction(run.map_name, run.header(runtime))
            return _Ready(entry, run, runtime, prediction, run.expected_seconds(runtime, prediction, images))

        self._model = model
        workspace.set_segmenting(True)
        workspace.jobs.start(f"Starting {model.card.name}", work, self._confirm, self._stopped)

    def _confirm(self, ready: _Ready) -> None:
        self.runtime_chosen.emit(ready.runtime.name)
        for note in ready.runtime.notes:
            self._workspace.notice.emit(note)
        doubts = ready.run.job.doubts
        if ready.seconds > _LONG_S:
            doubts.append(
                f"This will take about {duration_text(ready.seconds)}. You can keep working, "
                "and a run that you cancel goes on later from where it stopped."
            )
        if doubts:
            self._workspace.set_segmenting(False)
            ask(self._window, "\n\n".join(doubts), "Segment", partial(self._run, ready))
        else:
            self._run(ready)

    def _run(self, ready: _Ready) -> None:
        workspace, show = self._workspace, partial(self._show, ready.entry, ready.run.map_name)

        def work(job: Job) -> None:
            with ready.run.job.imagery:
                ready.run.run(ready.runtime, ready.prediction, job.progress, lambda box: job.post(partial(show, box)))

        def done(_: None) -> None:
            show(None)
            self._go_on()

        workspace.set_segmenting(True)
        workspace.show_layer("prediction")
        left = f" ({len(self._queue)} more to do)" if self._queue else ""
        workspace.jobs.start(f"Segmenting{left}", work, done, self._stopped)

    def _run_the_others(self) -> None:
        project, model, entries, self._queue = self._workspace.project, self._model, self._queue, []

        def work(job: Job) -> list[OverflightError]:
            def show(entry: ImageEntry, name: str, box: Box | None) -> None:
                job.post(partial(self._show, entry, name, box))

            return segment_each(project, entries, model, self.runtime(model), job.progress, show)

        def done(failures: list[OverflightError]) -> None:
            self._failures += map(str, failures)
            self._go_on()

        self._workspace.jobs.start(f"Segmenting {counted(len(entries), 'more image')}", work, done, self._stopped)

    def _show(self, entry: ImageEntry, name: str, box: Box | None) -> None:
        if entry is self._workspace.entry:
            self._workspace.use_map(entry, name)
            if box:
                self._workspace.mapped.emit(box)
        elif entry.map != name:
            entry.map = name
            if not self._saving.isActive():
                self._saving.start()

    def _stopped(self, error: Exception) -> None:
        if isinstance(error, Cancelled):
            self._queue.clear()
            self._workspace.notice.emit("Stopped. What is done is kept, and Segment goes on from there.")
        elif isinstance(error, OverflightError):
            self._failures.append(str(error))
        else:
            self._queue.clear()
            self._workspace.problem.emit(error)
        self._go_on()

    def _go_on(self) -> None:
        if self._queue:
            self._run_the_others()
            return
        if self._saving.isActive():
            self._saving.stop()
            self._workspace.save()
        self._workspace.set_segmenting(False)
        if failures := list(dict.fromkeys(self._failures)):
            more = [f"{len(failures) - 5} more images failed."] * (len(failures) > 5)
            self._workspace.problem.emit(OverflightError("\n".join(failures[:5] + more)))
