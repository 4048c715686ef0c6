"""The export dialog, with a preview of the polygons."""

from functools import partial
from pathlib import Path

import shapely
from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFileDialog,
    QHBoxLayout,
    QListWidget,
    QListWidgetItem,
    QWidget,
)

from ....engine.box import Box
from ....engine.errors import OverflightError
from ....engine.export import POLYGON_ENDINGS, RASTER_ENDINGS, SheetExport, project_inputs
from ....engine.maps.sheet import Sheet
from ....engine.storage.outputs import OutputExists, check_output
from ....engine.units import counted
from ....engine.vectors.options import PolygonOptions
from ..child_process import in_child_process
from ..theme import swatch
from ..widgets import configured
from ..workspace import Workspace
from . import files
from .messages import FormDialog, ask, show_error
from .polygon_preview import PolygonPreview

_FORMATS = {
    ".gpkg": "Polygons: GeoPackage",
    ".shp": "Polygons: Shapefile",
    ".geojson": "Polygons: GeoJSON",
    ".fgb": "Polygons: FlatGeobuf",
    ".tif": "Class map: GeoTIFF",
    ".csv": "Table of areas: CSV",
    ".xlsx": "Table of areas: Excel",
}


class ExportDialog(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, sheet: Sheet, view: Box) -> None:
        super().__init__(parent, "Export", "Export")
        self._workspace, self._sheet = workspace, sheet
        self.format, self.content, self.extent = QComboBox(), QComboBox(), QComboBox()
        for ending, title in _FORMATS.items():
            self.format.addItem(title, ending)
        self.content.addItems(["The map, with corrections", *["Only the corrections"] * bool(sheet.painting.paints)])
        self._extents = {
            "The whole image": None,
            "The current view": shapely.box(view.left, view.top, view.right, view.bottom),
        }
        if workspace.area is not None:
            self._extents["The drawn area"] = workspace.area
        self.extent.addItems(list(self._extents))
        self.path = files.FileField(
            str(files.last_folder() / f"{Path(sheet.imagery.name).stem}-map.gpkg"), "", self._browse
        )

        self.classes = configured(QListWidget(), maximumHeight=170, iconSize=QSize(14, 14))
        for each in sheet.classes.legend:
            QListWidgetItem(swatch(each.colour), each.name, self.classes).setCheckState(Qt.CheckState.Checked)
        on_ground = sheet.imagery.grid.crs is not None
        self.simplify = _optional(" m" if on_ground else " px", 0.1, "Automatic: just the pixel stairs")
        self.min_area = _optional(" m²" if on_ground else " px", 1, "Automatic: the model's, per class")
        self.square = QCheckBox("Add a layer of squared outlines for")
        self.square_class = QComboBox()
        self.square_class.addItems(sheet.classes.legend.names)
        self.square_class.setCurrentIndex(sheet.classes.find("building") or 0)
        squaring = QHBoxLayout()
        squaring.addWidget(self.square)
        squaring.addWidget(self.square_class, 1)
        rows = {
            "Format": self.format,
            "File": self.path,
            "What": self.content,
            "Where": self.extent,
            "Classes": self.classes,
        }
        for title, widget in (rows | {"Simplify by": self.simplify, "Minimum area": self.min_area}).items():
            self.form.addRow(title, widget)
        self.form.addRow(squaring)

        self.preview = PolygonPreview(workspace.jobs, sheet, view)
        self.column.removeItem(self.form)
        self.form.setParent(None)
        body = configured(QHBoxLayout(), spacing=14)
        body.addLayout(self.form, 1)
        body.addWidget(self.preview, alignment=Qt.AlignmentFlag.AlignTop)
        self.column.insertLayout(0, body)
        self.setMinimumWidth(820)

        self._soon = QTimer(self, singleShot=True, interval=200)
        self._soon.timeout.connect(self._refresh)
        self.format.currentIndexChanged.connect(self._follow_format)
        self.path.line.textChanged.connect(self._follow_path)
        for signal in (
            self.classes.itemChanged, self.simplify.valueChanged, self.min_area.valueChanged, self.square.toggled,
            self.square_class.currentIndexChanged, self.content.currentIndexChanged, self.format.currentIndexChanged,
        ):  # fmt: skip
            signal.connect(lambda *_: self._soon.start())
        self.finished.connect(self.preview.stop)
        self._refresh()

    def accept(self) -> None:
        self._follow_format()
        self._workspace.save()
        output = files.last_folder() / Path(self.path.value or "").expanduser()
        try:
            check_output(output, overwrite=False, inputs=project_inputs(self._workspace.project.folder))
        except OutputExists as exists:
            ask(self, f"{exists.path.name} exists already. Replace it?", "Replace", partial(self._start, output))
        except OverflightError as error:
            show_error(self, error)
        else:
            self._start(output)

    def _start(self, output: Path) -> None:
        workspace, export = self._workspace, self._export()
        job = workspace.jobs.start(
            "Exporting",
            lambda job: in_child_process(export.write, (output,), job.progress),
            lambda count: workspace.notice.emit(
                f"Wrote {output}" + ("." if count is None else f", with {counted(count, 'polygon')}.")
            ),
        )
        job.writes = True
        super().accept()

    def _export(self) -> SheetExport:
        items = [self.classes.item(row) for row in range(self.classes.count())]
        simplify, min_area = (None if box.value() < 0 else box.value() for box in (self.simplify, self.min_area))
        square = self.square.isChecked() and self.format.currentData() == ".gpkg"
        names = [item.text() for item in items if item.checkState() == Qt.CheckState.Checked]
        options = PolygonOptions(simplify, min_area, names, self.square_class.currentText() if square else None)
        return SheetExport(
            self._workspace.project.folder,
            self._sheet.image_id,
            self._workspace.model.card.legend,
            PolygonOptions(0, 0) if self.format.currentData() in RASTER_ENDINGS else options,
            self._extents[self.extent.currentText()],
            only_corrections=self.content.currentIndex() == 1,
        )

    def _refresh(self) -> None:
        ending, export = self.format.currentData(), self._export()
        polygons = ending in POLYGON_ENDINGS
        for widget in (self.classes, self.simplify):
            widget.setEnabled(polygons)
        self.min_area.setEnabled(ending not in RASTER_ENDINGS)
        for control in (self.square, self.square_class):
            control.setEnabled(ending == ".gpkg")
        self.ok.setEnabled(export.options.classes != [] or not polygons)
        self.preview.show_export(export)

    def _browse(self) -> Path | None:
        ending = self.format.currentData()
        name, _ = QFileDialog.getSaveFileName(
            self,
            "Export",
            self.path.value or "",
            f"{_FORMATS[ending]} (*{ending})",
            options=QFileDialog.Option.DontConfirmOverwrite,
        )
        return Path(name) if name else None

    def _follow_format(self) -> None:
        text, ending = self.path.value or "map", self.format.currentData()
        if not text.lower().endswith(ending):
            known = Path(text).suffix.lower() in _FORMATS
            self.path.line.setText((text.rpartition(".")[0] if known else text) + ending)

    def _follow_path(self, text: str) -> None:
        if (ending := Path(text).suffix.lower()) in _FORMATS:
            self.format.setCurrentIndex(self.format.findData(ending))


def _optional(suffix: str, step: float, automatic: str) -> QDoubleSpinBox:
    """One step below zero stands for the default."""
    box = configured(
        QDoubleSpinBox(), minimum=-step, maximum=1000000.0, singleStep=step, suffix=suffix, specialValueText=automatic
    )
    box.setValue(-step)
    return box
