"""Ground truth, legends and corrections on their way in and out."""

from collections.abc import Callable
from pathlib import Path

import shapely
from PySide6.QtWidgets import QWidget

from ....engine.errors import Cancelled, OverflightError
from ....engine.maps.labels import define_all, export_data_set, import_labels
from ....engine.maps.legend_file import read_legend, write_legend
from ....engine.maps.manifest import TruthEntry
from ....engine.units import counted
from ....engine.vectors.layer import is_vector
from ..child_process import in_child_process
from ..dialogs import files
from ..dialogs.matches import MatchesDialog
from ..dialogs.messages import ask, for_the_window
from ..dialogs.truth import TruthDialog
from ..workspace import Workspace
from .scoring import Scoring

_Attempt = Callable[[TruthEntry, Callable[[Exception], object]], object]


class Labelling:
    def __init__(self, window: QWidget, workspace: Workspace, scoring: Scoring) -> None:
        self._window, self._workspace, self._scoring = window, workspace, scoring
        scoring.needs_matching.connect(self.match_classes)

    def load_truth(self) -> None:
        if path := files.choose(self._window, "Load ground truth", files.LABELS):
            self._read("Ground truth", path, self._scoring.load_truth, with_area=True)

    def match_classes(self) -> None:
        result, truth = self._scoring.result, self._workspace.entry.truth
        if result and truth and (comparison := result.tally.corrected or result.tally.raw):
            MatchesDialog(
                self._window, comparison, result.tally.matches(truth.matches), self._scoring.set_matches
            ).open()

    def import_corrections(self) -> None:
        if path := files.choose(self._window, "Import corrections", files.LABELS):
            self._read("Import corrections", path, self._import, with_area=False)

    def import_data_set(self) -> None:
        if folder := files.choose_folder(self._window, "Import this image's masks from a data set"):
            self._import(TruthEntry(str(folder)), self._workspace.tell)

    def export_data_set(self) -> None:
        workspace = self._workspace
        if folder := files.choose_new(self._window, "Export corrections as a data set", "New folder (*)", "data set"):
            workspace.save()
            arguments = (workspace.project.folder, folder)
            job = workspace.jobs.start(
                "Exporting the data set",
                lambda job: in_child_process(export_data_set, arguments, job.progress),
                lambda count: workspace.notice.emit(f"Wrote {folder}, with {counted(count, 'labelled image')}."),
            )
            job.writes = True

    def paint_the_rest(self) -> None:
        workspace, sheet = self._workspace, self._workspace.sheet
        assert sheet is not None
        name, grid = sheet.classes.legend[workspace.class_position].name, sheet.imagery.grid
        question = (
            f"Paint everything on this image that you have not painted yet as {name}? It will cover the model's map."
        )
        ask(
            self._window,
            question,
            "Paint",
            lambda: workspace.paint("everything else", shapely.box(0, 0, grid.width, grid.height), kind="rest"),
        )

    def save_legend(self) -> None:
        sheet = self._workspace.sheet
        if sheet and (path := files.choose_new(self._window, "Save the legend", files.LEGENDS, "classes.json")):
            self._workspace.attempt(lambda: write_legend(sheet.classes.legend, path, overwrite=True))

    def load_legend(self) -> None:
        workspace, sheet = self._workspace, self._workspace.sheet
        if sheet and (path := files.choose(self._window, "Use a saved legend", files.LEGENDS)):
            workspace.attempt(
                lambda: workspace.record(
                    "loading a legend", define_all(read_legend(path), sheet.classes, recolour=True)
                )
            )

    def _import(self, wanted: TruthEntry, on_error: Callable[[Exception], object]) -> None:
        workspace, sheet = self._workspace, self._workspace.sheet
        assert sheet is not None
        workspace.jobs.start(
            "Importing corrections",
            lambda job: import_labels(sheet, wanted.source, job.progress),
            lambda edits: workspace.record("import", edits),
            on_error,
        )

    def _read(self, title: str, path: Path, attempt: _Attempt, *, with_area: bool) -> None:
        """A raster is tried at once. Polygons, and whatever fails, go through the dialog."""

        def try_it(wanted: TruthEntry) -> None:
            def failed(error: Exception) -> None:
                if type(error) is not Cancelled and isinstance(error, OverflightError):
                    self._workspace.attempt(lambda: show(wanted, for_the_window(error)))
                else:
                    self._workspace.tell(error)

            attempt(wanted, failed)

        def show(wanted: TruthEntry, problem: str = "") -> None:
            if sheet := self._workspace.sheet:
                TruthDialog(
                    self._window, title, wanted, sheet.classes.legend, problem, try_it, with_area=with_area
                ).open()

        self._workspace.attempt(lambda: (show if is_vector(path) else try_it)(TruthEntry(str(path))))
