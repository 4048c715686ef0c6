"""The current image's analyses: their results, whether those are stale, and the jobs that make and write them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer, Signal
from PySide6.QtGui import QGuiApplication

from ....engine.analysis.conclusions import DECIDED, conclude, decided_listing
from ....engine.analysis.result import Result
from ....engine.analysis.sample import Sample
from ....engine.analysis.settings import KINDS, AccuracySettings, SampleSettings, Settings
from ....engine.analysis.shift import Shift
from ....engine.analysis.stamps import changed, stamp_of_pixels
from ....engine.analysis.store import Store
from ....engine.analysis.verdicts import Verdict
from ....engine.errors import Cancelled
from ..child_process import in_child_process
from ..jobs import Job
from ..workspace import Workspace


def _in_engine(name: str, *arguments: Any) -> Any:
    """Runs in the child process, so the window need not load what only the analyses use."""
    from ....engine.analysis import running

    return getattr(running, name)(*arguments)


class Analyses(QObject):
    """``store`` is None while there is no image. ``stale`` has each result's reason, or nothing."""

    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self.store: Store | None = None
        self.results: dict[str, Result] = {}
        self.stale: dict[str, str] = {}
        self.sample: Sample | None = None
        self.sample_outdated = False
        self.shift: Shift | None = None
        self._running: dict[tuple[Store, str], Job] = {}
        self._check: Job | None = None
        self._soon = QTimer(self, singleShot=True, interval=300)
        self._soon.timeout.connect(self._check_inputs)
        self._watcher = QFileSystemWatcher(self)
        application = QGuiApplication.instance()
        assert isinstance(application, QGuiApplication)
        for signal in (
            workspace.painted, workspace.mapped, workspace.classes_changed, self._watcher.fileChanged,
            application.applicationStateChanged,
        ):  # fmt: skip
            signal.connect(self._doubt)
        workspace.image_changed.connect(self._start_afresh)
        workspace.closing.connect(self._running.clear)

    @property
    def idle(self) -> bool:
        return not self._soon.isActive()

    @property
    def has_map(self) -> bool:
        sheet = self._workspace.sheet
        return bool(sheet and (sheet.prediction or sheet.painting.paints))

    def is_running(self, kind: str) -> bool:
        return (self.store, kind) in self._running

    def can_run(self, kind: str) -> bool:
        return self.has_map and not self._workspace.segmenting and not self.is_running(kind)

    def stored(self, name: str, kind: type[Any]) -> Any:
        """Settings that cannot be read any more are simply asked for again."""
        found = []
        self._workspace.attempt(lambda: found.append(self.store and self.store.read(name, kind)))
        return next(iter(found), None)

    def run(self, kind: str, settings: Settings) -> None:
        store = self.store
        if store and self.save(kind, settings):
            self._start(kind, "analyse_into", (store, kind, settings), lambda _: self._load(kind))

    def make_sample(self, settings: SampleSettings | AccuracySettings, on_done: Callable[[Sample], object]) -> None:
        self._start("accuracy", "make_sample", (self.store, settings), on_done)

    def use_sample(self, sample: Sample) -> None:
        if self.save("sample", sample):
            self.sample, self.sample_outdated = sample, False
            self.changed.emit()

    def label(self, point: int, label: str) -> bool:
        assert self.sample is not None
        before, self.sample.labels[point] = self.sample.labels[point], label
        if not (saved := self.save("sample", self.sample)):
            self.sample.labels[point] = before
        self.changed.emit()
        return saved

    def decide(self, kind: str, row: int, value: str) -> bool:
        """A zone's land use, or a building's grade."""
        result, store = self.results[kind], self.store
        listing = decided_listing(result)
        assert listing is not None and store is not None
        if saved := self._workspace.attempt(lambda: store.add_verdict(kind, Verdict.of(listing, row, value))):
            listing.columns[DECIDED[kind][1]][row] = value or None
            conclude(result)
            self.changed.emit()
        return saved

    def set_shift(self, shift: Shift | None) -> None:
        if self.save("shift", shift):
            self.shift = shift
            self.changed.emit()

    def export(self, kind: str, output: Path, table: str | None) -> None:
        self.write(partial(_in_engine, "export_kept"), (self.store, kind, table), output)

    def write(self, function: Callable[..., object], arguments: tuple[Any, ...], output: Path) -> None:
        workspace = self._workspace
        workspace.save()
        job = workspace.jobs.start(
            f"Writing {output.name}",
            lambda job: in_child_process(function, (*arguments, output), job.progress),
            lambda _: workspace.notice.emit(f"Wrote {output}."),
        )
        job.writes = True

    def save(self, name: str, value: object) -> bool:
        store = self.store
        self._doubt()
        return store is not None and self._workspace.attempt(lambda: store.write(name, value))

    def _start(self, kind: str, name: str, arguments: tuple[Any, ...], on_done: Callable[[Any], object]) -> None:
        store, workspace = self.store, self._workspace
        if store is None or self.is_running(kind):
            return

        def ended(then: Callable[[Any], object], outcome: Any) -> None:
            del self._running[store, kind]
            then(outcome)
            self.changed.emit()

        workspace.save()
        self._running[store, kind] = workspace.jobs.start(
            KINDS[kind],
            lambda job: in_child_process(_in_engine, (name, *arguments), job.progress),
            partial(ended, lambda outcome: store == self.store and on_done(outcome)),
            partial(ended, lambda error: None if isinstance(error, Cancelled) else workspace.problem.emit(error)),
        )
        self.changed.emit()

    def _start_afresh(self) -> None:
        workspace, sheet = self._workspace, self._workspace.sheet
        store = Store(workspace.project.folder, sheet.image_id) if sheet else None
        self.store, self.results, self.stale, self.sample_outdated = store, {}, {}, False
        self.sample, self.shift = self.stored("sample", Sample), self.stored("shift", Shift)
        if self._watcher.files():
            self._watcher.removePaths(self._watcher.files())
        for kind in KINDS:
            if store and store.has_result(kind):
                self._load(kind)
        self._doubt()
        self.changed.emit()

    def _load(self, kind: str) -> None:
        store, sheets = self.store, self._open_sheets()
        assert store is not None

        def work(_: Job) -> tuple[Result, str] | None:
            result = store.kept(kind)
            return (conclude(result, store), result.staleness(changed(result.inputs, sheets))) if result else None

        def loaded(found: tuple[Result, str] | None) -> None:
            if found and store == self.store:
                self.results[kind], self.stale[kind] = found
                self._doubt()
                self.changed.emit()

        self._workspace.jobs.start(None, work, loaded, self._workspace.tell)

    def _open_sheets(self) -> dict[tuple[str, str], Any]:
        return {(str(self.store.project), self.store.image): self._workspace.sheet} if self.store else {}

    def _doubt(self, *_: object) -> None:
        if self._check:
            self._check.abandon()
        if self.results or self.sample:
            self._soon.start()

    def _check_inputs(self) -> None:
        results, sample, sheet, sheets = dict(self.results), self.sample, self._workspace.sheet, self._open_sheets()
        if sheet is None:
            return
        # A file that was replaced, and not written in place, is no longer watched.
        paths = {each.path for result in results.values() for each in result.inputs} - {*self._watcher.files()}
        if files := [path for path in paths if Path(path).is_file() and not path.endswith(".json")]:
            self._watcher.addPaths(files)

        def work(_: Job) -> tuple[dict[str, str], bool]:
            stale = {kind: result.staleness(changed(result.inputs, sheets)) for kind, result in results.items()}
            return stale, sample is not None and not sample.stamp.startswith(stamp_of_pixels(sheet))

        def checked(found: tuple[dict[str, str], bool]) -> None:
            if found != (self.stale, self.sample_outdated):
                self.stale, self.sample_outdated = found
                self.changed.emit()

        self._check = self._workspace.jobs.start(None, work, checked, self._workspace.tell)
