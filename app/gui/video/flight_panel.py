"""The Flight tab, and the track over any map of the project."""

import numpy as np
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QPushButton, QVBoxLayout, QWidget

from ....engine.imagery.grid import transformer
from ..canvas.layers import LINE_LEVEL, Layer, LayerStack
from ..canvas.map_canvas import MapCanvas
from ..canvas.renderers import cased_lines
from ..widgets import configured, plain_label
from ..workspace import Workspace
from .flight_map import FlightMap
from .player import Player
from .recording import Recording

_TRACK_POINTS = 2000
_NONE_FOUND, _IN_PIXELS = "No telemetry was found.", "Frames are exported in pixels, and cannot be put on a map."


class FlightPanel(QWidget):
    def __init__(
        self, workspace: Workspace, recording: Recording, player: Player, canvas: MapCanvas, stack: LayerStack
    ) -> None:
        super().__init__()
        self._workspace, self._recording, self._player, self._stack = workspace, recording, player, stack
        self.map = configured(FlightMap(workspace.jobs, recording), toolTip="Click a place to see it in the footage")
        self.readout, self.note = plain_label(wrap=True), plain_label(faint=True, wrap=True)
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(2, 6, 6, 6)
        self._layout.addWidget(self.map, 100)
        self._layout.addWidget(self.readout)
        self._layout.addWidget(self.note)
        self._buttons: list[QPushButton] = []
        self.map.picked.connect(self._go_to)
        canvas.pointed.connect(self._go_to_pixel)
        player.moved.connect(self._show_position)
        recording.flight_changed.connect(self._show_flight)
        workspace.image_changed.connect(self._draw_track)
        workspace.closing.connect(self.map.stop)

    def offer(self, place: QAction, load: QAction) -> None:
        for action in (place, load):
            button = QPushButton(action.text().replace("&", ""))
            button.clicked.connect(action.trigger)
            self._layout.addWidget(button)
            self._buttons.append(button)
        self._buttons[0].setObjectName("primary")
        self._layout.addStretch(1)
        self._show_flight()

    def _show_flight(self) -> None:
        flight = self._recording.flight
        self.map.show_flight(flight)
        for widget in (self.map, self.readout, self._buttons[0]):
            widget.setVisible(flight is not None)
        self._buttons[1].setVisible(flight is None)
        notes = flight.telemetry.notes if flight else [self._recording.why_no_flight or _NONE_FOUND, _IN_PIXELS]
        self.note.setText(" ".join(notes).strip())
        self.note.setVisible(bool(notes))
        self._show_position()
        self._draw_track()

    def _show_position(self) -> None:
        if flight := self._recording.flight:
            index = min(self._player.index, len(flight.xy) - 1)
            self.map.show_frame(index)
            height, heading, pitch = flight.pose(index)
            parts = ((height, "{:.0f} m up"), (heading % 360, "heading {:.0f}°"), (pitch, "pitch {:.0f}°"))
            known = ", ".join(text.format(value) for value, text in parts if np.isfinite(value))
            self.readout.setText(known if np.isfinite(flight.xy[index]).all() else "No position for this frame")

    def _go_to(self, x: float, y: float) -> None:
        index = self._recording.flight.frame_showing(x, y) if self._recording.flight else None
        if index is None:
            self._workspace.notice.emit("No frame shows that place.")
        else:
            self._player.seek(index)

    def _go_to_pixel(self, point: tuple[float, float]) -> None:
        flight, sheet = self._recording.flight, self._workspace.sheet
        if flight and sheet and (grid := sheet.imagery.grid).on_earth:
            self._go_to(*transformer(grid.crs, flight.crs).transform(*grid.transform @ point))

    def _draw_track(self) -> None:
        flight, sheet = self._recording.flight, self._workspace.sheet
        if sheet is None or not (grid := sheet.imagery.grid).on_earth:
            return
        if flight is None or (grid.box_under(flight.surroundings) & grid.box).empty:
            self._stack.set_extras("flight", [])
            return
        move = transformer(flight.crs, grid.crs).transform
        lines = [np.column_stack(~grid.transform @ move(*line.T)) for line in flight.track(_TRACK_POINTS)]
        self._stack.set_extras("flight", [Layer("track", "Flight track", cased_lines(lines), LINE_LEVEL, smooth=True)])
