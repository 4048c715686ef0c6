"""The Analysis tab."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QModelIndex, QSignalBlocker, Qt, QTimer
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDockWidget,
    QHBoxLayout,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from ....engine.analysis.conclusions import decided_listing
from ....engine.analysis.result import Result
from ....engine.analysis.sample import Sample
from ....engine.analysis.settings import KINDS, AccuracySettings, Settings
from ....engine.analysis.stamps import EARLIER
from ....engine.report.drawing import map_layers
from ....engine.units import counted
from ....engine.vectors.layer import is_vector
from ..canvas.layers import IMAGERY, REFERENCE
from ..dialogs import files
from ..dialogs.messages import ask
from ..tools.tool import Tool
from ..widgets import configured, plain_label
from .analyses import Analyses
from .dialogs import DIALOGS, PointsDialog, SampleDialog, SettingsDialog
from .notes import Notes
from .overlays import Overlays
from .queues import grade_queue, label_queue, land_use_queue
from .report_dialog import ReportDialog
from .review import Review
from .shifting import ShiftTool
from .table import Headlines, ListingView

if TYPE_CHECKING:
    from ..commands import Commands
    from ..window import MainWindow

_PURPOSES = {
    "areas": "Hectares, share and objects per class: overall, or per parcel, district or grid cell. Rules turn a "
    "zone's shares into its land use.",
    "change": "What changed since an earlier map: a from–to matrix, and a polygon for each change.",
    "flood": "The flooded ground, and the buildings and roads that the water reaches.",
    "damage": "Buildings ranked by how much of each is no longer seen, for you to step through and grade. It is a "
    "screening, not an assessment.",
    "accuracy": "How good is a map that has no ground truth? Label a random sample of points, and get areas and "
    "accuracies with 95% intervals.",
}
_REVIEWS = {"areas": "Override land use", "damage": "Step through and grade", "accuracy": "Label the points"}
_EXPORTS = (
    "All tables (*.xlsx);;The table on show (*.csv);;All map layers (*.gpkg);;The layer on show (*.shp *.geojson *.fgb)"
)
_WARNING = "background: #fff1cf; color: #6b4300; padding: 6px; border-radius: 4px;"


class AnalysisPanel(QWidget):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__()
        self._window, self._workspace = window, window.workspace
        self.analyses, self.overlays = Analyses(window.workspace), Overlays(window)
        self._in_sight = False
        self._outshone: Result | None = None
        self._shifter = ShiftTool(window.workspace, self.analyses, lambda: window.use_tool(Tool(window.workspace)))

        self.kind, self.tables, self.view, self.review = QComboBox(), QComboBox(), ListingView(), Review(window)
        for kind, title in KINDS.items():
            self.kind.addItem(title, kind)
        self.tables.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.message, self.warning, self.shift_text = (plain_label(faint=at != 1, wrap=True) for at in range(3))
        self.warning.setStyleSheet(_WARNING)
        self.set_up, self.run, self.step, self.take_points = (
            QPushButton(),
            QPushButton(),
            QPushButton(),
            QPushButton("Import points…"),
        )
        self.shift, self.export, self.report = QPushButton("Shift map"), QPushButton("Export…"), QPushButton("Report…")
        self.shift.setToolTip("Move the map onto your layers, by matching points")
        self.swipe = configured(QCheckBox("Swipe between the dates"), focusPolicy=Qt.FocusPolicy.NoFocus)
        self.headlines, self.notes = Headlines(), Notes()
        self._lay_out()

        self.kind.currentIndexChanged.connect(self._change_kind)
        self.tables.activated.connect(self._refresh)
        self.view.selectionModel().currentRowChanged.connect(self._go_to_row)
        self.view.installEventFilter(self.review)
        self.review.stepped.connect(self._follow_review)
        self.review.toggled.connect(self._refresh)
        self.swipe.clicked.connect(self._swipe)
        for button, action in (
            (self.set_up, self._set_up), (self.run, self._run), (self.step, self._step), (self.shift, self._shift),
            (self.take_points, partial(self._ask_for_sample, PointsDialog)), (self.export, self._export),
            (self.report, self._report),
        ):  # fmt: skip
            button.clicked.connect(lambda _=False, action=action: action())
        workspace = self._workspace
        workspace.image_changed.connect(self.review.leave)
        workspace.mapped.connect(self._let_the_map_show)
        for signal in (self.analyses.changed, workspace.state_changed, workspace.saved):
            signal.connect(self._refresh)
        self._refresh()

    def add_menu(self, commands: "Commands") -> None:
        add = partial(commands.add, self._window.menuBar().addMenu("A&nalysis"), needs=lambda: self.analyses.has_map)
        for kind, title in KINDS.items():
            add(f"&{title}…" if kind != "accuracy" else "Accuracy &statement…", partial(self._open, kind))
        add("Shift the &map by matching points", self._shift)
        add("&Report…", self._report)
        # The View menu is built after this one.
        QTimer.singleShot(0, self, lambda: commands.swipe.triggered.connect(self._end_swipe))
        dock = self.parentWidget()
        assert isinstance(dock, QDockWidget)
        dock.visibilityChanged.connect(self._come_or_go)

    @property
    def _kind(self) -> str:
        return str(self.kind.currentData())

    @property
    def _result(self) -> Result | None:
        return self.analyses.results.get(self._kind)

    def _lay_out(self) -> None:
        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, 4, 6, 4)
        for row in (
            [self.kind], [self.message], [self.set_up, self.take_points], [self.warning], [self.step], [self.run],
            [self.headlines], [self.review], [self.swipe], [self.tables], [self.view], [], [self.notes],
            [self.shift_text], [self.shift, self.export, self.report],
        ):  # fmt: skip
            line = QHBoxLayout()
            for widget in row:
                line.addWidget(widget)
            layout.addLayout(line, 100 * (row == [self.view])) if row else layout.addStretch(1)

    def _refresh(self) -> None:
        analyses, kind, result, sheet = self.analyses, self._kind, self._result, self._workspace.sheet
        sample, queue = analyses.sample if kind == "accuracy" else None, self.review.queue
        ready, at_rest = analyses.can_run(kind), queue is None
        for at, (each, title) in enumerate(KINDS.items()):
            self.kind.setItemText(at, title + " (stale)" * bool(analyses.stale.get(each)))
        self.message.setText(self._message(sample))
        self.message.setVisible(result is None or sample is not None)
        outdated = "The map was edited after this sample was drawn; draw a new one." * bool(
            sample and analyses.sample_outdated
        )
        warnings = [outdated or analyses.stale.get(kind, ""), *(result.caveats if result else ())]
        self.warning.setText("\n".join(filter(None, warnings)))
        self.warning.setVisible(any(warnings) and at_rest)

        draw = "New sample…" if sample else "Draw a sample…"
        self.set_up.setText(draw if kind == "accuracy" else "Settings…" if result else "Set up and run…")
        self.run.setText("Work out the statement" if sample else "Run again")
        self.step.setText(_REVIEWS.get(kind, ""))
        fresh = result is not None and not analyses.stale.get(kind)
        for button, shown in (
            (self.set_up, True),
            (self.take_points, kind == "accuracy"),
            (self.run, not fresh and bool(any(sample.labels) if sample else result)),
            (self.step, bool(sample or (result and decided_listing(result)))),
        ):
            button.setVisible(shown and at_rest)
            button.setEnabled(ready)
        self.swipe.setVisible(bool(result and any(each.role == EARLIER for each in result.inputs)))
        self.swipe.setChecked(self.overlays.swiping)
        moved = analyses.shift and sheet and analyses.shift.text(on_ground=sheet.imagery.grid.crs is not None)
        self.shift_text.setText(f"For the analyses, the map is shifted {moved}.")
        self.shift_text.setVisible(bool(moved))
        self.shift.setEnabled(sheet is not None)
        self.export.setEnabled(bool(result or sample))
        self.report.setEnabled(bool(analyses.results))
        self._show_result(None if queue and queue.blind else result)
        self.notes.show_result(result if at_rest else None)
        self._show_on_map()

    def _message(self, sample: Sample | None) -> str:
        if self.analyses.is_running(self._kind):
            return "Working…"
        if sample:
            return (
                f"{len(sample.labels) - sample.labels.count(''):,} of {counted(len(sample.labels), 'point')} labelled."
            )
        return _PURPOSES[self._kind] + ("" if self.analyses.has_map else "\n\nSegment the image first.")

    def _show_result(self, result: Result | None) -> None:
        self.headlines.show_figures(result.headlines if result else {})
        listings = {each.name: each for each in result.listings if each.shown} if result else {}
        if list(listings) != [self.tables.itemData(at) for at in range(self.tables.count())]:
            self.tables.clear()
        for at, (name, listing) in enumerate(listings.items()):
            self.tables.setItemText(at, listing.title) if at < self.tables.count() else self.tables.addItem(
                listing.title, name
            )
        if self.review.queue:
            self.tables.setCurrentIndex(0)
        self.tables.setVisible(bool(listings) and not self.review.queue)
        self.view.setVisible(bool(listings))
        self.view.show_listing(listings.get(self.tables.currentData()))

    def _show_on_map(self) -> None:
        """A result's layers take the place of the model's map, for as long as the tab is in front."""
        queue, shifting = self.review.queue, self._window.canvas.tool is self._shifter
        blind = bool(queue and queue.blind)
        result = self._result if self._in_sight and not (blind or shifting or self.overlays.swiping) else None
        hollow = bool(queue and not queue.free_text)
        self.overlays.show(result, stale=bool(self.analyses.stale.get(self._kind)), hollow=hollow)
        if blind:
            keys = [layer.key for layer in self._window.stack.layers if layer.key != IMAGERY]
            self.overlays.cover([key for key in keys if not key.startswith(REFERENCE) or is_vector(Path(key))])
        else:
            in_front = result is not None and result is not self._outshone and map_layers(result)
            self.overlays.cover(["prediction"] if in_front or queue or shifting or self.overlays.swiping else [])
        self._window.status.under_pointer.setVisible(not blind)

    def _come_or_go(self, visible: bool) -> None:
        self._in_sight = visible
        if not visible:
            self.review.leave()
            self._end_swipe()
        self._refresh()

    def _let_the_map_show(self) -> None:
        self._outshone = self._result
        self._refresh()

    def _change_kind(self) -> None:
        self.review.leave()
        self._end_swipe()

    def _open(self, kind: str) -> None:
        self._window.show_panel(self)
        self.kind.setCurrentIndex(self.kind.findData(kind))
        if self.analyses.can_run(kind) and not (kind == "accuracy" and self.analyses.sample):
            self._set_up()

    def _settings(self) -> Settings | None:
        kind = self._kind
        return self.analyses.stored(kind, DIALOGS[kind][1]) if kind in DIALOGS else AccuracySettings()

    def _set_up(self) -> None:
        if self._kind in DIALOGS:
            DIALOGS[self._kind][0](self._window, self._workspace, self._settings(), self._run).open()
        else:
            self._ask_for_sample(SampleDialog)

    def _run(self, settings: Settings | None = None) -> None:
        self.review.leave()
        self._end_swipe()
        if settings := settings or self._settings():
            self._window.learning.despite_preview("analysis", "Run", partial(self.analyses.run, self._kind, settings))
        else:
            self._set_up()

    def _ask_for_sample(self, dialog: type[SettingsDialog]) -> None:
        def arrived(sample: Sample) -> None:
            old = self.analyses.sample
            if old and any(old.labels) and (old.x, old.y, old.digest) != (sample.x, sample.y, sample.digest):
                labels = counted(len(old.labels) - old.labels.count(""), "label")
                question = f"The new sample replaces the present one, with its {labels}."
                ask(self._window, question, "Replace", partial(use, sample))
            elif dialog is PointsDialog or not (old and any(old.labels)):
                use(sample)
            else:
                self._workspace.notice.emit("That is the present sample, so its labels stay.")

        def use(sample: Sample) -> None:
            self.analyses.use_sample(sample)
            if any(sample.labels):
                self.analyses.run("accuracy", AccuracySettings())

        dialog(
            self._window, self._workspace, None, lambda settings: self.analyses.make_sample(settings, arrived)
        ).open()

    def _step(self) -> None:
        if self._kind == "areas":
            uses = [use for use, _ in getattr(self._settings(), "rules", [])]
            row = max(self.view.currentIndex().row(), 0) if self.tables.currentIndex() == 0 else 0
            self.review.start(land_use_queue(self.analyses, uses), row)
        else:
            self.review.start(*(grade_queue if self._kind == "damage" else label_queue)(self.analyses))

    def _follow_review(self, row: int) -> None:
        with QSignalBlocker(self.view.selectionModel()):
            self.view.selectRow(row)
        self.view.scrollTo(self.view.rows.index(row, 0))
        self.view.viewport().update()

    def _go_to_row(self, index: QModelIndex) -> None:
        listing, result = self.view.rows.listing, self._result
        if self.review.queue:
            self.review.go(index.row())
        elif index.isValid() and result and listing is not None and listing.shapes is not None:
            self.review.look_at(listing.shapes[index.row()], result.thumbnail.shift)
            self.view.setFocus()

    def _swipe(self, on: bool) -> None:
        earlier, result = getattr(self._settings(), "before", None), self._result
        self.overlays.swipe(earlier if on else None, result.thumbnail.shift if result else (0, 0))
        self._refresh()

    def _end_swipe(self) -> None:
        self.overlays.swipe(None)
        self._refresh()

    def _shift(self) -> None:
        self._window.show_panel(self)
        self._window.commands.tools[Tool.title].setChecked(True)
        self._window.use_tool(self._shifter)
        self._refresh()
        if not self._workspace.entry.references:
            text = "Add the layer that the map should fit, such as the cadastre, to click its corners."
            self._window.notice.tell(text, self._window.commands.reference)

    def _export(self) -> None:
        """Until all points are labelled, it is they that go out, so that they can be labelled elsewhere."""
        kind = self._kind
        if kind == "accuracy" and self.analyses.sample and (self._result is None or "" in self.analyses.sample.labels):
            kind = "sample"
        stem = f"{Path(self._workspace.entry.name).stem}-{kind}"
        if path := files.choose_new(
            self, "Export the points" if kind == "sample" else "Export", _EXPORTS, f"{stem}.xlsx"
        ):
            self.analyses.export(kind, path, None if kind == "sample" else self.tables.currentData())

    def _report(self) -> None:
        if self.analyses.results:
            ReportDialog(self._window, self.analyses, f"{Path(self._workspace.entry.name).stem}-report").open()
        else:
            self._window.show_panel(self)
            self._workspace.notice.emit("Run an analysis first; the report has a section for each.")
