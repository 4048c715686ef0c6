"""Each class's share of every frame, for the timeline."""

from collections.abc import Callable
from time import sleep

from PySide6.QtCore import QObject, QTimer, Signal

from ....engine.errors import Cancelled
from ....engine.video.reel import Shares
from ..jobs import Job
from ..workspace import Workspace
from .player import Player
from .recording import Recording

_NAP_S = 0.1


class Scanning(QObject):
    """``shares`` belong to the present model, and fill up while a scan runs."""

    changed = Signal()

    def __init__(self, workspace: Workspace, recording: Recording, player: Player) -> None:
        super().__init__(workspace)
        self._workspace, self._recording, self._player = workspace, recording, player
        self.shares: Shares | None = None
        self.running = False
        self._job: Job | None = None
        self._ticker = QTimer(self, interval=400)
        self._ticker.timeout.connect(self.changed)
        recording.changed.connect(lambda: self._read(scan=False))
        workspace.model_changed.connect(lambda: self._read(scan=self.running))

    def start(self, then: Callable[[], object] | None = None) -> None:
        if self._recording.reel and not self.running:
            self._recording.change()
            self._read(scan=True, then=then)

    def _read(self, *, scan: bool, then: Callable[[], object] | None = None) -> None:
        reel, model = self._recording.reel, self._workspace.model
        if self._job:
            self._job.abandon()
        self.shares = self._job = None
        self._set_running(scan and reel is not None)
        if reel is None:
            return
        networks = self._player.networks()

        def show(shares: Shares) -> None:
            self.shares = shares
            self.changed.emit()

        def work(job: Job) -> None:
            def progress(share: float) -> None:
                job.progress(share)
                # Playing needs all the cores.
                while self._player.playing:
                    sleep(_NAP_S)
                    job.progress(share)

            shares = reel.read_shares(model)
            job.post(lambda: show(shares))
            if scan:
                reel.fill_shares(shares, networks(), progress)

        def done(_: None) -> None:
            self._set_running(False)
            for note in reel.footage.notes if scan else ():
                self._workspace.notice.emit(note)
            if then:
                then()

        def failed(error: Exception) -> None:
            self._set_running(False)
            if not isinstance(error, Cancelled):
                self._workspace.tell(error)

        self._job = self._workspace.jobs.start("Segmenting every frame" if scan else None, work, done, failed)

    def _set_running(self, running: bool) -> None:
        self.running = running
        self._ticker.start() if running else self._ticker.stop()
        self.changed.emit()
