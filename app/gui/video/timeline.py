"""The strip under the map while a video or a sequence is open, and the Video menu."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QDockWidget, QMainWindow, QSizePolicy, QToolBar, QVBoxLayout, QWidget

from ....engine.video.reel import next_showing
from ..dialogs import files
from ..theme import icon, swatch
from ..widgets import configured, plain_label
from .flight_panel import FlightPanel
from .outputs import Outputs
from .pictures import Look, model_classes
from .player import Player
from .recording import Recording
from .scanning import Scanning
from .share_plot import SharePlot

if TYPE_CHECKING:
    from ..commands import Commands
    from ..window import MainWindow


class Timeline(QWidget):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__()
        self._window, self._workspace = window, window.workspace
        workspace = window.workspace
        self.recording = recording = Recording(workspace)
        self.player = player = Player(workspace, recording, window.canvas, window.segmenting)
        self.scanning, self.outputs = (
            Scanning(workspace, recording, player),
            Outputs(window, workspace, recording, player),
        )
        self.flight = FlightPanel(workspace, recording, player, window.canvas, window.stack)
        self.dock = configured(QDockWidget("Flight"), objectName="Flight", titleBarWidget=QWidget())
        self.dock.setWidget(self.flight)
        self.plot, self.clock = SharePlot(), plain_label()
        self.wanted = configured(QComboBox(), focusPolicy=Qt.FocusPolicy.NoFocus, toolTip="The class to look for")
        self.wanted.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self._bar = configured(QToolBar(iconSize=QSize(20, 20)), styleSheet="QToolBar { padding: 0 4px; }")
        self._of_a_still: list[QAction] = []
        self._was_playing = False
        layout = configured(QVBoxLayout(self), spacing=0)
        layout.setContentsMargins(0, 2, 0, 2)
        layout.addWidget(self.plot)
        layout.addWidget(self._bar)
        self.plot.picked.connect(player.seek)
        self.plot.spanned.connect(recording.set_span)
        self.wanted.currentIndexChanged.connect(self._show_shares)
        window.segmenting.clip_wanted.connect(self.scanning.start)
        for signal in (player.moved, recording.span_changed, workspace.saved):
            signal.connect(self._show_position)
        for signal in (recording.changed, workspace.model_changed, workspace.classes_changed):
            signal.connect(self._list_classes)
        for signal in (self.scanning.changed, workspace.display_changed):
            signal.connect(self._show_shares)
        for signal in (recording.changed, recording.flight_changed):
            signal.connect(self._show_dock)
        self.hide()

    def add_menu(self, commands: "Commands") -> None:
        recording, player, outputs = self.recording, self.player, self.outputs
        menu = self._window.menuBar().addMenu("V&ideo")
        add = partial(commands.add, menu, needs=lambda: recording.index is not None)
        self.play = add("&Play", player.toggle, "K", "play")
        self.back = add("Pre&vious frame", partial(player.step, -1), ",", "step-backward")
        self.forward = add("&Next frame", partial(player.step, 1), ".", "step-forward")
        menu.addSeparator()
        self.scan = add("Plot the &classes of every frame", self.scanning.start, "", "chart-areaspline")
        self.find_back = add("Previous frame with the class", partial(self._find, -1), "Shift+J", "chevron-double-left")
        self.find_next = add("Next frame &with the class", partial(self._find, 1), "J", "chevron-double-right")
        self.score = add("Score against a folder of &masks…", outputs.score)
        menu.addSeparator()
        self.start = add("&Start the range here", partial(self._limit, start=True), "I", "contain-start")
        self.end = add("&End the range here", partial(self._limit, start=False), "O", "contain-end")
        self.whole = add("Use &all frames", lambda: recording.set_span(0, None))
        menu.addSeparator()
        self.load = add("Load &telemetry…", self._load_telemetry, needs=lambda: recording.reel)
        self.place = add("P&ut on the map…", outputs.place, "Ctrl+M", "map-marker-path", needs=lambda: recording.flight)
        menu.addSeparator()
        self.export_video = add("Export the &overlay video…", outputs.export_video)
        self.export_shares = add("Export the class s&hares…", outputs.export_shares)
        self.export_masks = add("Export mas&ks…", outputs.export_masks)
        self.export_track = add("Export the t&rack…", outputs.export_track, needs=lambda: recording.flight)

        self._bar.addActions([self.back, self.play, self.forward])
        self._bar.addWidget(self.clock)
        self.clock.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self._bar.addActions([self.start, self.end])
        self._bar.addSeparator()
        self._bar.addActions([self.scan, self.find_back])
        self._bar.addWidget(self.wanted)
        self._bar.addAction(self.find_next)
        self.flight.offer(self.place, self.load)
        self._add_dock()
        # While it plays, the current image is still the frame that it started from, which these must not act on.
        self._of_a_still = [
            commands.export,
            commands.load_truth,
            commands.import_corrections,
            commands.rest,
            commands.done,
        ]
        for action in self._of_a_still:
            action.enabledChanged.connect(self._hold_back)

    def _add_dock(self) -> None:
        beside = self._window.accuracy.parentWidget()
        bench = beside.parentWidget() if beside else None
        assert isinstance(beside, QDockWidget) and isinstance(bench, QMainWindow)
        bench.addDockWidget(bench.dockWidgetArea(beside), self.dock)
        bench.tabifyDockWidget(beside, self.dock)
        beside.raise_()
        self.dock.hide()

    def _show_dock(self) -> None:
        reel, flight = self.recording.reel, self.recording.flight
        wanted = bool(flight or self.recording.why_no_flight or (reel and not reel.stills))
        self.dock.setVisible(wanted)
        if flight:
            self.dock.raise_()
        self._workspace.state_changed.emit()

    def _hold_back(self) -> None:
        for action in self._of_a_still if self.player.playing else ():
            action.setEnabled(False)

    def _show_position(self) -> None:
        reel, workspace, playing = self.recording.reel, self._workspace, self.player.playing
        active = reel is not None and self.recording.index is not None and len(reel.footage) > 1
        if workspace.sheet or not workspace.is_open:
            # A video's strip is there from the start, so that the picture does not jump once the file has been read.
            self.setVisible(active or bool(workspace.sheet and workspace.entry.frame))
        if playing != self._was_playing:
            self._was_playing = playing
            self.play.setText("&Pause" if playing else "&Play")
            self.play.setIcon(icon("pause" if playing else "play"))
            workspace.state_changed.emit()
            self._hold_back()
            if playing and self._window.learning.previewing:
                advice = "Playing uses the model without what was just learnt, until you apply that."
                self._window.notice.tell(advice, self._window.commands.learning.apply)
        if reel is None:
            self.plot.clear()
            self.clock.clear()
            return
        footage, index, truth = reel.footage, self.player.index, self.recording.truth
        marks = [at for at, entry in reel.entries.items() if reel.is_worked_on(entry) and at < len(footage)]
        self.plot.show_position(footage, index, reel.span, [*marks, *list(truth.masks if truth else ())[:500]])
        if footage.continuous:
            times = " / ".join(_clock(footage.seconds(at)) for at in (index, len(footage)))
            self.clock.setText(f"  {times}    Frame {index:,}")
        else:
            self.clock.setText(f"  Photo {index + 1:,} of {len(footage):,}")

    def _list_classes(self) -> None:
        if self.recording.reel:
            classes, chosen = model_classes(self._workspace), self.wanted.currentText()
            with QSignalBlocker(self.wanted):
                self.wanted.clear()
                for position, each in enumerate(classes.legend):
                    if position in classes.from_model:
                        self.wanted.addItem(swatch(each.colour), each.name, position)
                self.wanted.setCurrentIndex(max(0, self.wanted.findText(chosen)))
        self._show_shares()

    def _chosen(self) -> NDArray[np.bool_]:
        """Which of the model's classes the chosen one stands for."""
        count = len(self._workspace.model.card.classes)
        return np.asarray(model_classes(self._workspace).from_model[:count] == self.wanted.currentData())

    def _show_shares(self) -> None:
        if reel := self.recording.reel:
            button = "The chart button" if reel.stills else "Segment"
            self.plot.hint = "" if self.scanning.running else f"{button} plots each class's share of every frame here"
            self.plot.show_shares(reel.footage, self.scanning.shares, Look.of(self._workspace).palette, self._chosen())

    def _find(self, by: int, *, scanned: bool = False) -> None:
        shares, index = self.scanning.shares, self.player.index
        ahead = np.array([np.nan]) if shares is None else shares[index::by, 0]
        found = None if shares is None else next_showing(shares[:, self._chosen()].sum(1), index, by)
        # Frames that have not been seen yet may hold an earlier appearance.
        if found is not None and not np.isnan(ahead[: abs(found - index)]).any():
            self.player.seek(found)
        elif not np.isnan(ahead).any():
            side = "later" if by > 0 else "earlier"
            self._workspace.notice.emit(f"No {side} frame shows {self.wanted.currentText()}.")
        elif self.scanning.running:
            self._workspace.notice.emit("Those frames have not been segmented yet; try again in a moment.")
        elif not scanned:
            self.scanning.start(partial(self._find, by, scanned=True))

    def _limit(self, *, start: bool) -> None:
        if reel := self.recording.reel:
            here, span = self.player.index, reel.span
            if start:
                self.recording.set_span(here, span[-1] if span[-1] >= here else None)
            else:
                self.recording.set_span(span[0] if span[0] <= here else 0, here)

    def _load_telemetry(self) -> None:
        if path := files.choose(self._window, "Load telemetry", files.TELEMETRY):
            self.recording.load_telemetry(path)


def _clock(seconds: float) -> str:
    minutes, milliseconds = divmod(round(1000 * seconds), 60_000)
    return f"{minutes}:{milliseconds / 1000:06.3f}"
