"""How to read a file of labels."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QComboBox, QWidget

from ....engine.maps.legend import Legend, name_key
from ....engine.maps.manifest import TruthEntry
from ....engine.maps.truth import CLASS_FIELDS
from ....engine.vectors.layer import is_vector, layer_fields, split_layer
from ..widgets import plain_label
from . import files
from .messages import FormDialog


class TruthDialog(FormDialog):
    def __init__(
        self,
        parent: QWidget,
        title: str,
        wanted: TruthEntry,
        legend: Legend,
        problem: str,
        on_accept: Callable[[TruthEntry], object],
        *,
        with_area: bool,
    ) -> None:
        self._path, layer = split_layer(Path(wanted.path))
        self._fields = layer_fields(self._path) if is_vector(self._path) else {}
        super().__init__(parent, title, "Load")
        self._wanted, self._legend = wanted, legend
        self.layer, self.meaning = QComboBox(), QComboBox()
        self.legend_file = files.FileField(
            wanted.legend or "", "For numbers or colours", lambda: files.choose(self, "Legend", files.LEGENDS)
        )
        self.area = files.FileField(
            wanted.aoi or "", "Everywhere", lambda: files.choose(self, "Labelled area", files.VECTORS)
        )
        self.layer.addItems(list(self._fields))
        self.layer.setCurrentText(layer or "")
        self.layer.currentIndexChanged.connect(self._list_meanings)
        self._list_meanings()
        if problem:
            self.form.addRow(plain_label(problem, wrap=True))
        self.form.addRow("File", plain_label(self._path.name))
        if len(self._fields) > 1:
            self.form.addRow("Layer", self.layer)
        self.form.addRow("Class", self.meaning)
        self.form.addRow("Legend file", self.legend_file)
        if with_area:
            self.form.addRow("Labelled area", self.area)
            self.form.addRow(
                plain_label(
                    "If the labels are complete only in a part of the image, give that part as polygons.",
                    faint=True,
                    wrap=True,
                )
            )
        self.accepted.connect(lambda: on_accept(self._entry()))

    def _list_meanings(self) -> None:
        fields = self._fields.get(self.layer.currentText(), [])
        choices: list[tuple[str, str | None, str | None]] = (
            [] if self._fields else [("Named by the file or its legend", None, None)]
        )
        choices += [(f"From the field “{field}”", field, None) for field in fields]
        choices += [(f"All of it is {name}", None, name) for name in self._legend.names]
        self.meaning.clear()
        for text, field, name in choices:
            self.meaning.addItem(text, (field, name))

        def fitness(choice: tuple[str, str | None, str | None]) -> tuple[bool, ...]:
            _, field, name = choice
            return (
                (field, name) == (self._wanted.field, self._wanted.class_name),
                bool(field and name_key(field) in map(name_key, CLASS_FIELDS)),
                bool(name and name_key(name) in name_key(self._path.stem)),
            )

        self.meaning.setCurrentIndex(choices.index(max(choices, key=fitness)))

    def _entry(self) -> TruthEntry:
        path = f"{self._path}:{self.layer.currentText()}" if len(self._fields) > 1 else str(self._path)
        field, name = self.meaning.currentData()
        return TruthEntry(path, field, name, self.legend_file.value, self.area.value)
