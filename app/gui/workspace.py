"""The state behind the window. Views subscribe to its signals; nothing here draws."""

from collections.abc import Callable, Sequence
from typing import Literal

import shapely
from PySide6.QtCore import QObject, QTimer, Signal

from ...engine.errors import OverflightError, sentence
from ...engine.imagery.raster import Imagery
from ...engine.maps.corrections import Edit, Paint
from ...engine.maps.manifest import ImageEntry, LayerSettings
from ...engine.maps.project import Project
from ...engine.maps.shapes import only_over
from ...engine.maps.sheet import Sheet
from ...engine.models.catalogue import DEFAULT_MODEL, open_model
from ...engine.models.model import Model
from .jobs import Jobs

BRUSH_SIZES_PX = (2, 400)

_DEFAULT_LAYERS = {
    "prediction": (True, 0.55),
    "corrections": (True, 0.7),
    "truth": (False, 0.6),
    "errors": (False, 0.8),
    "confidence": (False, 0.8),
}


class Workspace(QObject):
    """``sheet`` is None while no project is open, or while its current image cannot be read."""

    closing = Signal()
    project_changed = Signal()
    image_changed = Signal()
    classes_changed = Signal()
    mapped = Signal(object)
    """With the box of image pixels where the model's map changed; None for a different map."""
    painted = Signal(object)
    """With the box where corrections changed."""
    saved = Signal()
    display_changed = Signal()
    brush_changed = Signal()
    model_changed = Signal()
    state_changed = Signal()
    notice = Signal(str)
    problem = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.jobs = Jobs(self)
        self.jobs.failed.connect(self.problem)
        self.sheet: Sheet | None = None
        self.model: Model = open_model()
        self.class_id: str | None = None
        self.only_over_id: str | None = None
        self.brush_px = 24
        self.area: shapely.Geometry | None = None
        """What the user drew to segment or export, in the image's pixels."""
        self.segmenting = False
        self._project: Project | None = None
        self._saving_fails = False
        self._save_timer = QTimer(self, singleShot=True, interval=600)
        self._save_timer.timeout.connect(self.save)

    @property
    def is_open(self) -> bool:
        return self._project is not None

    @property
    def project(self) -> Project:
        assert self._project is not None
        return self._project

    @property
    def entry(self) -> ImageEntry:
        return self.project.manifest.images[self.project.manifest.current]

    @property
    def class_position(self) -> int:
        """Of the class that tools paint with."""
        return self.sheet.classes.positions.get(self.class_id or "", 0) if self.sheet else 0

    def attempt(self, action: Callable[[], object]) -> bool:
        """Do it, or tell the user why it could not be done."""
        try:
            action()
        except (OverflightError, OSError) as error:
            self.problem.emit(error)
            return False
        return True

    def tell(self, error: Exception) -> None:
        """For a job's error that is no reason to interrupt the user, unless it is a fault of ours."""
        if isinstance(error, OverflightError | OSError):
            self.notice.emit(sentence(error))
        else:
            self.problem.emit(error)

    def set_segmenting(self, segmenting: bool) -> None:
        self.segmenting = segmenting
        self.state_changed.emit()

    def set_area(self, area: shapely.Geometry | None) -> None:
        self.area = area
        self.state_changed.emit()

    def size_brush(self, pixels: int) -> None:
        self.brush_px = min(max(pixels, BRUSH_SIZES_PX[0]), BRUSH_SIZES_PX[1])
        self.brush_changed.emit()

    def open(self, project: Project) -> None:
        self.close()
        self._project, self._saving_fails = project, False
        if not self.attempt(lambda: self.choose_model(project.manifest.model)):
            self.choose_model(DEFAULT_MODEL)
        self.project_changed.emit()
        self.show_image(project.manifest.current)

    def close(self) -> None:
        if self._project is None:
            return
        self.jobs.stop_all()
        self.set_segmenting(False)
        self.save()
        self._set_imagery(None)
        self.closing.emit()
        self._project.close()
        self._project = None
        self.project_changed.emit()

    def show_image(self, index: int) -> None:
        self._set_imagery(None)
        self.project.manifest.current = index
        self.attempt(lambda: self._set_imagery(self.project.open_imagery(self.entry)))
        self.save_soon()

    def choose_model(self, name: str) -> None:
        self.model = open_model(name)
        if self._project:
            self._project.manifest.model = name
            self.save_soon()
            self._refresh()
        self.model_changed.emit()

    def use_map(self, entry: ImageEntry, name: str) -> None:
        if entry.map != name:
            entry.map = name
            self.save()
            if entry is self.entry:
                self._refresh()
                self.mapped.emit(None)

    def choose_class(self, position: int) -> None:
        if self.sheet and position < len(self.sheet.classes.ids):
            self.class_id = self.sheet.classes.ids[position]
            self.brush_changed.emit()

    def paint(
        self,
        title: str,
        shape: shapely.Geometry,
        *,
        erase: bool = False,
        kind: Literal["area", "polygon", "rest"] = "area",
    ) -> bool:
        """With the chosen class. Returns whether anything was painted and saved."""
        sheet = self.sheet
        assert sheet is not None
        over = sheet.classes.positions.get(self.only_over_id or "")
        if over is not None and kind != "rest":
            shape, kind = only_over(sheet, shape, over), "area"
        if shape.is_empty or not shape.intersects(
            shapely.box(0, 0, sheet.imagery.grid.width, sheet.imagery.grid.height)
        ):
            return False
        if erase:
            return bool(sheet.painting.near(shape.bounds)) and self.record(title, [Paint(sheet.image_id, None, shape)])
        definition = sheet.classes.definition(self.class_position)
        return self.record(title, [definition, Paint(sheet.image_id, definition.class_id, shape, kind=kind)])

    def record(self, title: str, edits: Sequence[Edit]) -> bool:
        def save() -> None:
            if self.entry.frame and not self.entry.frame.kept and any(isinstance(edit, Paint) for edit in edits):
                # The project must name the frame before it holds a stroke on it, and also while that is undone.
                self.entry.frame.kept = True
                self.project.save()
            if self.sheet:
                self.sheet.classes.check_room(edits)
            self.project.journal.record(title, edits)

        return self._change(save)

    def undo(self) -> None:
        self._travel(self.project.journal.undo)

    def redo(self) -> None:
        self._travel(self.project.journal.redo)

    def layer(self, key: str) -> LayerSettings:
        return self.project.manifest.layers.setdefault(key, LayerSettings(*_DEFAULT_LAYERS.get(key, ())))

    def show_layer(self, key: str, visible: bool = True) -> None:
        if self.layer(key).visible != visible:
            self.layer(key).visible = visible
            self.redisplay()

    def redisplay(self) -> None:
        """Call it after changing how things are shown."""
        self.save_soon()
        self.display_changed.emit()

    def save_soon(self) -> None:
        self._save_timer.start()

    def save(self) -> None:
        """Saving follows every move of the map, so only the first failure in a row interrupts the user."""
        failing, error = self._saving_fails, self.try_saving()
        if error and failing:
            self.notice.emit(f"The project's settings are still not saved. {sentence(error)}")
        elif error:
            self.problem.emit(error)

    def try_saving(self) -> OverflightError | OSError | None:
        self._save_timer.stop()
        if self._project:
            try:
                self._project.save()
            except (OverflightError, OSError) as error:
                self._saving_fails = True
                return error
            self.saved.emit()
        self._saving_fails = False
        return None

    def _travel(self, step: Callable[[], None]) -> None:
        """An undone stroke on another image would go unseen, so that image is shown."""
        before = self.project.journal.corrections
        self._change(step)
        after = self.project.journal.corrections
        for index, entry in enumerate(self.project.manifest.images):
            if entry is not self.entry and before.painting(entry.id).differs_from(after.painting(entry.id)):
                self.show_image(index)
                return

    def _change(self, step: Callable[[], None]) -> bool:
        done = self.attempt(step)
        self._refresh()
        self.saved.emit()
        return done

    def _set_imagery(self, imagery: Imagery | None) -> None:
        if self.sheet:
            self.sheet.imagery.close()
        self.sheet = self.area = None
        if imagery:
            try:
                self.sheet = self._sheet_of(imagery)
            except OverflightError as error:
                # The map can be made again, and the corrections must not be locked away with it.
                self.entry.map = None
                self.sheet = self._sheet_of(imagery)
                self.problem.emit(error)
        self.image_changed.emit()

    def _sheet_of(self, imagery: Imagery) -> Sheet:
        return Sheet.of(self.project, self.entry, imagery, self.model.card.legend)

    def _refresh(self) -> None:
        before = self.sheet
        if before is None:
            return
        self.sheet = after = self._sheet_of(before.imagery)
        if (before.classes.legend, before.classes.positions) != (after.classes.legend, after.classes.positions):
            self.classes_changed.emit()
        if box := before.painting.differs_from(after.painting):
            self.painted.emit(box)
