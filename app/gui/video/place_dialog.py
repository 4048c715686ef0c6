"""Asks for what the telemetry lacks, and shows a frame on the ground while it is adjusted."""

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import (
    QComboBox,
    QDialogButtonBox,
    QDoubleSpinBox,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QSlider,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from ....engine.errors import OverflightError
from ....engine.video.flight import Flight
from ....engine.video.footage import shrunk
from ....engine.video.placement import Placement
from ..dialogs import files
from ..dialogs.messages import FormDialog
from ..jobs import Job, Jobs
from ..theme import icon
from ..widgets import configured, plain_label
from .flight_map import FlightMap
from .recording import Recording

_PREVIEW_PX = 1280
_NEEDED = "Not recorded: enter it"
_HEIGHTS = {
    "scene_height_m": "Scene above take-off",
    "scene_altitude_m": "Scene above sea level",
    "height_m": "Camera above the scene",
}


def without_options(text: str) -> str:
    """The engine names the command line's options in brackets."""
    return re.sub(r" \(--[^)]*\)", "", text)


class _Setting(QDoubleSpinBox):
    """A number that can be left to the telemetry. The first step from there goes to ``usual``."""

    def __init__(self, least: float, most: float, suffix: str, given: float | None) -> None:
        super().__init__(decimals=1, minimum=least - 1, maximum=most, suffix=suffix)
        self.setKeyboardTracking(False)
        self.usual, self._least = 0.0, least
        self.setMinimumWidth(170)
        self.setValue(self.minimum() if given is None else given)

    @property
    def given(self) -> float | None:
        return None if self.value() == self.minimum() else max(self.value(), self._least)

    def stepBy(self, steps: int) -> None:
        self.setValue(self.usual if self.given is None else max(self._least, self.value() + steps))

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        # Typing then replaces the words that stand in for a number. A click would undo a selection made at once.
        QTimer.singleShot(0, self, self.selectAll)

    def stepEnabled(self) -> QDoubleSpinBox.StepEnabledFlag:
        return self.StepEnabledFlag.StepUpEnabled | self.StepEnabledFlag.StepDownEnabled

    def row(self) -> QHBoxLayout:
        clear = configured(QToolButton(), icon=icon("restore"), toolTip="Leave it to the telemetry")
        clear.clicked.connect(lambda: self.setValue(self.minimum()))
        row = QHBoxLayout()
        row.addWidget(self, 1)
        row.addWidget(clear)
        return row


class PlaceDialog(FormDialog):
    """The settings are kept however it is closed."""

    def __init__(
        self, parent: QWidget, jobs: Jobs, recording: Recording, index: int, fuse: Callable[[], object]
    ) -> None:
        super().__init__(parent, "Put on the map", "Fuse")
        assert recording.flight is not None and recording.reel is not None
        self._jobs, self._recording, self._flight = jobs, recording, recording.flight
        self._job: Job | None = None
        footage, given, span = recording.reel.footage, self._flight.placement, recording.reel.span
        self.reference = QComboBox()
        for field, title in _HEIGHTS.items():
            self.reference.addItem(title, field)
        self._choose_reference(given)
        self.level = _Setting(-9000, 9000, " m", getattr(given, self.reference.currentData()))
        self.pitch, self.fov = _Setting(-90, 0, "°", given.pitch), _Setting(1, 160, "°", given.fov)
        self.heading = _Setting(-360, 360, "°", given.heading)
        self.pitch.setToolTip("-90° is straight down, and 0° is level")
        self.heading.setToolTip("Where the top of the frame points, clockwise from true north")
        self.fov.setToolTip("Across the frame's width. Makers often state the diagonal, which is more")
        self.first, self.last = (
            QDoubleSpinBox(decimals=3, maximum=footage.seconds(len(footage)), suffix=" s", value=footage.seconds(at))
            if footage.continuous
            else QDoubleSpinBox(decimals=0, minimum=1, maximum=len(footage), prefix="photo ", value=at + 1)
            for at in (span[0], span[-1])
        )
        times = configured(QHBoxLayout(), spacing=6)
        for widget in (self.first, QLabel("to"), self.last):
            times.addWidget(widget, isinstance(widget, QDoubleSpinBox))
        self.form.addRow(self.reference, self.level.row())
        for title, setting in (("Pitch", self.pitch), ("Heading", self.heading), ("Field of view", self.fov)):
            self.form.addRow(title, setting.row())
        self.form.addRow("Fuse from", times)
        self.notes = configured(plain_label(faint=True, wrap=True), alignment=Qt.AlignmentFlag.AlignTop)

        self.map = configured(FlightMap(jobs, recording), minimumWidth=560, minimumHeight=420)
        self.frame = configured(QSlider(Qt.Orientation.Horizontal), maximum=len(footage) - 1, value=index)
        self.opacity = configured(QSlider(Qt.Orientation.Horizontal), maximum=100, value=60, maximumWidth=110)
        self.orthophoto = QPushButton("Orthophoto…", autoDefault=False)
        self._lay_out()

        for setting in (self.level, self.pitch, self.heading, self.fov):
            setting.valueChanged.connect(self._refresh)
        self.reference.currentIndexChanged.connect(self._clear_level)
        self.frame.valueChanged.connect(self._fetch_frame)
        self.opacity.valueChanged.connect(self._set_opacity)
        self.orthophoto.clicked.connect(self._choose_orthophoto)
        self.map.picked.connect(self._pick)
        self.finished.connect(self._keep)
        self.accepted.connect(fuse)
        self._zoomed = False
        self._refresh()
        self._fetch_frame()

    def accept(self) -> None:
        if self.ok.isEnabled():
            self._keep()
            super().accept()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        # Enter tries a typed number out on the preview, and must not close the dialog.
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)

    def _lay_out(self) -> None:
        self.column.removeItem(self.form)
        self.form.setParent(None)
        left, right, under, body = QVBoxLayout(), QVBoxLayout(), QHBoxLayout(), configured(QHBoxLayout(), spacing=14)
        left.addLayout(self.form)
        left.addWidget(self.notes, 1)
        for widget in (QLabel("Frame"), self.frame, QLabel("Opacity"), self.opacity, self.orthophoto):
            under.addWidget(widget)
        right.addWidget(self.map, 1)
        right.addLayout(under)
        body.addLayout(left)
        body.addLayout(right, 1)
        self.column.insertLayout(0, body, 1)
        self.setMinimumWidth(1000)
        if buttons := self.findChild(QDialogButtonBox):
            buttons.button(QDialogButtonBox.StandardButton.Cancel).setText("Close")

    def _choose_reference(self, given: Placement) -> None:
        """Only what the telemetry has a height for can be chosen."""
        for field, column in (("scene_altitude_m", "altitude_m"), ("scene_height_m", "height_m")):
            if not self._flight.telemetry.has(column):
                self.reference.removeItem(self.reference.findData(field))
        chosen = next((field for field in _HEIGHTS if getattr(given, field) is not None), None)
        self.reference.setCurrentIndex(max(0, self.reference.findData(chosen)))

    def _clear_level(self) -> None:
        with QSignalBlocker(self.level):
            self.level.setValue(self.level.minimum())
        self._refresh()

    def _refresh(self) -> None:
        telemetry, field = self._flight.telemetry, self.reference.currentData()
        try:
            placement = Placement(self.pitch.given, self.heading.given, self.fov.given, **{field: self.level.given})
        except OverflightError as error:
            self.notes.setText(str(error))
            self.ok.setEnabled(False)
            return
        flight = self._flight = Flight(self._flight.footage, telemetry, placement)
        height, heading, pitch = flight.pose(self.frame.value())
        across = flight.degrees_across(self.frame.value())
        from_track = _NEEDED if flight.reasons["no heading"].all() else "From the track"
        for setting, usual, otherwise, text in (
            (self.pitch, pitch, -90, "As recorded" if telemetry.has("pitch") else _NEEDED),
            (self.heading, heading % 360, 0, "As recorded" if telemetry.has("heading") else from_track),
            (self.fov, across, 72, "From the focal length" if telemetry.has("focal_mm") else _NEEDED),
            (
                self.level,
                height if field == "height_m" else 0,
                100,
                "Level with take-off" if field == "scene_height_m" else _NEEDED,
            ),
        ):
            setting.usual = usual if np.isfinite(usual) else otherwise
            setting.setSpecialValueText(text)
        level_missing = field != "scene_height_m" and self.level.given is None
        self.ok.setEnabled(not (flight.missing or level_missing))
        needed = [f"Still needed: {'; '.join(flight.missing)}."] * bool(flight.missing)
        advice = "Adjust until the frame fits an orthophoto. The ground is taken to be flat, so the map is approximate."
        self.notes.setText(without_options("\n\n".join([*needed, *flight.assumed, advice])))
        self.map.show_flight(flight)
        self._zoom_once()

    def _zoom_once(self) -> None:
        if not self._zoomed and self.map.picture is not None and self._flight.camera(self.map.index):
            self._zoomed = True
            self.map.zoom_to_frame()

    def _fetch_frame(self) -> None:
        footage, index = self._flight.footage, self.frame.value()
        if self._job:
            return

        def read(_: Job) -> NDArray[np.uint8]:
            frame = footage.frame(index)
            return frame.picture(shrunk(frame.size, _PREVIEW_PX))

        def show(picture: NDArray[np.uint8] | None) -> None:
            self._job = None
            self.map.show_frame(index, picture)
            self._zoom_once()
            if index != self.frame.value():
                self._fetch_frame()

        self._job = self._jobs.start(None, read, show, lambda _: show(None))

    def _pick(self, x: float, y: float) -> None:
        if (index := self._flight.frame_showing(x, y)) is not None:
            self.frame.setValue(index)

    def _set_opacity(self, percent: int) -> None:
        self.map.opacity = percent / 100
        self.map.update()

    def _choose_orthophoto(self) -> None:
        if path := files.choose(self, "An orthophoto of the same ground", files.ORTHOPHOTOS):
            self._recording.load_backdrop(path)

    def _keep(self) -> None:
        self.map.stop()
        if self._job:
            self._job.abandon()
        footage, reel = self._flight.footage, self._recording.reel
        if reel and reel.footage is footage:
            first, last = sorted(
                footage.index_at(box.value()) if footage.continuous else round(box.value()) - 1
                for box in (self.first, self.last)
            )
            self._recording.set_span(first, last)
            self._recording.place(self._flight.placement)
