"""The inputs that the analyses' dialogs share."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QMouseEvent
from PySide6.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QGridLayout,
    QHBoxLayout,
    QLineEdit,
    QMenu,
    QPushButton,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from ....engine.analysis.settings import MapChoice, Zoning
from ....engine.errors import OverflightError
from ....engine.maps.legend import Legend, listed
from ....engine.maps.manifest import read_manifest
from ....engine.maps.project import MANIFEST, project_folder
from ....engine.vectors.layer import layer_fields
from ....engine.vectors.options import MOST_BUFFER_M, LayerSource
from ..dialogs import files
from ..jobs import Job
from ..theme import icon
from ..widgets import configured, plain_label, plain_tip
from ..workspace import Workspace

_EARLIER = "Class maps and projects (*.tif *.tiff project.json);;All files (*)"


def number_box(value: float, suffix: str, most: float = 1e6, least: float = 0, decimals: int = 1) -> QDoubleSpinBox:
    box = configured(QDoubleSpinBox(), decimals=decimals, minimum=least, maximum=most, suffix=suffix)
    box.setValue(value)
    return box


class LayerField(QWidget):
    """A vector file with its layer, filter and buffer. Those show once there is a file."""

    def __init__(
        self, workspace: Workspace, source: LayerSource | None, placeholder: str, kinds: str = files.VECTORS
    ) -> None:
        super().__init__()
        self._jobs, self._fields = workspace.jobs, dict[str, list[str]]()
        self.file = files.FileField("", placeholder, partial(files.choose, self, "Choose a layer", kinds))
        self.layer = QComboBox(placeholderText="Layer", minimumContentsLength=9)
        self.layer.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.where = QLineEdit(source.where if source else "", placeholderText="Filter, as in field = value")
        self.buffer = number_box(source.buffer_m if source else 0, " m", MOST_BUFFER_M, -1000)
        self.buffer.setPrefix("Buffer ")
        self._details = QWidget()
        details, layout = QHBoxLayout(self._details), QVBoxLayout(self)
        for widget, stretch in ((self.layer, 0), (self.where, 1), (self.buffer, 0)):
            details.addWidget(widget, stretch)
        for each in (details, layout):
            each.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        layout.addWidget(self.file)
        layout.addWidget(self._details)
        self._details.hide()
        self._wanted = source.layer if source else None
        self._reading: Job | None = None
        self.file.line.textChanged.connect(self._read_layers)
        self.layer.currentTextChanged.connect(self._name_fields)
        self.file.line.setText(str(source.path) if source else "")

    @property
    def value(self) -> LayerSource | None:
        if self.file.value is None:
            return None
        path = files.last_folder() / Path(self.file.value).expanduser()
        layer = self.layer.currentText() or (None if self._fields else self._wanted)
        return LayerSource(path, layer, self.where.text().strip(), self.buffer.value())

    def stop(self) -> None:
        if self._reading:
            self._reading.abandon()

    def _read_layers(self, text: str) -> None:
        def found(fields: dict[str, list[str]]) -> None:
            self._fields = fields
            self.layer.addItems(list(fields))
            self.layer.setCurrentIndex(self.layer.findText(self._wanted or "") if len(fields) > 1 else 0)

        self.stop()
        self._fields = {}
        self.layer.clear()
        self._details.setVisible(bool(text.strip()))
        if (source := self.value) and source.path.is_file():
            # A file that cannot be read says so when the analysis runs.
            self._reading = self._jobs.start(None, lambda _: layer_fields(source.path), found, lambda _: None)

    def _name_fields(self, layer: str) -> None:
        self.where.setToolTip(plain_tip(f"Fields: {listed(self._fields.get(layer, []), 40) or 'none'}"))


class ZonesField(QWidget):
    def __init__(self, workspace: Workspace, zoning: Zoning) -> None:
        super().__init__()
        self.kind = QComboBox()
        self.kind.addItems(["None: the whole map", "Polygons, such as parcels or districts", "A grid"])
        self.layer = LayerField(workspace, zoning.zones, "A vector file")
        self.cell = number_box(zoning.grid_m or 100, " m", least=0.1)
        self.cell.setPrefix("Cells of ")
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setVerticalSpacing(4)
        layout.addWidget(self.kind, 0, 0)
        layout.addWidget(self.cell, 0, 1)
        layout.addWidget(self.layer, 1, 0, 1, 2)
        self.kind.setCurrentIndex(1 if zoning.zones else 2 if zoning.grid_m else 0)
        self.kind.currentIndexChanged.connect(self._follow)
        self._follow()

    @property
    def value(self) -> Zoning:
        kind = self.kind.currentIndex()
        if kind == 1 and self.layer.value is None:
            raise OverflightError("Choose the file that holds the zones.")
        return Zoning(self.layer.value if kind == 1 else None, self.cell.value() if kind == 2 else None)

    def _follow(self) -> None:
        self.layer.setVisible(self.kind.currentIndex() == 1)
        self.cell.setVisible(self.kind.currentIndex() == 2)


class EarlierField(QComboBox):
    """Another image of the project that has a map, or a file. The project's own are noted without its path."""

    def __init__(self, workspace: Workspace, choice: MapChoice | None, *, optional: bool) -> None:
        super().__init__(placeholderText="Choose…")
        self._choices: list[MapChoice | None] = []
        self._workspace, project = workspace, workspace.project
        if optional:
            self._add("None", None)
        for entry in project.manifest.images:
            if entry is not workspace.entry and project.status(entry) != "untouched":
                self._add(entry.name, MapChoice(Path(), entry.id))
        self.addItem("A class map or another project…")
        self.setToolTip("To use an earlier image, add it to this project and segment it.")
        self.setCurrentIndex(0 if self._choices else -1)
        if choice and (choice.path != Path() or choice in self._choices):
            self.choose(choice)
        self.activated.connect(self._browse)

    @property
    def value(self) -> MapChoice | None:
        return self._choices[self.currentIndex()] if self.currentIndex() in range(len(self._choices)) else None

    def choose(self, choice: MapChoice, image: str = "") -> None:
        if choice not in self._choices:
            name = (project_folder(choice.path) or choice.path).name
            self._add(f"{name}: {image}" if image else name, choice)
        self.setCurrentIndex(self._choices.index(choice))

    def _add(self, title: str, choice: MapChoice | None) -> None:
        self.insertItem(len(self._choices), title)
        self._choices.append(choice)

    def _browse(self, index: int) -> None:
        if index == len(self._choices):
            self.setCurrentIndex(0 if self._choices else -1)
            if path := files.choose(self, "Choose the earlier map", _EARLIER):
                self._workspace.attempt(partial(self._offer, path))

    def _offer(self, path: Path) -> None:
        """A class map, or each image of a project that has a map."""
        folder = project_folder(path)
        mapped = [each for each in read_manifest(folder / MANIFEST).images if each.map] if folder else []
        for entry in reversed(mapped):
            self.choose(MapChoice(path, entry.id), entry.name)
        if not mapped:
            self.choose(MapChoice(path))


class _StayingMenu(QMenu):
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if action := self.actionAt(event.position().toPoint()):
            action.trigger()
        else:
            super().mouseReleaseEvent(event)


class ClassPicker(QPushButton):
    """Shows the ticked classes, and opens a list of all."""

    def __init__(self, legend: Legend, chosen: Sequence[str]) -> None:
        super().__init__(autoDefault=False)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setStyleSheet("QPushButton { text-align: left; padding: 4px 8px; }")
        self.ticks: dict[str, QAction] = {}
        menu, positions = _StayingMenu(self), [legend.find(name) for name in chosen]
        for at, each in enumerate(legend):
            action = self.ticks[each.name] = menu.addAction(each.name.replace("&", "&&"))
            action.setCheckable(True)
            action.setChecked(at in positions)
            action.toggled.connect(self._show)
        self.setMenu(menu)
        self._show()

    @property
    def value(self) -> list[str]:
        return [name for name, action in self.ticks.items() if action.isChecked()]

    def _show(self) -> None:
        self.setText(listed(self.value, 5).replace("&", "&&") or "No class")


class NamedRows(QWidget):
    """A growing list of rows, each a name and a widget that defines it."""

    def __init__(self, adding: str, example: str, sign: str, make: Callable[[], QWidget]) -> None:
        super().__init__()
        self._example, self._sign = example, sign
        self.rows: list[tuple[QLineEdit, QWidget]] = []
        self.add_button, self.buttons = QPushButton(icon("plus"), adding, autoDefault=False), QHBoxLayout()
        self.add_button.setMinimumSize(self.add_button.sizeHint())
        self.add_button.clicked.connect(lambda: self.add("", make()).setFocus())
        self.buttons.addWidget(self.add_button)
        self.buttons.addStretch()
        self._layout = configured(QVBoxLayout(self), spacing=4)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.addLayout(self.buttons)

    def add(self, name: str, definition: QWidget) -> QLineEdit:
        line, row = configured(QLineEdit(name, placeholderText=self._example), fixedWidth=130), QWidget()
        remove = configured(QToolButton(), icon=icon("close"), toolTip="Remove", focusPolicy=Qt.FocusPolicy.NoFocus)
        remove.setFixedSize(remove.sizeHint())
        remove.clicked.connect(partial(self._remove, line))
        layout = QHBoxLayout(row)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (line, plain_label(self._sign, faint=True), definition, remove):
            layout.addWidget(widget, widget is definition)
        self._layout.insertWidget(len(self.rows), row)
        self.rows.append((line, definition))
        return line

    def clear(self) -> None:
        while self.rows:
            self._remove(self.rows[0][0])

    def _remove(self, line: QLineEdit) -> None:
        self.rows = [row for row in self.rows if row[0] is not line]
        if row := line.parentWidget():
            self._layout.removeWidget(row)
            row.deleteLater()


class GroupsField(NamedRows):
    def __init__(self, legend: Legend, groups: dict[str, list[str]]) -> None:
        super().__init__("Add a group", "sealed surface", "is", lambda: ClassPicker(self._legend, []))
        self._legend = legend
        for name, members in groups.items():
            self.add(name, ClassPicker(legend, members))

    def offer(self, legend: Legend) -> None:
        """Other classes to choose from."""
        rows = [(line.text(), picker.value) for line, picker in self.rows if isinstance(picker, ClassPicker)]
        self._legend = legend
        self.clear()
        for name, members in rows:
            self.add(name, ClassPicker(legend, members))

    @property
    def value(self) -> dict[str, list[str]]:
        rows = [(line.text().strip(), picker.value) for line, picker in self.rows if isinstance(picker, ClassPicker)]
        rows = [row for row in rows if any(row)]
        if len(dict(rows)) < len(rows):
            raise OverflightError("Give each group a name of its own.")
        return dict(rows)
