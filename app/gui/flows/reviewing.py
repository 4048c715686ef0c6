"""The walk through a map's doubtful places."""

from collections import defaultdict
from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from ....engine.maps.corrections import Paint
from ....training.learning.review import Doubt, next_doubt
from ..canvas import renderers
from ..canvas.layers import LINE_LEVEL, Layer, LayerStack
from ..canvas.map_canvas import MapCanvas
from ..workspace import Workspace

# The view is this many times as high as the place, to show what surrounds it.
_CONTEXT = 5


class Reviewing(QObject):
    changed = Signal()

    def __init__(self, workspace: Workspace, canvas: MapCanvas, stack: LayerStack) -> None:
        super().__init__(workspace)
        self._workspace, self._canvas, self._stack = workspace, canvas, stack
        self.place: Doubt | None = None
        self._visited: dict[str, list[Doubt]] = defaultdict(list)
        self._searching = False
        workspace.image_changed.connect(self.end)
        workspace.closing.connect(self._forget)

    @property
    def class_name(self) -> str | None:
        """Of the region under review, while the project has that class."""
        sheet = self._workspace.sheet
        position = sheet.classes.positions.get(self.place.class_id) if sheet and self.place else None
        return None if sheet is None or position is None else sheet.classes.legend[position].name

    def go_on(self) -> None:
        sheet = self._workspace.sheet
        if sheet is None or self._searching:
            return
        shown, visited = self._stack.as_shown(sheet), list(self._visited[sheet.image_id])

        def found(outcome: Doubt | Exception) -> None:
            self._searching = False
            if isinstance(outcome, Exception):
                self.end()
                self._workspace.tell(outcome)
            elif self._workspace.sheet and self._workspace.sheet.image_id == sheet.image_id:
                self._visited[sheet.image_id].append(outcome)
                self._show(outcome)

        self._searching = True
        self._workspace.jobs.start(None, lambda _: next_doubt(shown, visited), found, found)

    def accept(self, *, as_chosen_class: bool = False) -> None:
        """Make the region a label, and go on. What was painted on it meanwhile stays."""
        workspace, sheet, place = self._workspace, self._workspace.sheet, self.place
        if not (sheet and place and self.class_name) or self._searching:
            return
        position = workspace.class_position if as_chosen_class else sheet.classes.positions[place.class_id]
        definition, shape = sheet.classes.definition(position), place.unpainted(sheet)
        paint = Paint(sheet.image_id, definition.class_id, shape, "painted" if as_chosen_class else "accepted")
        if shape.is_empty or workspace.record("review", [definition, paint]):
            self.go_on()

    def end(self) -> None:
        if self.place:
            self.place = None
            self._stack.set_extras("review", [])
            self.changed.emit()

    def _show(self, place: Doubt) -> None:
        self.place, viewport, box = place, self._canvas.viewport, place.box
        if viewport:
            centred = replace(viewport, column=(box.left + box.right) / 2, row=(box.top + box.bottom) / 2)
            self._canvas.look_at(centred.zoomed(viewport.size.height() / (_CONTEXT * max(box.shape)) / viewport.scale))
        layer = Layer("review", "Place under review", renderers.highlight(place.shape), LINE_LEVEL, smooth=True)
        self._stack.set_extras("review", [layer])
        self._workspace.show_layer("review")
        self.changed.emit()

    def _forget(self) -> None:
        self._visited.clear()
        self._searching = False
