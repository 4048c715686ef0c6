"""The confusion matrix as a heat map whose cells can be clicked."""

from itertools import product

from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from ....engine.analysis.scores import Scores
from ..theme import ACCENT
from ..widgets import plain_tip

_MARGIN = 16
_LARGEST_CELL = 46
_WRONG, _UNKNOWN = QColor("#d6336c"), "#888888"


class ConfusionMap(QWidget):
    """Each cell shows its share of the row. Rows and columns are headed by their classes' colours."""

    chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._scores: Scores | None = None
        self._colours: dict[str, str] = {}
        self._lit: tuple[int, int] | None = None
        policy = QSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        self.setMouseTracking(True)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def show_scores(self, scores: Scores, colours: dict[str, str], lit: tuple[int, int] | None) -> None:
        self._scores, self._colours, self._lit = scores, colours, lit
        self.updateGeometry()
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(220, 220)

    def heightForWidth(self, width: int) -> int:
        return min(width, _MARGIN + _LARGEST_CELL * self._count, 270)

    def cell_rect(self, row: int, column: int) -> QRectF:
        side = self._side
        return QRectF(_MARGIN + column * side, _MARGIN + row * side, side, side)

    @property
    def _count(self) -> int:
        return len(self._scores.labels) if self._scores else 1

    @property
    def _side(self) -> float:
        return (min(self.heightForWidth(self.width()), self.height()) - _MARGIN - 1) / self._count

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._scores is None:
            return
        shares, gap = self._scores.row_shares, min(1.0, self._side / 10)
        with QPainter(self) as painter:
            font = painter.font()
            font.setPointSizeF(0.85 * font.pointSizeF())
            painter.setFont(font)
            for index, label in enumerate(self._scores.labels):
                colour, cell = QColor(self._colours.get(label, _UNKNOWN)), self.cell_rect(index, index)
                painter.fillRect(QRectF(2, cell.top(), 10, cell.height() - gap), colour)
                painter.fillRect(QRectF(cell.left(), 2, cell.width() - gap, 10), colour)
            for row, column in product(range(self._count), repeat=2):
                share, rect = shares[row, column], self.cell_rect(row, column).adjusted(0, 0, -gap, -gap)
                heat = QColor(ACCENT if row == column else _WRONG)
                heat.setAlphaF(share**0.6)
                painter.fillRect(rect, self.palette().base())
                painter.fillRect(rect, heat)
                if share >= 0.005 and rect.width() > 18:
                    painter.setPen(QColor("white") if share > 0.5 else self.palette().text().color())
                    painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, f"{100 * share:.0f}")
            if self._lit:
                painter.setPen(QPen(self.palette().text().color(), 2))
                painter.drawRect(self.cell_rect(*self._lit).adjusted(0, 0, -1, -1))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        cell, scores = self._cell_at(event.position()), self._scores
        if cell and scores:
            true, mapped = (scores.labels[index] for index in cell)
            self.setToolTip(plain_tip(f"{scores.row_shares[cell]:.1%} of the true {true} is mapped as {mapped}"))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if cell := self._cell_at(event.position()):
            self.chosen.emit(None if cell == self._lit else cell)

    def _cell_at(self, position: QPointF) -> tuple[int, int] | None:
        row, column = (int((value - _MARGIN) // self._side) for value in (position.y(), position.x()))
        return (row, column) if min(row, column) >= 0 and max(row, column) < self._count else None
