"""The curves of a running training."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from ....training.learning.news import News
from ..theme import ACCENT

_SCORE = QColor("#d9822b")
_MOST_POINTS = 120


class Curves(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(110)
        self._news: list[News] = []

    def show_news(self, news: list[News]) -> None:
        self._news = news
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        losses = np.array([(each.share, each.loss) for each in self._news if each.loss is not None]).reshape(-1, 2)
        scores = np.array([(each.share, each.miou) for each in self._news if each.miou is not None]).reshape(-1, 2)
        if len(losses):
            parts = np.array_split(losses, min(-(-len(losses) // 4), _MOST_POINTS))
            losses = np.array([part.mean(0) for part in parts])
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(self.palette().mid().color())
            painter.setBrush(self.palette().base())
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 4, 4)
            titles = QRectF(self.rect()).adjusted(8, 4, -8, 0)
            plot = titles.adjusted(0, self.fontMetrics().height() + 4, 0, -8)
            for points, top, colour, title, side in (
                (losses, losses[:, 1].max(initial=1e-6), ACCENT, "Loss {:.2f}", Qt.AlignmentFlag.AlignLeft),
                (scores * (1, 100), 100, _SCORE, "Held-out mIoU {:.0f}", Qt.AlignmentFlag.AlignRight),
            ):
                if len(points):
                    painter.setPen(QPen(colour, 1.6))
                    painter.drawText(titles, side, title.format(points[-1, 1]))
                    painter.drawPolyline(
                        [
                            QPointF(plot.left() + x * plot.width(), plot.bottom() - y / top * plot.height())
                            for x, y in points
                        ]
                    )
