"""The Learn menu."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction

if TYPE_CHECKING:
    from .commands import Commands
    from .window import MainWindow


class LearnCommands:
    def __init__(self, window: "MainWindow", commands: "Commands") -> None:
        workspace, learning, training, reviewing = window.workspace, window.learning, window.training, window.reviewing
        menu = window.menuBar().addMenu("&Learn")
        add = partial(commands.add, menu)

        def can_learn() -> object:
            return workspace.sheet and window.versions.history and not learning.applying

        def painted() -> object:
            return workspace.sheet and window.versions.history and workspace.project.journal.corrections.paintings

        def mapped() -> object:
            return workspace.sheet and workspace.sheet.prediction

        self.learn = add(
            "&Learn from the corrections", learning.learn, "L", "school-outline", lambda: can_learn() and painted()
        )
        self.live: QAction = add(
            "Li&ve: learn after each stroke",
            lambda: learning.set_live(self.live.isChecked()),
            "Shift+L",
            needs=lambda: can_learn() and mapped(),
        )
        self.live.setCheckable(True)
        self.apply = add(
            "&Apply to the whole image", learning.apply, "Ctrl+Return", needs=lambda: can_learn() and painted()
        )
        self.discard = add("&Discard the preview", learning.discard, needs=lambda: learning.previewing)
        menu.addSeparator()
        self.next_doubt = add("&Next doubtful place", reviewing.go_on, "N", needs=mapped)
        self.accept = add("This region is &right", reviewing.accept, "Y", needs=lambda: reviewing.place)
        self.reassign = add(
            "This region is the &chosen class",
            partial(reviewing.accept, as_chosen_class=True),
            "C",
            needs=lambda: reviewing.place,
        )
        add("&End the review", reviewing.end, needs=lambda: reviewing.place)
        menu.addSeparator()
        self.fine_tune, self.new_model = (
            add(text, partial(training.offer, new=new), needs=lambda: painted() and not training.running)
            for text, new in (("&Fine-tune…", False), ("New &model…", True))
        )
        for action in (self.learn, self.live, self.apply, self.next_doubt, self.fine_tune, self.new_model):
            action.triggered.connect(lambda: window.show_panel(window.learn))
        learning.changed.connect(lambda: self.live.setChecked(learning.live))
        for signal in (learning.changed, training.changed, reviewing.changed, window.versions.changed):
            signal.connect(commands.refresh)
