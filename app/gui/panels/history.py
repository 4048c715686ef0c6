"""The versions of the project's model, and how each compares with its parent or with another."""

from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QHBoxLayout, QHeaderView, QPushButton, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from ....engine.analysis.scores import percent
from ....engine.errors import OverflightError
from ....engine.models.card import ClassVerdict, Verdict
from ....training.learning.history import Version
from ..flows.versions import Versions
from ..theme import icon
from ..widgets import configured, fit_height, plain_label, plain_tip
from ..workspace import Workspace

_MODEL = Qt.ItemDataRole.UserRole
_COLUMNS = {
    "Was": "IoU on held-out labels, before",
    "Now": "IoU on held-out labels, after",
    "Lost": "The share of the class's unpainted ground that became another class",
    "Gain": "The share of its unpainted ground that was another class before",
}
_KEY = "Was and Now are held-out IoU; Lost and Gain are shares of unpainted ground."


class HistoryPanel(QWidget):
    def __init__(self, workspace: Workspace, versions: Versions) -> None:
        super().__init__()
        self._workspace, self._versions = workspace, versions
        self.list, self.table = (
            configured(QTreeWidget(), rootIsDecorated=False, uniformRowHeights=True, columnCount=count)
            for count in (2, 5)
        )
        self.list.setHeaderLabels(["Version", "Held-out mIoU"])
        self.list.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.list.setEditTriggers(QTreeWidget.EditTrigger.NoEditTriggers)
        self.list.setToolTip("Ctrl-click a second version to compare the two")
        self.table.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        for tree in (self.list, self.table):
            tree.header().setStretchLastSection(False)
            tree.header().setMinimumSectionSize(20)
            tree.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
            tree.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.use, self.rename, self.export = (
            configured(QPushButton(text), minimumWidth=40) for text in ("Use", "Rename", "Export…")
        )
        self.summary = plain_label(faint=True, wrap=True)
        buttons, layout = QHBoxLayout(), QVBoxLayout(self)
        for button in (self.use, self.rename, self.export):
            buttons.addWidget(button)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.list)
        layout.addLayout(buttons)
        layout.addWidget(self.table)
        layout.addWidget(self.summary)

        self.list.itemSelectionChanged.connect(self._show_chosen)
        self.list.itemChanged.connect(self._renamed, Qt.ConnectionType.QueuedConnection)
        self.use.clicked.connect(lambda: versions.use(self.list.selectedItems()[0].data(0, _MODEL)))
        self.rename.clicked.connect(lambda: self.list.editItem(self.list.selectedItems()[0]))
        self.export.clicked.connect(lambda: versions.export(self._chosen[0]))
        versions.added.connect(self._choose_last)
        for signal in (versions.changed, workspace.model_changed):
            signal.connect(self._refresh)
        self._refresh()

    @property
    def _chosen(self) -> list[Version]:
        history = self._versions.history
        models = [item.data(0, _MODEL) for item in self.list.selectedItems()]
        return [version for model in models if history and (version := history.find(model))]

    def _verdict(self, version: Version) -> Verdict:
        assert self._versions.history is not None
        try:
            return self._versions.history.lineage(version).verdict
        except OverflightError:  # Using it will say what is wrong.
            return Verdict({})

    def _refresh(self) -> None:
        history = self._versions.history if self._workspace.is_open else None
        self.setVisible(bool(history and history.versions))
        with QSignalBlocker(self.list):
            self.list.clear()
            if history is None:
                return
            rows = [(model, Path(model).stem, None) for model in history.origins]
            for model, name, verdict in [
                *rows,
                *((history.model(v), v.name, self._verdict(v)) for v in history.versions),
            ]:
                item = QTreeWidgetItem(self.list, [name, _scores_text(verdict) if verdict else ""])
                item.setData(0, _MODEL, model)
                item.setToolTip(0, plain_tip(name))
                item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
                in_use = model == self._workspace.project.manifest.model
                item.setIcon(0, icon("radiobox-marked" if in_use else "radiobox-blank"))
                if in_use:
                    self.list.setCurrentItem(item)
        fit_height(self.list, 6)
        self._show_chosen()

    def _choose_last(self) -> None:
        if last := self.list.topLevelItem(self.list.topLevelItemCount() - 1):
            self.list.setCurrentItem(last)

    def _renamed(self) -> None:
        for item, version in zip(self.list.selectedItems()[:1], self._chosen, strict=False):
            self._versions.rename(version, item.text(0))

    def _show_chosen(self) -> None:
        chosen, table = self._chosen, self.table
        self.use.setEnabled(len(self.list.selectedItems()) == 1)
        for button in (self.rename, self.export):
            button.setEnabled(self.use.isEnabled() and bool(chosen))
        verdicts = [self._verdict(version) for version in chosen[:2]]
        names = list(dict.fromkeys(name for verdict in verdicts for name in verdict.classes))
        if len(verdicts) == 2:
            titles = {version.name: "IoU on its held-out labels" for version in chosen[:2]}
            rows = [[verdict.classes.get(name, ClassVerdict()).after for verdict in verdicts] for name in names]
            self.summary.setText("Each is scored on the labels that there were when it was made.")
        else:
            titles = _COLUMNS
            rows = [[c.before, c.after, c.lost, c.gained] for verdict in verdicts for c in verdict.classes.values()]
            self.summary.setText(f"{verdicts[0].summary} {_KEY}" if verdicts else "")
        table.clear()
        table.setColumnCount(1 + len(titles))
        table.setHeaderLabels(["In %", *titles])
        for column, tip in enumerate(titles.values(), 1):
            table.headerItem().setToolTip(column, tip)
        for name, values in zip(names, rows, strict=True):
            item = QTreeWidgetItem(table, [name, *("–" if each is None else f"{100 * each:.0f}" for each in values)])
            item.setToolTip(0, plain_tip(name))
            for column in range(1, 1 + len(values)):
                item.setTextAlignment(column, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        table.setVisible(bool(names))
        fit_height(table)


def _scores_text(verdict: Verdict) -> str:
    if verdict.after is None:
        return "too few labels"
    return (f"{percent(verdict.before)} → " if verdict.before is not None else "") + percent(verdict.after)
