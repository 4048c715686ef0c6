"""Adding, changing and merging classes."""

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog, QComboBox, QLineEdit, QPushButton, QWidget

from ....engine.maps.corrections import Classes
from ....engine.maps.legend import default_colour
from ..theme import swatch
from ..widgets import plain_label
from ..workspace import Workspace
from .messages import FormDialog


class ClassDialog(FormDialog):
    """For the class at ``position``, or for a new one."""

    def __init__(self, parent: QWidget, workspace: Workspace, classes: Classes, position: int | None) -> None:
        super().__init__(parent, *(("Add a class", "Add") if position is None else ("Change the class", "Change")))
        self._workspace, self._classes, self._position = workspace, classes, position
        known = None if position is None else classes.legend[position]
        self.name = QLineEdit(known.name if known else "", placeholderText="Such as solar panel")
        self._button = QPushButton("Choose…", autoDefault=False)
        self._button.clicked.connect(lambda: self.set_colour(QColorDialog.getColor(QColor(self._colour), self)))
        self.set_colour(QColor(known.colour if known else default_colour(len(classes.legend), "")))
        self.form.addRow("Name", self.name)
        self.form.addRow("Colour", self._button)

    def set_colour(self, colour: QColor) -> None:
        if colour.isValid():
            self._colour: str = colour.name()
            self._button.setIcon(swatch(self._colour))

    def accept(self) -> None:
        if self._workspace.attempt(self._record):
            super().accept()

    def _record(self) -> None:
        if self._position is None:
            if self._workspace.record("adding a class", [self._classes.added(self.name.text(), self._colour)]):
                self._workspace.choose_class(len(self._classes.legend))
        else:
            self._workspace.record(
                "changing a class", [self._classes.changed(self._position, self.name.text(), self._colour)]
            )


class MergeDialog(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, classes: Classes, position: int) -> None:
        super().__init__(parent, "Merge classes", "Merge")
        self.into = QComboBox()
        for other, each in enumerate(classes.legend):
            if other != position:
                self.into.addItem(swatch(each.colour), each.name, other)
        self.ok.setEnabled(self.into.count() > 0)
        self.form.addRow(plain_label(f"Merge {classes.legend[position].name} into"), self.into)
        self.form.addRow(plain_label("It applies to every image of the project, and Undo takes it back.", faint=True))
        self.accepted.connect(
            lambda: workspace.record("merging classes", classes.merged(position, self.into.currentData()))
        )
