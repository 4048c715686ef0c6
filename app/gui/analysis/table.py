"""A result's figures in the window. Cells are worded as they come into view, so 50,000 rows cost no more than 50."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import QHBoxLayout, QHeaderView, QSizePolicy, QTableView, QWidget

from ....engine.analysis.result import Listing
from ..theme import swatch
from ..widgets import configured, plain_label

Index = QModelIndex | QPersistentModelIndex
_TOP = QModelIndex()


class ListingModel(QAbstractTableModel):
    listing: Listing | None = None

    def rowCount(self, parent: Index = _TOP) -> int:
        return 0 if self.listing is None else len(self.listing)

    def columnCount(self, parent: Index = _TOP) -> int:
        return 0 if self.listing is None else len(self.listing.shown)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.TextAlignmentRole and self.listing is not None:
            return (
                self._alignment(list(self.listing.shown)[section]) if orientation == Qt.Orientation.Horizontal else None
            )
        shown = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return list(self.listing.shown.values())[section] if shown and self.listing is not None else None

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        listing = self.listing
        assert listing is not None
        column = list(listing.shown)[index.column()]
        if role == Qt.ItemDataRole.DisplayRole:
            return listing.text(column, index.row())
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return self._alignment(column)
        if role == Qt.ItemDataRole.DecorationRole and listing.style and index.column() == 0:
            colour = listing.style.colours.get(listing.columns[listing.style.column][index.row()])
            return swatch(colour).pixmap(10) if colour else None
        return None

    def _alignment(self, column: str) -> Qt.AlignmentFlag:
        numeric = self.listing is not None and self.listing.is_numeric(column)
        return (Qt.AlignmentFlag.AlignRight if numeric else Qt.AlignmentFlag.AlignLeft) | Qt.AlignmentFlag.AlignVCenter


class ListingView(QTableView):
    def __init__(self) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.rows = ListingModel(self)
        self.setModel(self.rows)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setTabKeyNavigation(False)
        self.setStyleSheet("QTableView { border: 1px solid palette(mid); border-radius: 4px; }")
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.horizontalHeader().setResizeContentsPrecision(30)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setStretchLastSection(True)

    def show_listing(self, listing: Listing | None) -> None:
        if listing is self.rows.listing:
            self.viewport().update()
            return
        self.rows.beginResetModel()
        self.rows.listing = listing
        self.rows.endResetModel()
        self.resizeColumnsToContents()


class Headlines(QWidget):
    """Where the room ends, a name is cut off and never a number."""

    def __init__(self) -> None:
        super().__init__()
        self.names = plain_label(faint=True)
        self.names.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.values = configured(plain_label(), alignment=Qt.AlignmentFlag.AlignRight, styleSheet="font-weight: 600")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(2, 2, 2, 2)
        layout.addWidget(self.names, 1)
        layout.addWidget(self.values)

    def show_figures(self, figures: dict[str, str]) -> None:
        self.names.setText("\n".join(" ".join(name.split()) for name in figures))
        self.values.setText("\n".join(figures.values()))
        self.setVisible(bool(figures))
