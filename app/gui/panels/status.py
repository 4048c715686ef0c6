"""The status bar: what is under the pointer, the runtime, and running jobs."""

from time import monotonic

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QPushButton, QSizePolicy, QStatusBar

from ....engine.box import Box
from ....engine.maps.legend import NO_DATA
from ....engine.maps.shapes import Point
from ....engine.maps.sheet import Sheet
from ....engine.units import duration_text, length_text
from ..jobs import Job
from ..widgets import configured, plain_label
from ..workspace import Workspace


class StatusBar(QStatusBar):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._point: Point | None = None
        self.position, self.under_pointer = plain_label(faint=True), plain_label()
        self.runtime, self._title = plain_label(faint=True), plain_label()
        self.bar, self.cancel = (
            configured(QProgressBar(), maximumWidth=160, maximumHeight=14, textVisible=False),
            QPushButton("Cancel"),
        )
        self.under_pointer.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.position.setContentsMargins(6, 0, 10, 0)
        self.addWidget(self.position)
        self.addWidget(self.under_pointer, 1)
        for widget in (self._title, self.bar, self.cancel, self.runtime):
            self.addPermanentWidget(widget)
        self.setMinimumHeight(self.cancel.sizeHint().height() + 6)
        self._ticker = QTimer(self, interval=200)
        self._ticker.timeout.connect(self._show_job)
        self._settle = QTimer(self, singleShot=True, interval=60)
        self._settle.timeout.connect(self._look_up)
        self.cancel.clicked.connect(lambda: self._job.cancel() if self._job else None)
        workspace.jobs.changed.connect(self._show_job)
        workspace.image_changed.connect(lambda: self.show_point(None))
        self._show_job()

    @property
    def _job(self) -> Job | None:
        shown = self._workspace.jobs.shown
        return shown[-1] if shown else None

    def show_point(self, point: Point | None) -> None:
        sheet, self._point = self._workspace.sheet, point
        self._settle.start()
        if sheet is None:
            self.position.clear()
            return
        grid = sheet.imagery.grid
        if point is None:
            size = grid.pixel_size_m
            self.position.setText(
                f"{grid.width:,} × {grid.height:,} pixels" + (f" of {length_text(size[0])}" if size else ", no CRS")
            )
        elif grid.crs is None:
            self.position.setText(f"Column {point[0]:.0f}, row {point[1]:.0f}")
        else:
            (x, y), decimals = grid.transform @ point, 7 if grid.crs.is_geographic else 2
            self.position.setText(f"{x:.{decimals}f}, {y:.{decimals}f}   {grid.crs_name}")

    def _look_up(self) -> None:
        sheet, point = self._workspace.sheet, self._point
        if sheet and point:
            self._workspace.jobs.start(
                None,
                lambda _: _describe(sheet, point),
                lambda text: self.under_pointer.setText(text) if point is self._point else None,
            )
        else:
            self.under_pointer.clear()

    def _show_job(self) -> None:
        job = self._job
        for widget in (self._title, self.bar, self.cancel):
            widget.setVisible(job is not None)
        if job is None:
            self._ticker.stop()
            return
        self._ticker.start()
        elapsed = monotonic() - job.started
        left = f", {duration_text(elapsed * (1 - job.share) / job.share)} left" if elapsed > 3 and job.share else ""
        self._title.setText("Stopping…" if job.cancelled else f"{job.title}{left}")
        self.bar.setMaximum(1000 if job.share else 0)
        self.bar.setValue(round(1000 * job.share))


def _describe(sheet: Sheet, point: Point) -> str:
    pixel = Box(0, 0, 1, 1).moved(int(point[0] // 1), int(point[1] // 1))
    position = NO_DATA if (pixel & sheet.imagery.grid.box).empty else int(sheet.corrected(pixel, 1)[0, 0])
    if position == NO_DATA:
        return ""
    painted = sheet.painted(pixel, 1)
    by_hand = painted is not None and painted[0, 0] != NO_DATA
    return sheet.classes.legend[position].name + (
        ", corrected" if by_hand else f", {sheet.confidence(pixel, 1)[0, 0]}% confident"
    )
