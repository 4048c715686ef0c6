"""Which class of the map each class of the truth stands for."""

from collections.abc import Callable

from PySide6.QtWidgets import QComboBox, QFormLayout, QScrollArea, QWidget

from ....engine.analysis.comparison import REST, Comparison, Matches
from ..theme import swatch
from ..widgets import configured, plain_label
from .messages import FormDialog


class MatchesDialog(FormDialog):
    def __init__(
        self,
        parent: QWidget,
        comparison: Comparison,
        matches: Matches,
        on_accept: Callable[[dict[str, list[str]]], object],
    ) -> None:
        super().__init__(parent, "Match classes", "Score")
        self.form.addRow(plain_label(f"Say what each class of {comparison.truth_name} is on the map.", wrap=True))
        self.choices: dict[str, QComboBox] = {}
        table = QWidget()
        rows = QFormLayout(table)
        for name in comparison.truth_legend.names:
            box = self.choices[name] = QComboBox(placeholderText="Choose…")
            for each in comparison.map_legend:
                box.addItem(swatch(each.colour), each.name, each.name)
            box.addItem("Any class that is not matched", REST)
            box.addItem("Leave it out of the scores", "")
            known = matches.get(name, comparison.by_name(name))
            if known is None and name in comparison.unmatched:
                box.setCurrentIndex(-1)
            else:
                position = comparison.map_legend.find(known[0]) if known else None
                box.setCurrentIndex(box.findData(known[0] if known else "") if position is None else position)
            box.currentIndexChanged.connect(self._check)
            rows.addRow(plain_label(name), box)
        scroll = configured(QScrollArea(), widgetResizable=True, frameShape=QScrollArea.Shape.NoFrame)
        scroll.setWidget(table)
        self.form.addRow(scroll)
        self._check()
        self.accepted.connect(
            lambda: on_accept({name: list(filter(None, [box.currentData()])) for name, box in self.choices.items()})
        )

    def _check(self) -> None:
        self.ok.setEnabled(all(box.currentIndex() >= 0 for box in self.choices.values()))
