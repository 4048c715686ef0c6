"""Playing, pausing and seeking. The frame that it stops on becomes the current image, with the model's map of it."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from math import ceil
from threading import Event

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QObject, Signal

from ....engine.errors import Cancelled, OverflightError
from ....engine.maps.manifest import ImageEntry
from ....engine.maps.prediction import Prediction
from ....engine.video.footage import Size, shrunk
from ....engine.video.frame_imagery import remember_frame
from ....engine.video.network import FrameNetwork
from ....engine.video.playback import play
from ....engine.video.reel import Reel
from ..canvas.map_canvas import Live, MapCanvas
from ..flows.segmenting import Segmenting
from ..jobs import Job
from ..workspace import Workspace
from .pictures import Look, frame_image
from .recording import Recording

_LONGEST_OVERLAY_PX = 1280
_SIZE_STEP_PX = 128


@dataclass(frozen=True)
class _Found:
    live: Live
    map_name: str | None = None
    problem: OverflightError | None = None


class Player(QObject):
    """``index`` is the frame that is shown, or that is being fetched to be shown."""

    moved = Signal()

    def __init__(self, workspace: Workspace, recording: Recording, canvas: MapCanvas, segmenting: Segmenting) -> None:
        super().__init__(workspace)
        self._workspace, self._recording, self._canvas, self._segmenting = workspace, recording, canvas, segmenting
        self.index = self._shown = 0
        self._playing: Job | None = None
        self._seeking: Job | None = None
        self._again = self._switching = False
        self._look: Look | None = None
        self._longest_px = _LONGEST_OVERLAY_PX
        self._with_overlay = True
        recording.changed.connect(partial(self._follow, segment=False))
        recording.flight_changed.connect(self._renew)
        workspace.image_changed.connect(self._follow)
        workspace.model_changed.connect(self._renew)
        workspace.display_changed.connect(self._restyle)
        workspace.classes_changed.connect(self._restyle)
        segmenting.clip_wanted.connect(self._renew)
        canvas.tapped.connect(self.toggle)
        canvas.interrupted.connect(self.pause)

    @property
    def playing(self) -> bool:
        return self._playing is not None

    def networks(self) -> Callable[[], FrameNetwork]:
        """Starts the present model when it is called, which is slow and so for a job."""
        model, flight = self._workspace.model, self._recording.flight
        return lambda: FrameNetwork(model, self._segmenting.runtime(model), flight.ground_m if flight else None)

    def toggle(self) -> None:
        self.pause() if self.playing else self.play()

    def play(self) -> None:
        reel = self._recording.reel
        if reel is None or self._recording.index is None:
            return
        start = 0 if self.index >= len(reel.footage) - 1 and not self.playing else self.index
        self._stop()
        self._look, self._with_overlay = Look.of(self._workspace), self._wants_overlay
        networks, taken = self.networks() if self._with_overlay else None, Event()
        self._canvas.tool.reset()
        self._measure_screen()
        taken.set()

        def show(index: int, live: Live) -> None:
            self.index = index
            self._show(index, live)
            self._measure_screen()
            self.moved.emit()
            taken.set()

        def work(job: Job) -> None:
            network, check = networks() if networks else None, partial(job.progress, 0)
            with closing(play(reel.footage, start, network, _LONGEST_OVERLAY_PX, check)) as frames:
                for frame, mask in frames:
                    # A window that has not taken the last frame yet gets no queue of them.
                    if taken.is_set() or frame.index == len(reel.footage) - 1:
                        taken.clear()
                        picture = frame_image(frame.picture(shrunk(frame.size, self._longest_px)))
                        overlay = self._look.overlay(mask.classes) if mask and self._look else None
                        job.post(partial(show, frame.index, Live(picture, overlay)))

        def failed(error: Exception) -> None:
            self.pause()
            self._workspace.tell(error)

        self.index = start
        self._playing = self._workspace.jobs.start(None, work, lambda _: self.pause(), failed)
        self.moved.emit()

    def pause(self) -> None:
        if self.playing:
            self.seek(self.index)

    def step(self, by: int) -> None:
        self.seek(self.index + by)

    def seek(self, index: int) -> None:
        reel = self._recording.reel
        if reel is None:
            return
        if self._playing:
            self._stop()
        self.index = min(max(index, 0), len(reel.footage) - 1)
        self._again = self._seeking is not None
        if not self._again:
            self._fetch(reel, self.index)
        self.moved.emit()

    @property
    def _wants_overlay(self) -> bool:
        return self._workspace.layer("prediction").visible and not self._workspace.model.missing_download

    def _fetch(self, reel: Reel, index: int) -> None:
        workspace, flight = self._workspace, self._recording.flight
        try:
            entry = reel.entry_at(index)
        except (OverflightError, OSError) as error:
            self._follow(segment=False)
            workspace.tell(error)
            return
        model, look, far = workspace.model, Look.of(workspace), abs(index - self._shown) > 1
        entry.ground_m = flight.ground_m(index) if flight else None
        self._measure_screen()

        def work(job: Job) -> _Found | None:
            frame = reel.footage.frame(index)
            picture = frame_image(frame.picture(shrunk(frame.size, self._longest_px)))
            # A jump shows its frame at once. A step waits for the overlay, so that it does not blink.
            if (far or self._again) and self._recording.index is not None:
                job.post(partial(self._show, index, Live(picture)))
            if self._again:
                return None
            if entry.frame:
                remember_frame(reel.footage.files[0], entry.frame.stamp, frame.picture())
            if model.missing_download:
                return _Found(Live(picture, None, standing_in=True))
            try:
                runtime = self._segmenting.runtime(model)
                job.post(partial(self._segmenting.runtime_chosen.emit, runtime.name))
                name, prediction = reel.segment(entry, model, runtime, job.progress)
            except Cancelled:
                raise
            except OverflightError as error:
                return _Found(Live(picture, None, standing_in=True), problem=error)
            return _Found(Live(picture, look.overlay(_sampled(prediction, frame.size)), standing_in=True), name)

        def done(found: _Found | None) -> None:
            self._seeking = None
            if found and not self._again:
                self._settle(reel, entry, found)
                return
            if found and index != self._recording.index:
                self._show(index, Live(found.live.picture, found.live.overlay))
            self.seek(self.index)

        def failed(error: Exception) -> None:
            self._seeking = None
            if self._again:
                self.seek(self.index)
                return
            self._follow(segment=False)
            workspace.tell(error)

        self._seeking = workspace.jobs.start(None, work, done, failed)

    def _settle(self, reel: Reel, entry: ImageEntry, found: _Found) -> None:
        workspace, before, truth = self._workspace, self._workspace.entry, self._recording.truth
        self._shown, wanted = self.index, truth.entry(self.index) if truth and not entry.truth else None
        if entry is before:
            if self._canvas.live:
                self._canvas.show_live(found.live)
            if found.map_name:
                workspace.use_map(entry, found.map_name)
        if entry is not before or wanted:
            entry.map, entry.truth = found.map_name or entry.map, entry.truth or wanted
            if self._recording.index is not None and entry.size == before.size:
                entry.view, entry.stretch = before.view, before.stretch
            self._switching = True
            workspace.show_image(reel.admit(entry))
            self._switching = False
            self._canvas.show_live(found.live)
        # An export in another process finds its frame by the project's file.
        if not any(job.writes for job in workspace.jobs.shown):
            reel.prune()
        self.moved.emit()
        if found.problem:
            workspace.tell(found.problem)

    def _show(self, index: int, live: Live) -> None:
        if self._recording.index is not None:
            self._shown = index
            self._canvas.show_live(live)

    def _stop(self) -> None:
        for job in filter(None, (self._playing, self._seeking)):
            job.abandon()
        self._playing = self._seeking = None
        self._again = False

    def _follow(self, *, segment: bool = True) -> None:
        """Another part of the window has changed the image."""
        if self._switching:
            return
        self._stop()
        self._canvas.show_live(None)
        if (index := self._recording.index) is not None:
            self.index = self._shown = index
            if segment:
                self._renew()
        elif self._recording.reel is None:
            self.index = self._shown = 0
        self.moved.emit()

    def _renew(self) -> None:
        """A video's frame always has the present model's map. Image files wait for Segment, or for the player."""
        index, flight = self._recording.index, self._recording.flight
        if index is None:
            return
        if self.playing:
            self.play()
        elif self._workspace.entry.frame:
            self.seek(self.index)
        elif flight and self._workspace.sheet:
            self._workspace.entry.ground_m = self._workspace.sheet.imagery.ground_m = flight.ground_m(index)

    def _restyle(self) -> None:
        if self.playing:
            self._look = Look.of(self._workspace)
            if self._wants_overlay != self._with_overlay:
                self.play()

    def _measure_screen(self) -> None:
        if viewport := self._canvas.viewport:
            longest = viewport.scale * self._canvas.devicePixelRatioF() * max(viewport.grid.box.shape)
            self._longest_px = _SIZE_STEP_PX * max(2, ceil(longest / _SIZE_STEP_PX))


def _sampled(prediction: Prediction, size: Size) -> NDArray[np.uint8]:
    columns, rows = (
        ((np.arange(count) + 0.5) * side / count / prediction.header.factor).astype(np.intp)
        for count, side in zip(shrunk(size, _LONGEST_OVERLAY_PX), size, strict=True)
    )
    return prediction.sample(columns, rows, "classes")
