"""The footage that the current image belongs to, with its telemetry, its truth and the orthophoto under it."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QObject, Signal

from ....engine.errors import OverflightError
from ....engine.imagery.overview import Pictures
from ....engine.imagery.raster import Imagery
from ....engine.maps.manifest import ImageEntry
from ....engine.segmentation.scale import LARGEST_FRAME_PX
from ....engine.video.flight import Flight
from ....engine.video.placement import Placement
from ....engine.video.reel import PHOTOS, Reel
from ....engine.video.truth import FrameTruth
from ..jobs import Job
from ..workspace import Workspace

Result = TypeVar("Result")


class Recording(QObject):
    """``reel`` stays while a map is shown, so that a place on the map can lead back to its frame."""

    changed = Signal()
    flight_changed = Signal()
    span_changed = Signal()
    backdrop_changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self.reel: Reel | None = None
        self.flight: Flight | None = None
        self.truth: FrameTruth | None = None
        self.backdrop: Pictures | None = None
        self.why_no_flight = ""
        self._opening: ImageEntry | None = None
        self._jobs: dict[str, Job] = {}
        workspace.closing.connect(self._drop)
        workspace.project_changed.connect(self._reopen)
        workspace.image_changed.connect(self._follow)

    @property
    def index(self) -> int | None:
        """Of the current image, if that is one of the reel's frames."""
        return self.reel.index_of(self._workspace.entry) if self.reel and self._workspace.sheet else None

    def change(self, **settings: object) -> None:
        assert self.reel is not None
        self.reel.change(**settings)
        self._workspace.save()

    def set_span(self, first: int, last: int | None) -> None:
        """None is the last frame."""
        if reel := self.reel:
            end = len(reel.footage) - 1
            span = (first, end if last is None else last)
            if span != (reel.span[0], reel.span[-1]):
                reel.change(span=None if span == (0, end) else span)
                self._workspace.save_soon()
                self.span_changed.emit()

    def place(self, placement: Placement) -> None:
        if self.flight and placement != self.flight.placement:
            self.change(placement=placement)
            self._use(Flight(self.flight.footage, self.flight.telemetry, placement))

    def load_telemetry(self, chosen: Path | None = None) -> None:
        """The project keeps a ``chosen`` file once it has been read."""
        reel = self.reel
        assert reel is not None
        settings = reel.settings

        def read(job: Job) -> Flight | None:
            # Imported here so that the window starts without FFmpeg.
            from ....engine.video.opening import find_telemetry

            file = chosen or (Path(settings.telemetry) if settings.telemetry else None)
            telemetry = find_telemetry(reel.footage, file, job.progress)
            return Flight(reel.footage, telemetry, settings.placement) if telemetry else None

        def done(flight: Flight | None) -> None:
            if chosen:
                self.change(telemetry=str(chosen))
            self._use(flight)
            self.load_backdrop()

        def failed(error: Exception) -> None:
            if chosen or not isinstance(error, OverflightError):
                self._workspace.problem.emit(error)
            else:
                self._use(None, str(error))

        self._start("telemetry", None, read, done, failed)

    def load_backdrop(self, chosen: Path | None = None) -> None:
        """The ``chosen`` orthophoto, the one chosen before, or else one of the project's images that has a CRS."""
        reel = self.reel
        if reel is None or self.flight is None:
            return
        frames = {entry.path for entry in reel.entries.values()}
        others = [entry.path for entry in reel.project.manifest.images if not entry.frame and entry.path not in frames]
        paths = [chosen] if chosen else [Path(path) for path in (reel.settings.orthophoto, *others[::-1]) if path]
        track = self.flight.surroundings

        def open_one(path: Path) -> Pictures:
            with Imagery(path) as imagery:
                if not imagery.grid.on_earth or (imagery.grid.box_under(track) & imagery.grid.box).empty:
                    raise OverflightError(f"{path.name} is not an orthophoto of the ground under this flight.")
                return Pictures(imagery)

        def read(job: Job) -> Pictures | None:
            for path in paths:
                with suppress(*[OverflightError] * (not chosen)):
                    pictures = open_one(path)
                    break
            else:
                return None
            if pictures.needs_building:
                pictures.build(job.progress, lambda _: None)
            return pictures

        def done(pictures: Pictures | None) -> None:
            if chosen:
                self.change(orthophoto=str(chosen))
            self.backdrop = pictures
            self.backdrop_changed.emit()

        self._start("backdrop", "Preparing the orthophoto" if chosen else None, read, done, None)

    def _start(
        self,
        key: str,
        title: str | None,
        work: Callable[[Job], Result],
        on_done: Callable[[Result], object],
        on_error: Callable[[Exception], object] | None,
    ) -> None:
        if key in self._jobs:
            self._jobs[key].abandon()
        self._jobs[key] = self._workspace.jobs.start(title, work, on_done, on_error)

    def _use(self, flight: Flight | None, why_not: str = "") -> None:
        self.flight, self.why_no_flight = flight, why_not
        self.flight_changed.emit()

    def _drop(self) -> None:
        while self._jobs:
            self._jobs.popitem()[1].abandon()
        if self.reel:
            self.reel.footage.close()
        self.reel = self.truth = self.backdrop = self._opening = self.flight = None
        self.changed.emit()
        self._use(None)

    def _reopen(self) -> None:
        self._drop()
        self._follow()

    def _follow(self) -> None:
        workspace, sheet = self._workspace, self._workspace.sheet
        if sheet is None or self.index is not None:
            return
        project, entry = workspace.project, workspace.entry
        images = project.manifest.images
        if sheet.imagery.grid.crs is not None:
            videos = [each for each in images if each.frame and Path(each.path).is_file()]
            if self.reel or self._opening or not (videos or PHOTOS in project.manifest.flights):
                return
            entry = videos[0] if videos else entry
        elif max(sheet.imagery.grid.box.shape) > LARGEST_FRAME_PX or not (sheet.imagery.is_photo or len(images) > 1):
            return
        if self._opening and (self._opening.path == entry.path or not (self._opening.frame or entry.frame)):
            return
        self._drop()
        self._opening = entry

        def read(job: Job) -> tuple[Reel, FrameTruth | None]:
            reel, truth = Reel.open(project, entry, job.progress), None
            if folder := reel.settings.truth:
                with suppress(OverflightError):
                    truth = FrameTruth(Path(folder), reel.footage, range(len(reel.footage)))
            return reel, truth

        def done(found: tuple[Reel, FrameTruth | None]) -> None:
            (self.reel, self.truth), self._opening = found, None
            self.changed.emit()
            self.load_telemetry()
            for note in found[0].footage.notes:
                workspace.notice.emit(note)

        def failed(error: Exception) -> None:
            self._opening = None
            workspace.tell(error)

        self._start("reel", f"Reading {entry.file_name}" if entry.frame else None, read, done, failed)
