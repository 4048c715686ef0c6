"""Work in the background. Results, errors and progress arrive on the window's thread."""

from collections.abc import Callable
from threading import Thread, local
from time import monotonic
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from ...engine.errors import Cancelled

Result = TypeVar("Result")

_this_thread = local()


def stop_if_cancelled(_share: float = 0) -> None:
    """A ``Progress`` for work deep inside a job, which was handed none."""
    if (job := getattr(_this_thread, "job", None)) and job.cancelled:
        raise Cancelled


class Job:
    """One with a ``title`` shows in the status bar, where it can be cancelled."""

    def __init__(self, title: str | None, post: Callable[["Job", Callable[[], object]], None]) -> None:
        self.title, self._post = title, post
        self.share, self.started = 0.0, monotonic()
        self.cancelled = self.abandoned = False
        self.writes = False
        """Whether stopping it would cost the user a file that they asked for."""

    def progress(self, share: float) -> None:
        if self.cancelled:
            raise Cancelled
        self.share = share

    def post(self, call: Callable[[], object]) -> None:
        """Have the window's thread make a call."""
        self._post(self, call)

    def cancel(self) -> None:
        self.cancelled = True

    def abandon(self) -> None:
        """Cancel, and never call back."""
        self.cancelled = self.abandoned = True


class Jobs(QObject):
    changed = Signal()
    failed = Signal(object)
    _posted = Signal(object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._running: dict[Job, Thread] = {}
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def idle(self) -> bool:
        return not self._running

    @property
    def shown(self) -> list[Job]:
        return [job for job in self._running if job.title and not job.abandoned]

    def start(
        self,
        title: str | None,
        work: Callable[[Job], Result],
        on_done: Callable[[Result], object] | None = None,
        on_error: Callable[[Exception], object] | None = None,
    ) -> Job:
        """``on_error`` also hears of ``Cancelled``. Without it, other errors go to ``failed``."""
        job = Job(title, self._posted.emit)

        def run() -> None:
            _this_thread.job = job
            outcome: tuple[Callable[[Any], object] | None, Any]
            try:
                outcome = on_done, work(job)
            except Exception as error:
                outcome = on_error or (None if isinstance(error, Cancelled) else self.failed.emit), error
            self._posted.emit(None, lambda: self._finish(job, *outcome))

        self._running[job] = Thread(target=run, name="overflight-job")
        self._running[job].start()
        if title:
            self.changed.emit()
        return job

    def stop_all(self) -> None:
        """Returns once no job runs any more."""
        for job in self._running:
            job.abandon()
        while self._running:
            self._running.popitem()[1].join()
        self.changed.emit()

    def _finish(self, job: Job, callback: Callable[[Any], object] | None, value: Any) -> None:
        if thread := self._running.pop(job, None):
            thread.join()
        try:
            if callback and not job.abandoned:
                callback(value)
        finally:
            if job.title:
                self.changed.emit()

    def _deliver(self, job: Job | None, call: Callable[[], object]) -> None:
        if job is None or not job.abandoned:
            call()
