"""The timeline's track: the classes' shares stacked over time, with the playhead."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPainterPath, QPaintEvent, QPolygonF
from PySide6.QtWidgets import QWidget

from ....engine.video.footage import Footage
from ....engine.video.reel import LEAST_SHARE, Shares
from ..canvas.decorations import draw_cased
from ..canvas.tiles import to_image

_MARGIN, _MARKS, _STRIP = 6, 7, 5
_COLUMNS, _LEVELS = 1200, 120


class SharePlot(QWidget):
    """Marks above it are frames that were worked on. The strip below it is where the chosen class shows."""

    picked = Signal(int)
    spanned = Signal(int, int)

    def __init__(self) -> None:
        super().__init__()
        self._footage: Footage | None = None
        self._index, self._span = 0, range(0)
        self._marks: list[int] = []
        self._stack: QImage | None = None
        self._strip: QImage | None = None
        self._anchor: int | None = None
        self.hint = ""
        self.setFixedHeight(58)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip("Drag to scrub. Drag with Shift to choose a time range.")

    def clear(self) -> None:
        self._footage = self._stack = self._strip = None
        self.update()

    def show_position(self, footage: Footage, index: int, span: range, marks: Iterable[int]) -> None:
        self._footage, self._index, self._span, self._marks = footage, index, span, list(marks)
        self.update()

    def show_shares(
        self, footage: Footage, shares: Shares | None, palette: NDArray[np.uint8], chosen: NDArray[np.bool_]
    ) -> None:
        """``palette`` and ``chosen`` are by the model's positions."""
        self._stack = self._strip = None
        if shares is not None and shares.shape == (len(footage), len(chosen)) and not np.isnan(shares[:, 0]).all():
            edges = np.linspace(0, footage.seconds(len(footage)), _COLUMNS, endpoint=False)
            firsts = np.searchsorted(footage.times_s, edges, "right") - 1
            known = np.nan_to_num(shares)
            sums = np.add.reduceat(known, firsts)
            tops = np.cumsum(sums, 1) / sums.sum(1, keepdims=True).clip(1e-9)
            levels = np.linspace(1, 0, 2 * _LEVELS + 1)[1::2]
            self._stack = to_image(palette[(levels[:, None, None] > tops).sum(2)])
            shown = np.maximum.reduceat(known[:, chosen].sum(1), firsts) >= LEAST_SHARE
            self._strip = to_image((shown[:, None] * palette[chosen.argmax()])[None])
        self.update()

    def x_of(self, index: int) -> float:
        footage = self._footage
        assert footage is not None
        return self._track.left() + self._track.width() * footage.seconds(index) / footage.seconds(len(footage))

    @property
    def _track(self) -> QRectF:
        return QRectF(self.rect()).adjusted(_MARGIN, _MARKS + 1, -_MARGIN, -_STRIP - 3)

    def paintEvent(self, event: QPaintEvent) -> None:
        track, colours = self._track, self.palette()
        with QPainter(self) as painter:
            painter.fillRect(track, colours.alternateBase())
            if self._footage is None:
                return
            if self._stack and self._strip:
                painter.drawImage(QRectF(track.left(), track.bottom() + 2, track.width(), _STRIP), self._strip)
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.drawImage(track, self._stack)
            veil = QColor(colours.window().color())
            veil.setAlpha(190)
            for left, right in (
                (track.left(), self.x_of(self._span.start)),
                (self.x_of(self._span.stop), track.right()),
            ):
                painter.fillRect(QRectF(left, track.top(), right - left, track.height()), veil)
            if self._stack is None:
                painter.setPen(colours.placeholderText().color())
                painter.drawText(track, Qt.AlignmentFlag.AlignCenter, self.hint)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colours.highlight())
            for x in {round(self._middle_of(index)) for index in self._marks}:
                painter.drawPolygon(QPolygonF([QPointF(x - 4, 0), QPointF(x + 4, 0), QPointF(x, _MARKS)]))
            playhead = QPainterPath(QPointF(self._middle_of(self._index), 2))
            playhead.lineTo(self._middle_of(self._index), self.height() - 2)
            draw_cased(painter, playhead)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._anchor = self._index_at(event) if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else None
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        index = self._index_at(event)
        if self._anchor is not None:
            self.spanned.emit(*sorted((self._anchor, index)))
        if index != self._index:
            self.picked.emit(index)

    def _middle_of(self, index: int) -> float:
        return (self.x_of(index) + self.x_of(index + 1)) / 2

    def _index_at(self, event: QMouseEvent) -> int:
        footage, share = self._footage, (event.position().x() - self._track.left()) / self._track.width()
        return footage.index_at(share * footage.seconds(len(footage))) if footage else 0
