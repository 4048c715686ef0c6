"""Keeps the class areas and the scores up to date as the map and the corrections change."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from ....engine.analysis.comparison import Matching
from ....engine.analysis.scoreboard import Scoreboard, Tally
from ....engine.analysis.scores import Scores
from ....engine.box import Box
from ....engine.errors import OverflightError
from ....engine.maps.legend import listed
from ....engine.maps.manifest import TruthEntry
from ....engine.maps.truth import Truth, open_truth
from ....engine.vectors.area import Area
from ..jobs import Job
from ..workspace import Workspace


@dataclass(frozen=True)
class Result:
    """``scores`` has "Model" and "Corrected", as far as they exist. ``problem`` says why there are none."""

    scoreboard: Scoreboard
    tally: Tally
    matching: Matching | None = None
    scores: dict[str, Scores] = field(default_factory=dict)
    unmatched: list[str] = field(default_factory=list)
    problem: str | None = None


class Scoring(QObject):
    changed = Signal()
    needs_matching = Signal()
    truth_added = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self.result: Result | None = None
        self.cell: tuple[int, int] | None = None
        """The cell of the confusion matrix that is lit on the map."""
        self.shows_corrected = True
        self._truth: tuple[Truth | None, Area | None] = (None, None)
        self._scoreboard: Scoreboard | None = None
        self._changed: list[Box] = []
        self._job: Job | None = None
        self._loading: Job | None = None
        self._ask_about_matches = False
        self._timer = QTimer(self, singleShot=True, interval=120)
        self._timer.timeout.connect(self._count)
        workspace.image_changed.connect(self._reopen_truth)
        workspace.classes_changed.connect(self._recount)
        workspace.mapped.connect(self._recount)
        workspace.painted.connect(self._recount)

    @property
    def idle(self) -> bool:
        return not (self._job or self._loading or self._timer.isActive())

    def load_truth(self, wanted: TruthEntry, on_error: Callable[[Exception], object], *, new: bool = True) -> None:
        """The project keeps the truth once it has been read."""
        workspace, sheet, entry = self._workspace, self._workspace.sheet, self._workspace.entry
        assert sheet is not None

        def read(_: Job) -> tuple[Truth, Area | None]:
            # A closed raster opens again when it is read, and closes for good with its last reference.
            with open_truth(wanted.source, sheet.imagery.grid) as truth:
                return truth, Area.read(Path(wanted.aoi), sheet.imagery.grid) if wanted.aoi else None

        def loaded(truth: tuple[Truth, Area | None]) -> None:
            entry.truth, self._truth, self._loading, self._ask_about_matches = wanted, truth, None, new
            workspace.save()
            self._recount()
            self.changed.emit()
            if new:
                self.truth_added.emit()

        def failed(error: Exception) -> None:
            self._loading = None
            on_error(error)

        if self._loading:
            self._loading.abandon()
        self._loading = workspace.jobs.start(None, read, loaded, failed)

    def remove_truth(self) -> None:
        self._workspace.entry.truth = None
        self._workspace.save()
        self._reopen_truth()

    def set_matches(self, matches: dict[str, list[str]]) -> None:
        if truth := self._workspace.entry.truth:
            truth.matches, self.cell = matches, None
            self._workspace.save()
            self._timer.start()

    def light(self, cell: tuple[int, int] | None) -> None:
        self.cell = cell
        self._workspace.show_layer("errors", cell is not None)
        self.changed.emit()

    def show_corrected(self, corrected: bool) -> None:
        self.shows_corrected = corrected
        self.changed.emit()

    def _reopen_truth(self) -> None:
        if self._loading:
            self._loading.abandon()
        self._truth, self._loading, self.result = (None, None), None, None
        if self._workspace.sheet and (truth := self._workspace.entry.truth):
            self.load_truth(truth, self._workspace.tell, new=False)
        self._recount()
        self.changed.emit()

    def _recount(self, box: Box | None = None) -> None:
        if box is None:
            if self._job:
                self._job.abandon()
            self._scoreboard = self._job = self.cell = None
        else:
            self._changed.append(box)
        if not self._timer.isActive():
            self._timer.start()

    def _count(self) -> None:
        sheet = self._workspace.sheet
        if self._job or self._workspace.segmenting:
            self._timer.start()
        elif sheet is None or not (sheet.prediction or sheet.painting.paints):
            self._scoreboard = None
            self._show(None)
        else:
            scoreboard = self._scoreboard = self._scoreboard or Scoreboard(*self._truth)
            changed, self._changed, truth = self._changed, [], self._workspace.entry.truth
            matches = dict(truth.matches) if truth else {}
            self._job = self._workspace.jobs.start(
                None,
                lambda job: _score(scoreboard, scoreboard.tally(sheet, changed, job.progress), matches),
                self._show,
                self._failed,
            )

    def _show(self, result: Result | None) -> None:
        self.result, self._job = result, None
        self.changed.emit()
        if result and self._ask_about_matches:
            self._ask_about_matches = False
            if result.unmatched:
                self.needs_matching.emit()

    def _failed(self, error: Exception) -> None:
        self._show(None)
        self._workspace.tell(error)
        if self._truth[0] is not None:
            # The areas do not need the truth that could not be read.
            self._truth = (None, None)
            self._recount()


def _score(scoreboard: Scoreboard, tally: Tally, chosen: dict[str, list[str]]) -> Result:
    comparisons = {title: each for title, each in (("Model", tally.raw), ("Corrected", tally.corrected)) if each}
    if not comparisons:
        return Result(scoreboard, tally)
    widest = list(comparisons.values())[-1]
    matches = tally.matches(chosen)
    if unmatched := [name for name in widest.unmatched if name not in matches]:
        return Result(
            scoreboard, tally, unmatched=unmatched, problem=f"The map has no class called {listed(unmatched)}."
        )
    try:
        scores = {title: each.scores(matches) for title, each in comparisons.items()}
    except OverflightError as error:
        return Result(scoreboard, tally, problem=str(error))
    return Result(scoreboard, tally, widest.matching(matches), scores)
