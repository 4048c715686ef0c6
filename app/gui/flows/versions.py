"""The project's learnt models: which are there, and which one is in use."""

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from ....engine.errors import OverflightError
from ....training.learning.history import History, Version
from ..dialogs import files
from ..workspace import Workspace
from .segmenting import Segmenting


class Versions(QObject):
    """``history`` is None without a project, or if it cannot be read."""

    changed = Signal()
    added = Signal(object)

    def __init__(self, window: QWidget, workspace: Workspace, segmenting: Segmenting) -> None:
        super().__init__(window)
        self._window, self._workspace, self._segmenting = window, workspace, segmenting
        self.history: History | None = None
        self._to_segment = False
        workspace.project_changed.connect(self._open)
        workspace.state_changed.connect(self._segment_when_free)

    @property
    def parent_model(self) -> str:
        """What Learn and Fine-tune start from."""
        assert self.history is not None
        return self.history.parent_for(self._workspace.project.manifest.model)

    def add(self, version: Version) -> bool:
        """Returns whether it was adopted."""
        history = self.history
        if history is None or not self._workspace.attempt(lambda: history.add(version)):
            return False
        verdict = history.lineage(version).verdict
        self.changed.emit()
        if not verdict.worse:
            self.use(history.model(version))
        outcome = "is kept in the history, but is not in use" if verdict.worse else "is now in use"
        self._workspace.notice.emit(f"{version.name} {outcome}. {verdict.summary}")
        self.added.emit(version)
        return not verdict.worse

    def use(self, model: str) -> None:
        """The image is segmented with it, which takes no time if it was before."""
        if self._workspace.attempt(lambda: self._workspace.choose_model(model)):
            self._workspace.save()
            self._to_segment = True
            self._segment_when_free()

    def rename(self, version: Version, name: str) -> None:
        if history := self.history:
            self._workspace.attempt(lambda: history.rename(version, name))
            self.changed.emit()

    def export(self, version: Version) -> None:
        history, workspace = self.history, self._workspace
        path = files.choose_new(self._window, "Export the model", "Model (*.ofmodel)", f"{version.name}.ofmodel")
        if history and path:
            # The dialog has asked about the name as it was typed, but not about that name with an ending added.
            named = path if path.suffix.lower() == ".ofmodel" else path.with_name(f"{path.name}.ofmodel")
            workspace.jobs.start(
                "Exporting the model",
                lambda _: history.export(version, named, overwrite=named == path),
                lambda _: workspace.notice.emit(f"Wrote {named}."),
            ).writes = True

    def _open(self) -> None:
        self.history, self._to_segment = None, False
        try:
            self.history = History(self._workspace.project.folder) if self._workspace.is_open else None
        except (OverflightError, OSError) as error:
            self._workspace.problem.emit(error)
        self.changed.emit()

    def _segment_when_free(self) -> None:
        if self._to_segment and not self._workspace.segmenting:
            self._to_segment = False
            self._segmenting.start()
