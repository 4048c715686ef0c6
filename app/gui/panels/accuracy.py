"""Scores against ground truth: the model alone and the corrected map, side by side."""

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRectF, QSize, Qt
from PySide6.QtGui import QAction, QColor, QPainter
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QHeaderView,
    QPushButton,
    QScrollArea,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from ....engine.analysis.scores import Scores, percent
from ..flows.scoring import Scoring
from ..theme import ACCENT, swatch
from ..widgets import configured, fit_height, plain_label, plain_tip
from ..workspace import Workspace
from .confusion import ConfusionMap

_MEASURES = {"IoU": "iou", "Precision": "precision", "Recall": "recall", "F1": "f1"}
_MEANS = {"mIoU": "miou", "mPA": "mpa", "Overall accuracy": "oa"}


class _Bars(QStyledItemDelegate):
    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        if fraction := index.data(Qt.ItemDataRole.UserRole):
            bar, colour = QRectF(option.rect).adjusted(2, 2, -2, -2), QColor(ACCENT)
            bar.setWidth(bar.width() * fraction)
            colour.setAlpha(95)
            painter.fillRect(bar, colour)
        super().paint(painter, option, index)


class AccuracyPanel(QScrollArea):
    def __init__(self, workspace: Workspace, scoring: Scoring) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._workspace, self._scoring = workspace, scoring
        self.message = plain_label(faint=True, wrap=True)
        self._buttons = QHBoxLayout()
        self._match = QPushButton("Match classes…")
        self.load = QPushButton("Load ground truth…")
        self._buttons.addWidget(self.load)
        self._buttons.addWidget(self._match)

        self._measure, self.which = QComboBox(), QComboBox()
        self._measure.addItems(list(_MEASURES))
        self.which.addItems(["Model", "Corrected"])
        self.which.setCurrentIndex(1)
        self.table = configured(
            QTreeWidget(), rootIsDecorated=False, uniformRowHeights=True, columnCount=3, iconSize=QSize(12, 12)
        )
        self.table.setHeaderLabels(["", "Model", "Corrected"])
        self.table.setItemDelegate(_Bars(self.table))
        self.table.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        self.table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.table.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.table.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.table.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Fixed)
        self.table.setColumnWidth(0, self.fontMetrics().horizontalAdvance(max(_MEANS, key=len)) + 16)
        self.matrix, self._caption = ConfusionMap(), plain_label(faint=True, wrap=True)

        self._figures = QWidget()
        figures = QVBoxLayout(self._figures)
        figures.setContentsMargins(0, 0, 0, 0)
        for title, choice, content in (
            ("Per class, in %", self._measure, self.table),
            ("Confusion, in %", self.which, self.matrix),
        ):
            heading = QHBoxLayout()
            heading.addWidget(plain_label(title), 1)
            heading.addWidget(choice)
            figures.addLayout(heading)
            figures.addWidget(content)
        figures.addWidget(self._caption)
        page = QWidget()
        layout = QVBoxLayout(page)
        layout.setContentsMargins(2, 6, 6, 4)
        layout.addWidget(self._figures)
        layout.addWidget(self.message)
        layout.addLayout(self._buttons)
        layout.addStretch()
        self.setWidget(page)

        self._measure.currentIndexChanged.connect(self._refresh)
        self.which.currentIndexChanged.connect(lambda index: scoring.show_corrected(index == 1))
        self.matrix.chosen.connect(scoring.light)
        scoring.changed.connect(self._refresh)
        self._refresh()

    def offer(self, load: QAction, match: QAction) -> None:
        self.load.clicked.connect(load.trigger)
        self._match.clicked.connect(match.trigger)

    def _refresh(self) -> None:
        sheet, result = self._workspace.sheet, self._scoring.result
        truth = self._workspace.entry.truth if sheet else None
        scores = result.scores if result else {}
        self._figures.setVisible(bool(scores))
        self._match.setVisible(bool(scores or (result and result.unmatched)))
        self.load.setText("Other truth…" if truth else "Load ground truth…")
        if not (sheet and scores):
            waiting = "The ground truth is loaded. Scores appear once there is a map."
            empty = "Load a class raster, a colour mask or polygons to see each class's IoU and where the map is wrong."
            self.message.setText((result and result.problem) or (waiting if truth else empty))
            self.message.show()
            return
        colours = {each.name: each.colour for each in sheet.classes.legend}
        self._fill_table(scores, colours)
        self.which.setVisible(len(scores) > 1)
        shown, cell = scores.get(self.which.currentText()) or next(iter(scores.values())), self._scoring.cell
        self.matrix.show_scores(shown, colours, cell)
        lit = cell and f"Lit on the map: true {shown.labels[cell[0]]} mapped as {shown.labels[cell[1]]}."
        self._caption.setText(lit or "Rows are the truth, columns the map. Click a cell to see it on the map.")
        self.message.setText(" ".join(shown.notes))
        self.message.setVisible(bool(shown.notes))

    def _fill_table(self, scores: dict[str, Scores], colours: dict[str, str]) -> None:
        measure, table = _MEASURES[self._measure.currentText()], self.table
        first = next(iter(scores.values()))
        rows = [
            (name, {title: getattr(each.classes[name], measure) for title, each in scores.items()})
            for name in first.classes
            if name in first.labels
        ]
        means = [(name, {title: getattr(each, key) for title, each in scores.items()}) for name, key in _MEANS.items()]
        table.clear()
        bold = table.font()
        bold.setBold(True)
        for index, (name, values) in enumerate(rows + means):
            item = QTreeWidgetItem(table, [name])
            item.setToolTip(0, plain_tip(name))
            for column, title in enumerate(("Model", "Corrected"), 1):
                table.setColumnHidden(column, title not in scores)
                item.setText(column, percent(values.get(title)))
                item.setData(column, Qt.ItemDataRole.UserRole, values.get(title) if index < len(rows) else None)
            if index < len(rows):
                item.setIcon(0, swatch(colours.get(name, "#888888")))
            for column in range(3 * (index == len(rows))):
                item.setFont(column, bold)
        fit_height(table)
