"""Shorthands for building widgets."""

import html
from typing import TypeVar

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QAbstractButton, QLabel, QTreeWidget

Configured = TypeVar("Configured", bound=QObject)


def configured(widget: Configured, **properties: object) -> Configured:
    """Sets Qt properties by name. Constructors do too, but their type stubs know only a class's own."""
    for name, value in properties.items():
        getattr(widget, f"set{name[0].upper()}{name[1:]}")(value)
    return widget


def plain_label(text: str = "", *, faint: bool = False, wrap: bool = False) -> QLabel:
    """A label that never takes a user's text for markup."""
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setText(text)
    label.setWordWrap(wrap)
    label.setObjectName("faint" if faint else "")
    return label


def plain_tip(text: str) -> str:
    """Tooltips have no plain mode, so their text is escaped."""
    return f"<qt>{html.escape(text)}</qt>".replace("\n", "<br>")


def follow_action(button: QAbstractButton, action: QAction) -> QAbstractButton:
    """The button does what the action does, and shows its state."""

    def show() -> None:
        button.setEnabled(action.isEnabled())
        button.setChecked(action.isChecked())

    button.setToolTip(action.toolTip())
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    button.clicked.connect(action.trigger)
    action.changed.connect(show)
    show()
    return button


def fit_height(table: QTreeWidget, most_rows: int = 1000) -> None:
    rows = min(table.topLevelItemCount(), most_rows)
    table.setFixedHeight(table.header().sizeHint().height() + table.sizeHintForRow(0) * rows + 4)
