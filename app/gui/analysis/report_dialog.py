"""The report's title, author and sections."""

from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QPlainTextEdit, QWidget

from ....engine.analysis.settings import KINDS, Cover
from ..dialogs import files
from ..dialogs.messages import FormDialog
from ..widgets import configured
from .analyses import Analyses
from .printing import write_kept_report

_FORMATS = {".pdf": "PDF", ".html": "One HTML file"}


class ReportDialog(FormDialog):
    def __init__(self, parent: QWidget, analyses: Analyses, name: str) -> None:
        super().__init__(parent, "Report", "Save…")
        self._analyses, self._name = analyses, name
        cover = analyses.stored("report", Cover) or Cover()
        self.heading, self.author, self.format = QLineEdit(cover.title), QLineEdit(cover.author), QComboBox()
        self.notes = configured(
            QPlainTextEdit("\n".join(cover.notes)),
            placeholderText="The client, the date of the flight, whose imagery and layers these are",
            maximumHeight=80,
            tabChangesFocus=True,
        )
        for ending, title in _FORMATS.items():
            self.format.addItem(title, ending)
        for title, widget in {"Title": self.heading, "Prepared by": self.author, "Notes": self.notes}.items():
            self.form.addRow(title, widget)
        self.sections = {
            kind: configured(QCheckBox(title + " (stale)" * bool(analyses.stale.get(kind))), checked=True)
            for kind, title in KINDS.items()
            if kind in analyses.results
        }
        for at, box in enumerate(self.sections.values()):
            self.form.addRow("" if at else "Sections", box)
            box.toggled.connect(lambda: self.ok.setEnabled(bool(self._kinds())))
        self.form.addRow("Format", self.format)

    def accept(self) -> None:
        ending, analyses = self.format.currentData(), self._analyses
        if path := files.choose_new(
            self, "Save the report", f"{_FORMATS[ending]} (*{ending})", f"{self._name}{ending}"
        ):
            notes = [line.strip() for line in self.notes.toPlainText().splitlines() if line.strip()]
            cover = Cover(self.heading.text().strip(), self.author.text().strip(), notes)
            analyses.save("report", cover)
            analyses.write(write_kept_report, (analyses.store, self._kinds(), cover), path)
            super().accept()

    def _kinds(self) -> list[str]:
        return [kind for kind, box in self.sections.items() if box.isChecked()]
