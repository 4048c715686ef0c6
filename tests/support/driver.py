"""Drives the real window with the mouse and the keyboard."""

from pathlib import Path
from time import monotonic
from unittest.mock import patch

from PySide6.QtCore import QEvent, QEventLoop, QPointF, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QMessageBox

LEFT = Qt.MouseButton.LeftButton


def spin(milliseconds):
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


class Driver:
    """Positions are in the image's pixels."""

    def __init__(self, window):
        self.window, self.workspace, self.canvas, self.commands = (
            window,
            window.workspace,
            window.canvas,
            window.commands,
        )
        self.problems = []
        window.workspace.problem.connect(self.problems.append)

    def until(self, condition, seconds=120):
        deadline = monotonic() + seconds
        while not condition():
            assert monotonic() < deadline, "timed out"
            spin(5)

    def settle(self):
        spin(5)
        drawn = lambda: self.canvas.settled or not self.canvas.isVisible()  # noqa: E731
        parts = (self.workspace.jobs, self.window.scoring, self.window.selecting)
        self.until(lambda: all(part.idle for part in parts) and drawn())

    def with_file(self, action, *paths):
        """Trigger an action, and answer its file dialog."""
        names = [str(Path(path).absolute()) for path in paths]
        with (
            patch.object(QFileDialog, "getOpenFileNames", return_value=(names, "")),
            patch.object(QFileDialog, "getOpenFileName", return_value=(names[0], "")),
            patch.object(QFileDialog, "getSaveFileName", return_value=(names[0], "")),
            patch.object(QFileDialog, "getExistingDirectory", return_value=names[0]),
        ):
            action.trigger()
        self.settle()

    def open(self, *paths, model=None):
        self.with_file(self.commands.open, *paths)
        if model:
            self.workspace.choose_model(str(model))
            self.settle()

    def segment(self):
        QTest.mouseClick(self.window.segment_button, LEFT)
        self.settle()

    def dialog(self, kind=QDialog):
        (shown,) = [each for each in self.window.findChildren(kind) if each.isVisible()]
        return shown

    def answer(self, button=QMessageBox.StandardButton.Ok):
        """Returns the message's text."""
        box = self.dialog(QMessageBox)
        text = box.text()
        box.button(button).click()
        self.settle()
        return text

    def keys(self, text):
        self.window.activateWindow()
        self.until(self.window.isActiveWindow)
        QTest.keyClicks(self.canvas, text)

    def on_screen(self, point):
        return self.canvas.viewport.to_screen.map(QPointF(*point)).toPoint()

    def drag(self, *points):
        QTest.mousePress(self.canvas, LEFT, pos=self.on_screen(points[0]))
        for point in points[1:]:
            QTest.mouseMove(self.canvas, self.on_screen(point))
        QTest.mouseRelease(self.canvas, LEFT, pos=self.on_screen(points[-1]))

    def outline(self, *points):
        for point in points:
            self.drag(point)
        QTest.keyClick(self.canvas, Qt.Key.Key_Return)

    def colour_at(self, point):
        self.settle()
        return self.canvas.grab().toImage().pixelColor(self.on_screen(point)).getRgb()[:3]

    def class_at(self, point):
        from overflight.engine.box import Box

        sheet = self.workspace.sheet
        position = sheet.corrected(Box(0, 0, 1, 1).moved(*point), 1)[0, 0]
        return None if position == 255 else sheet.classes.legend[position].name

    def export(self, name, prepare=None):
        self.commands.export.trigger()
        dialog = self.dialog()
        dialog.path.line.setText(str(Path(name).absolute()))
        if prepare:
            prepare(dialog)
        dialog.ok.click()
        self.settle()

    def table(self):
        """The accuracy table, as it reads."""
        table = self.window.accuracy.table
        items = map(table.topLevelItem, range(table.topLevelItemCount()))
        return {
            item.text(0): [item.text(column) for column in (1, 2) if not table.isColumnHidden(column)] for item in items
        }

    def close(self):
        self.window.leave()
        self.window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
