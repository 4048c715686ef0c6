"""The polygons that an export would give for the middle of the view."""

from dataclasses import astuple, replace

import shapely
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen, QPixmap, QPolygonF
from PySide6.QtWidgets import QLabel, QVBoxLayout, QWidget
from rasterio import Affine

from ....engine.box import Box
from ....engine.export import SheetExport
from ....engine.maps.sheet import CorrectedMap, Sheet
from ....engine.units import counted
from ....engine.vectors.options import PolygonOptions
from ..jobs import Job, Jobs
from ..widgets import plain_label

_SIDE_PX = 340
_MAP_PIXELS = 260


class PolygonPreview(QWidget):
    def __init__(self, jobs: Jobs, sheet: Sheet, view: Box) -> None:
        super().__init__()
        self._jobs, self._sheet = jobs, sheet
        self._job: Job | None = None
        whole, reach = sheet.imagery.grid.box, min(_MAP_PIXELS * sheet.factor // 2, 1024)
        column = max(min((view.left + view.right) // 2, whole.right - reach), reach)
        row = max(min((view.top + view.bottom) // 2, whole.bottom - reach), reach)
        self._box = Box(column, row, column, row).grown(reach) & whole
        self._picture, self.caption = QLabel(), plain_label(faint=True)
        self._picture.setFixedSize(_SIDE_PX, _SIDE_PX)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._picture)
        layout.addWidget(self.caption)

    def show_export(self, export: SheetExport) -> None:
        self.stop()
        sheet, part = self._sheet, replace(export, area=shapely.box(*astuple(self._box)))
        ratio = self.devicePixelRatioF()
        self._job = self._jobs.start(
            None,
            lambda _: _draw(part.source(sheet), part.effective_options, ratio),
            self._show,
            lambda error: self.caption.setText(str(error)),
        )

    def stop(self) -> None:
        if self._job:
            self._job.abandon()

    def _show(self, drawn: tuple[QImage, str]) -> None:
        self._picture.setPixmap(QPixmap.fromImage(drawn[0]))
        self.caption.setText(drawn[1])


def _draw(source: CorrectedMap, options: PolygonOptions, ratio: float) -> tuple[QImage, str]:
    # Imported here, on the worker's thread, because SciPy takes a while.
    from ....engine.vectors.polygons import trace_polygons
    from ....engine.vectors.squaring import squared

    legend = source.legend
    image = QImage(round(_SIDE_PX * ratio), round(_SIDE_PX * ratio), QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(Qt.GlobalColor.transparent)
    to_image = Affine.scale(image.width() / max(source.grid.box.shape)) @ ~source.grid.transform
    parts = list(trace_polygons(source, options)) if options.classes != [] else []

    def path_of(polygon: shapely.Polygon) -> QPainterPath:
        path = QPainterPath()
        for ring in shapely.get_rings(polygon):
            path.addPolygon(QPolygonF([QPointF(*(to_image @ corner)) for corner in ring.coords]))
        return path

    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(0, 0, 0, 150), 0.8 * ratio))
        for part in parts:
            for polygon, position in zip(part.polygons, part.classes, strict=True):
                painter.setBrush(QColor(legend[position].colour))
                painter.drawPath(path_of(polygon))
        for part in parts if options.square else ():
            for polygon in squared(
                part.where(part.classes == legend.position(options.square or "")), source.grid
            ).polygons:
                painter.strokePath(path_of(polygon), QPen(QColor("white"), 1.6 * ratio))
    image.setDevicePixelRatio(ratio)
    corners = sum(int(shapely.get_num_coordinates(part.polygons).sum()) for part in parts)
    count = sum(len(part.polygons) for part in parts)
    return image, f"The middle of the view: {counted(count, 'polygon')}, {corners:,} vertices"
