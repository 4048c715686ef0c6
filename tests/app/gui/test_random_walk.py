"""Seeded walks over all of the window's actions and controls, mostly without waiting for background work in between.

For more and longer ones, set OVERFLIGHT_WALKS=0-40 (the first and last seed) and OVERFLIGHT_WALK_STEPS=3000.
The longer ones also delete and cut short their inputs.
A seed fixes the choices, but not when background work ends, so a failure prints the steps that led to it.
"""

import multiprocessing
import os
import random
import shutil
from collections import Counter
from contextlib import suppress
from pathlib import Path
from time import monotonic
from unittest.mock import Mock

import pytest
import shapely
from driver import LEFT, spin
from fields import PARENT, YELLOW, FieldSelector, centres, fields
from flights import VirtualFlight
from pyproj import Transformer
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction, QColor, QDesktopServices
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QColorDialog,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QDoubleSpinBox,
    QFileDialog,
    QLineEdit,
    QPushButton,
    QSlider,
    QSpinBox,
    QTabBar,
    QToolButton,
    QWidget,
)
from toys import COLOURS, NAMES, UTM, north_up, patchwork, pixel_box, write_polygons, write_raster

from overflight import OverflightError
from overflight.app.gui.flows import selecting
from overflight.app.gui.video.share_plot import SharePlot

FIRST, LAST = map(int, os.environ.get("OVERFLIGHT_WALKS", "0-1").split("-"))
STEPS = int(os.environ.get("OVERFLIGHT_WALK_STEPS", "100"))
CONTROLS = (QAbstractButton, QComboBox, QSpinBox, QDoubleSpinBox, QSlider, QTabBar, QAbstractItemView, QLineEdit)
KEYS = [Qt.Key.Key_Escape, Qt.Key.Key_Return, Qt.Key.Key_Delete, Qt.Key.Key_Space, Qt.Key.Key_Right, *"1234q"]
NEW_NAMES = ["saved", *(f"new{ending}" for ending in (".gpkg", ".shp", ".tif", ".csv", ".xlsx", ".pdf", ".mp4"))]


def write_inputs():
    """The files that a dialog may be answered with. The first two are an orthophoto and a flight over it."""
    classes = fields("fields.tif", 320)
    start = Transformer.from_crs(UTM, 4326, always_xy=True).transform(500_030, 4_999_950)
    VirtualFlight(start, height_m=25, size=(128, 64)).record("clip.mp4", COLOURS[classes % 3], north_up(), UTM, 12)
    write_raster("photo.png", COLOURS[patchwork(90, 70)], crs=None, driver="PNG")
    write_raster("truth.tif", classes, names=[*NAMES, "water"])
    write_raster("masks/clip_000002.png", patchwork(64, 128), crs=None, driver="PNG", names=NAMES)
    write_polygons("shapes.gpkg", [pixel_box(10, 10, 200, 150)], label=["green"])
    Path("broken.tif").write_text("no raster")
    shutil.copy(PARENT, "colours.ofmodel")
    names = "fields.tif clip.mp4 photo.png truth.tif shapes.gpkg clip.SRT broken.tif colours.ofmodel masks saved"
    return classes, [Path(name).absolute() for name in names.split()]


def usable(widget):
    """Tool buttons are the actions again, and a button's menu would wait for a person."""
    if isinstance(widget, QToolButton | QPushButton) and (widget.menu() or widget.actions()):
        return False
    return isinstance(widget, (*CONTROLS, SharePlot)) and widget.isVisible() and widget.isEnabled()


class Walker:
    def __init__(self, gui, seed):
        self.gui, self.window, self.chance = gui, gui.window, random.Random(seed)
        self.classes, self.files = write_inputs()
        self.home = self.files[seed % 2]
        actions = [each for each in self.window.findChildren(QAction) if each.text() and not each.menu()]
        self.actions = [each for each in actions if each.text() not in ("&Quit", "Main")]
        self.taken, self.spoilt = Counter(), {}

    def answer_dialogs(self, monkeypatch):
        def known(*_, among=self.files):
            return str(self.chance.choice(among))

        def new(*_, **__):
            return str(Path(self.chance.choice(NEW_NAMES)).absolute()), ""

        monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (known(), ""))
        monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([known(among=self.files[:3]), known()], ""))
        monkeypatch.setattr(QFileDialog, "getSaveFileName", new)
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: known(among=self.files[-3:]))
        monkeypatch.setattr(QColorDialog, "getColor", lambda *_: QColor("#ffff00"))

    def step(self):
        chance, workspace = self.chance, self.gui.workspace
        if dialog := QApplication.activeModalWidget():
            self.in_dialog(dialog)
        elif not workspace.is_open or chance.random() < 0.01:
            self.go_home()
        elif workspace.model.card.legend.names[:3] != NAMES and chance.random() < 0.8:
            # The bundled models would make every later step slow.
            workspace.choose_model(str(PARENT))
        elif self.window.segmenting.device == "cuda" and chance.random() < 0.1:
            self.window.controls.device.setCurrentIndex(0)
        else:
            moves = {
                self.act: 45,
                self.use_a_control: 30,
                self.use_the_map: 22,
                self.wait: 3,
                self.meddle: int(STEPS > 100),
            }
            chance.choices(list(moves), moves.values())[0]()
        spin(chance.choice([0, 0, 5, 20]))

    def go_home(self):
        """To an image with a map and corrections, which most actions need."""
        print("open", self.home.name)
        self.mend()
        self.window.opening.open([self.home])
        self.wait()
        workspace = self.gui.workspace
        if workspace.sheet and not QApplication.activeModalWidget():
            workspace.choose_model(str(PARENT))
            self.gui.commands.segment.trigger()
            self.wait()
        for position, place in enumerate(centres(self.classes, YELLOW)[:2] if workspace.sheet else ()):
            workspace.choose_class(position)
            workspace.paint("polygon", shapely.Point(place).buffer(20))

    def act(self):
        """Those that are seldom enabled get their turn when they are."""
        enabled = [each for each in self.actions if each.isEnabled()]
        action = min(self.chance.sample(enabled, min(len(enabled), 8)), key=self.taken.__getitem__)
        print("action", action.text())
        self.taken[action] += 1
        action.trigger()

    def in_dialog(self, dialog):
        box = dialog.findChild(QDialogButtonBox)
        if self.chance.random() < 0.55:
            self.use_a_control(dialog)
        else:
            accepting = [each for each in box.buttons() if box.buttonRole(each) == box.ButtonRole.AcceptRole]
            button = self.chance.choice(box.buttons() + accepting * 3)
            print("answer", dialog.windowTitle(), button.text())
            button.click()

    def use_a_control(self, parent=None):
        chance = self.chance
        control = chance.choice([each for each in (parent or self.window).findChildren(QWidget) if usable(each)])
        print("control", type(control).__name__, getattr(control, "text", str)(), "in", type(control.parent()).__name__)
        if isinstance(control, QAbstractButton):
            control.click()
        elif isinstance(control, QComboBox | QTabBar):
            control.setCurrentIndex(index := chance.randrange(control.count() or 1))
            if isinstance(control, QComboBox) and control.count():
                control.activated.emit(index)
        elif isinstance(control, QSpinBox | QDoubleSpinBox | QSlider):
            control.setValue(chance.choice([control.minimum(), control.maximum(), 1, 30]))
        elif isinstance(control, QLineEdit):
            control.setText(chance.choice(["", "water", "=1+1 <b>", str(chance.choice(self.files))]))
        else:
            target = control.viewport() if isinstance(control, QAbstractItemView) else control
            place = QPoint(chance.choice([12, chance.randint(1, target.width() + 1)]), chance.randint(1, 80))
            QTest.mouseClick(target, LEFT, pos=place)

    def use_the_map(self):
        if self.gui.canvas.viewport:
            box = self.gui.canvas.viewport.grid.box
            points = [[self.chance.uniform(-10, side + 10) for side in (box.width, box.height)] for _ in range(3)]
            print("map", type(self.gui.canvas.tool).__name__)
            self.chance.choice([self.gui.drag, self.gui.outline])(*points[: self.chance.choice([1, 3, 3])])
            if self.chance.random() < 0.3:
                QTest.keyClick(self.window.focusWidget() or self.gui.canvas, self.chance.choice(KEYS))

    def meddle(self):
        """Another program deletes an input or cuts it short, or puts back what it took."""
        if self.spoilt:
            self.mend()
            return
        path, delete = self.chance.choice([self.home, *self.files[:8]]), self.chance.random() < 0.5
        print("delete" if delete else "cut", path.name)
        self.spoilt[path] = content = path.read_bytes()
        # Windows keeps a file that is open.
        with suppress(PermissionError):
            path.unlink() if delete else path.write_bytes(content[: len(content) // 2])

    def mend(self):
        while self.spoilt:
            path, content = self.spoilt.popitem()
            with suppress(PermissionError):
                path.write_bytes(content)

    def wait(self):
        """For a while only: training would go on for minutes."""
        deadline = monotonic() + min(STEPS / 150, 6)
        while not self.gui.workspace.jobs.idle and monotonic() < deadline:
            spin(10)


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_no_order_of_actions_raises_or_leaks(gui, seed, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", Mock(side_effect=ConnectionError))
    monkeypatch.setattr(QDesktopServices, "openUrl", Mock())
    monkeypatch.setattr(selecting, "Selector", FieldSelector)
    monkeypatch.setattr(selecting, "downloaded_weights", Path)
    monkeypatch.setattr("overflight.app.gui.dialogs.files.last_folder", Path.cwd)
    walker = Walker(gui, seed)
    walker.answer_dialogs(monkeypatch)
    for _ in range(STEPS):
        walker.step()
        assert all(isinstance(problem, OverflightError | OSError) for problem in gui.problems), gui.problems[-1]
    print("never enabled:", [each.text() for each in walker.actions if not walker.taken[each]])
    for dialog in gui.window.findChildren(QDialog):
        dialog.reject()
    gui.window.leave()
    assert not multiprocessing.active_children()
    assert not [path for folder in (".", os.environ["OVERFLIGHT_HOME"]) for path in Path(folder).rglob(".overflight-*")]
