"""The Learn tab: Live and Apply, the review, longer training, and the history."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QPushButton, QScrollArea, QVBoxLayout, QWidget

from ..flows.learning import Learning
from ..flows.reviewing import Reviewing
from ..flows.training import Training
from ..widgets import configured, follow_action, plain_label
from .curves import Curves
from .history import HistoryPanel

if TYPE_CHECKING:
    from ..learn_commands import LearnCommands


class LearnPanel(QScrollArea):
    def __init__(self, learning: Learning, training: Training, reviewing: Reviewing, history: HistoryPanel) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._learning, self._training, self._reviewing, self.history = learning, training, reviewing, history
        self.state, self.question = plain_label(faint=True, wrap=True), plain_label(wrap=True)
        self.curves, self.stop = Curves(), QPushButton("Stop and keep")
        page = QWidget()
        self._layout = QVBoxLayout(page)
        self._layout.setContentsMargins(2, 6, 6, 4)
        self.setWidget(page)
        self.stop.clicked.connect(training.stop)
        for signal in (learning.changed, training.changed, reviewing.changed):
            signal.connect(self._refresh)

    def offer(self, commands: "LearnCommands") -> None:
        layout = self._layout

        def row(*buttons: QWidget) -> QWidget:
            holder = QWidget()
            line = QHBoxLayout(holder)
            line.setContentsMargins(0, 0, 0, 0)
            for button in buttons:
                line.addWidget(configured(button, minimumWidth=40))
            layout.addWidget(holder)
            return holder

        def heading(text: str) -> None:
            layout.addWidget(configured(plain_label(text), objectName="heading"))

        row(
            follow_action(QCheckBox("Live"), commands.live),
            follow_action(QPushButton("Learn"), commands.learn),
            follow_action(QPushButton("Apply"), commands.apply),
        )
        layout.addWidget(self.state)
        heading("Review")
        row(follow_action(QPushButton("Next doubtful place (N)"), commands.next_doubt))
        layout.addWidget(self.question)
        self._answers = row(
            follow_action(QPushButton("Right (Y)"), commands.accept),
            follow_action(QPushButton("Chosen class (C)"), commands.reassign),
        )
        heading("Train the whole network")
        self._starts = row(
            follow_action(QPushButton("Fine-tune…"), commands.fine_tune),
            follow_action(QPushButton("New model…"), commands.new_model),
        )
        for widget in (self.curves, self.stop):
            layout.addWidget(widget)
        layout.addSpacing(10)
        layout.addWidget(self.history)
        layout.addStretch()
        self._refresh()

    def _refresh(self) -> None:
        learning, training, place = self._learning, self._training, self._reviewing.place
        if learning.previewing:
            self.state.setText("This is a preview. Apply carries it over the whole image, its scores and its exports.")
        else:
            then = "the view follows each stroke" if learning.live else "Learn, or turn on Live"
            self.state.setText(f"Paint over a few mistakes, and {then}.")
        name = self._reviewing.class_name
        self.question.setText(
            f"Is the outlined region {name}? The model is {place.confidence_percent}% sure." if place else ""
        )
        for widget in (self.question, self._answers):
            widget.setVisible(name is not None)
        self._starts.setVisible(not training.running)
        for widget in (self.curves, self.stop):
            widget.setVisible(training.running)
        self.curves.show_news(training.news)
        self.stop.setEnabled(not training.stopping and bool(training.news) and training.news[-1].stage == "Training")
