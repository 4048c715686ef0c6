"""A dialog for the settings of each analysis."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QFrame, QLineEdit, QPushButton, QScrollArea, QVBoxLayout, QWidget

from ....engine.analysis.classes import BUILDING, CANOPY, ROAD, WET, Role, group_members
from ....engine.analysis.land_use import compile_rules, read_rules, write_rules
from ....engine.analysis.settings import (
    KINDS,
    AccuracySettings,
    AreaSettings,
    ChangeSettings,
    DamageSettings,
    FloodSettings,
    MapChoice,
    Names,
    SampleSettings,
    Settings,
)
from ....engine.errors import OverflightError
from ....engine.maps.legend import Legend
from ....engine.maps.opening import open_map
from ....engine.storage.records import RECORD_ENDINGS
from ....engine.vectors.layer import VECTOR_ENDINGS
from ..dialogs import files
from ..dialogs.messages import FormDialog, show_error
from ..widgets import plain_label
from ..workspace import Workspace
from .fields import ClassPicker, EarlierField, GroupsField, LayerField, NamedRows, ZonesField, number_box

_RULES = "Rules (*.csv);;All files (*)"
_POINTS = (
    f"Tables and vector layers ({' '.join(f'*{each}' for each in RECORD_ENDINGS + VECTOR_ENDINGS)});;All files (*)"
)


class SettingsDialog(FormDialog):
    """It grows with its form, and scrolls where the screen ends."""

    title, verb = "", "Run"

    def __init__(self, parent: QWidget, workspace: Workspace, given: Any, on_ok: Callable[[Any], object]) -> None:
        super().__init__(parent, self.title, self.verb)
        assert workspace.sheet is not None
        self._workspace, self._on_ok, self._legend = workspace, on_ok, workspace.sheet.classes.legend
        self._length, self._area = (" m", " m²") if workspace.sheet.imagery.grid.crs else (" px", " px")
        self.column.removeItem(self.form)
        self.form.setParent(None)
        self._page, self._scroll = QWidget(), QScrollArea(widgetResizable=True)
        layout = QVBoxLayout(self._page)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(self.form)
        layout.addStretch()
        self._scroll.setFrameShape(QFrame.Shape.NoFrame)
        self._scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._scroll.setWidget(self._page)
        self.column.insertWidget(0, self._scroll)
        self.setMinimumWidth(108 * self.fontMetrics().averageCharWidth())
        self._build(given)
        self._fit()
        self._page.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self._fit()
        return False

    def accept(self) -> None:
        try:
            settings = self._settings()
        except OverflightError as error:
            show_error(self, error)
        else:
            super().accept()
            self._on_ok(settings)

    def done(self, result: int) -> None:
        for field in self.findChildren(LayerField):
            field.stop()
        super().done(result)

    def _build(self, given: Any) -> None:
        raise NotImplementedError

    def _settings(self) -> Settings:
        raise NotImplementedError

    def _add(self, rows: dict[str, QWidget], hint: str = "") -> None:
        for title, widget in rows.items():
            self.form.addRow(title, widget)
        if hint:
            self.form.addRow("", plain_label(hint, faint=True, wrap=True))

    def _picker(self, role: Role, chosen: Names) -> ClassPicker:
        return ClassPicker(self._legend, role.defaults(self._legend) if chosen is None else chosen)

    def _picked(self, role: Role, picker: ClassPicker) -> Names:
        """Left as they were, they are picked by name in the earlier map too, and again after a change of model."""
        return None if picker.value == role.defaults(self._legend) else picker.value

    def _fit(self) -> None:
        wanted = max(self._page.heightForWidth(self.minimumWidth() - 24), self._page.minimumSizeHint().height())
        rest = self.ok.sizeHint().height() + 34
        self.resize(
            max(self.width(), self.minimumWidth()), min(wanted + rest, self.screen().availableSize().height() - 60)
        )


class AreasDialog(SettingsDialog):
    title = KINDS["areas"]

    def _build(self, given: AreaSettings | None) -> None:
        given = given or AreaSettings()
        self.zones, self.groups = ZonesField(self._workspace, given.zoning), GroupsField(self._legend, given.groups)
        self.rules = NamedRows("Add a rule", "residential", "if", partial(_condition_line, ""))
        self.load, self.save = QPushButton("Load…", autoDefault=False), QPushButton("Save…", autoDefault=False)
        for button, action in ((self.load, self._load_rules), (self.save, self._save_rules)):
            self.rules.buttons.addWidget(button)
            button.clicked.connect(partial(self._attempt, action))
        self._show_rules(given.rules)
        self.min_area = number_box(-1 if given.min_area_m2 is None else given.min_area_m2, self._area, least=-1)
        self.min_area.setSpecialValueText("Automatic: the model's, per class")
        self._add({"Zones": self.zones, "Smallest object": self.min_area, "Groups": self.groups})
        self._add(
            {"Land use": self.rules},
            "Rules compare a zone's shares of classes or groups, in percent, as in: building >= 15 and tree < 50. The "
            "first that holds decides, and one without a condition takes the rest.",
        )

    def _settings(self) -> Settings:
        groups, rules, least = self.groups.value, self._rules(), self.min_area.value()
        compile_rules(rules, [*self._legend.names, *group_members(groups, self._legend)])
        return AreaSettings(self.zones.value, groups, rules, min_area_m2=None if least < 0 else least)

    def _rules(self) -> list[tuple[str, str]]:
        rows = [
            (name.text().strip(), when.text().strip()) for name, when in self.rules.rows if isinstance(when, QLineEdit)
        ]
        return [row for row in rows if any(row)]

    def _show_rules(self, rules: list[tuple[str, str]]) -> None:
        self.rules.clear()
        for use, when in rules:
            self.rules.add(use, _condition_line(when))

    def _attempt(self, action: Callable[[], None], *_: object) -> None:
        try:
            action()
        except (OverflightError, OSError) as error:
            show_error(self, error)

    def _load_rules(self) -> None:
        if path := files.choose(self, "Load rules", _RULES):
            self._show_rules(read_rules(path))

    def _save_rules(self) -> None:
        if path := files.choose_new(self, "Save the rules", _RULES, "rules.csv"):
            write_rules(path, self._rules(), overwrite=True)


def _condition_line(text: str) -> QLineEdit:
    return QLineEdit(text, placeholderText="building > 15, or empty for the rest")


class ChangeDialog(SettingsDialog):
    title = KINDS["change"]

    def _build(self, given: ChangeSettings | None) -> None:
        self.before = EarlierField(self._workspace, given.before if given else None, optional=False)
        given = given or ChangeSettings(MapChoice(Path()))
        self.tolerance = number_box(given.tolerance_m, self._length)
        self.min_area = number_box(given.min_area_m2, self._area)
        self.zones, self.groups = ZonesField(self._workspace, given.zoning), GroupsField(self._both(), given.groups)
        self._add(
            {"Earlier map": self.before}, "To compare with an earlier image, add it to the project and segment it."
        )
        self._add({"Tolerance": self.tolerance}, "An edge that has moved by no more than this has not changed.")
        self._add({"Minimum area": self.min_area, "Zones": self.zones})
        self._add({"Groups": self.groups}, "The classes of a group count as one.")
        self.before.currentIndexChanged.connect(lambda: self.groups.offer(self._both()))

    def _both(self) -> Legend:
        """The classes of this map and of the earlier one."""
        choice, names = self.before.value, self._legend.names
        try:
            if choice:
                with open_map(self._workspace.project.folder / choice.path, choice.image) as earlier:
                    names += [name for name in earlier.legend.names if self._legend.find(name) is None]
            return Legend.of_names(names)
        except OverflightError:  # The analysis will say what is wrong with it.
            return self._legend

    def _settings(self) -> Settings:
        if self.before.value is None:
            raise OverflightError("Choose the earlier map.")
        numbers = self.tolerance.value(), self.min_area.value()
        return ChangeSettings(self.before.value, self.zones.value, self.groups.value, *numbers)


class FloodDialog(SettingsDialog):
    title = KINDS["flood"]

    def _build(self, given: FloodSettings | None) -> None:
        workspace, fresh, given = self._workspace, given is None, given or FloodSettings()
        self.wet, self.canopy = self._picker(WET, given.wet), self._picker(CANOPY, given.canopy)
        self.built, self.paved = self._picker(BUILDING, given.building_classes), self._picker(ROAD, given.road_classes)
        self.before = EarlierField(workspace, given.before, optional=True)
        if fresh and self.before.count() == 3:
            self.before.setCurrentIndex(1)
        self.water = LayerField(workspace, given.normal_water, "Only that of the earlier map")
        self.buildings = LayerField(workspace, given.buildings, "Those that the maps show")
        self.roads = LayerField(workspace, given.roads, "Those of the earlier map, or a class of flooded roads")
        self.zones = ZonesField(workspace, given.zoning)
        self.ring = number_box(given.ring_m, f"{self._length} around each building", 100, 0.1)
        self.share = number_box(given.wet_percent, "% of the ring flooded", 100, 1, 0)
        self._add({"Counts as wet": self.wet, "Earlier map": self.before, "Normal water": self.water})
        self._add({"Footprints": self.buildings, "Roads": self.roads, "Zones": self.zones})
        self._add({"Ring": self.ring, "Affected from": self.share, "Hides the ground": self.canopy})
        self._add({"Building classes": self.built, "Road classes": self.paved})

    def _settings(self) -> Settings:
        return FloodSettings(
            before=self.before.value,
            normal_water=self.water.value,
            buildings=self.buildings.value,
            roads=self.roads.value,
            zoning=self.zones.value,
            wet=self._picked(WET, self.wet),
            canopy=self._picked(CANOPY, self.canopy),
            building_classes=self._picked(BUILDING, self.built),
            road_classes=self._picked(ROAD, self.paved),
            ring_m=self.ring.value(),
            wet_percent=self.share.value(),
        )


class DamageDialog(SettingsDialog):
    title = KINDS["damage"]

    def _build(self, given: DamageSettings | None) -> None:
        self.before = EarlierField(self._workspace, given.before if given else None, optional=True)
        if given is None and self.before.count() == 3:
            self.before.setCurrentIndex(1)
        self.buildings = LayerField(self._workspace, given.buildings if given else None, "Those of the earlier map")
        self.built = self._picker(BUILDING, given.building_classes if given else None)
        self.canopy = self._picker(CANOPY, given.canopy if given else None)
        self._add(
            {"Earlier map": self.before, "Footprints": self.buildings},
            "One of the two is enough. With both, a roof that the model missed on both dates is not taken for damage.",
        )
        self._add({"Building classes": self.built, "Hides the ground": self.canopy})

    def _settings(self) -> Settings:
        canopy, built = self._picked(CANOPY, self.canopy), self._picked(BUILDING, self.built)
        return DamageSettings(self.before.value, self.buildings.value, canopy, built)


class SampleDialog(SettingsDialog):
    title, verb = "Draw a sample", "Draw"

    def _build(self, given: None) -> None:
        self.error = number_box(100 * SampleSettings.target_error, " percentage points", 20, 0.2)
        self.expected = number_box(100 * SampleSettings.expected, "%", 99, 1, 0)
        self.least = number_box(SampleSettings.least_per_class, " points for each class", 1000, 2, 0)
        self.seed = number_box(SampleSettings.seed, "", decimals=0)
        self._add(
            {"Standard error": self.error}, "Of the overall accuracy. The 95% interval is twice this to each side."
        )
        self._add({"Expected accuracy": self.expected, "At least": self.least})
        self._add({"Seed": self.seed}, "Finish correcting the map first: an edit makes the statement stale.")

    def _settings(self) -> Settings:
        fractions = self.error.value() / 100, self.expected.value() / 100
        return SampleSettings(*fractions, {}, round(self.least.value()), round(self.seed.value()))


class PointsDialog(SettingsDialog):
    title, verb = "Import labelled points", "Import"

    def _build(self, given: None) -> None:
        self.points = LayerField(
            self._workspace, None, "A table with x, y and reference, or a layer of points", _POINTS
        )
        self.points.buffer.hide()
        self.field, self.crs = QLineEdit(placeholderText="reference"), QLineEdit(placeholderText="The map's")
        self._add({"Points": self.points, "Column of classes": self.field, "CRS of x and y": self.crs})

    def _settings(self) -> Settings:
        if self.points.value is None:
            raise OverflightError("Choose the file that holds the points.")
        return AccuracySettings(self.points.value, self.field.text().strip() or None, self.crs.text().strip() or None)


DIALOGS: dict[str, tuple[type[SettingsDialog], type[Settings]]] = {
    "areas": (AreasDialog, AreaSettings),
    "change": (ChangeDialog, ChangeSettings),
    "flood": (FloodDialog, FloodSettings),
    "damage": (DamageDialog, DamageSettings),
}
