"""A seeded walk over the window's actions, without waiting for background work in between."""

import random
from pathlib import Path
from unittest.mock import patch

from driver import spin
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QPushButton
from toys import COLOURS, patchwork, pixel_box, write_polygons, write_raster

# These end the walk, leave the program, or take seconds each.
SKIPPED = ("Quit", "log file", "sample", "Export", "System", "Light", "Dark", "Smart", "New model")


def test_no_order_of_actions_raises_or_leaks(gui, stripes, toy):
    chance = random.Random(0)
    write_raster("photo.png", COLOURS[patchwork(90, 70)], crs=None, driver="PNG")
    write_polygons("shapes.gpkg", [pixel_box(10, 10, 300, 200)], label=["green"])
    names = [str(Path(name).absolute()) for name in (stripes, "truth.tif", "photo.png", "shapes.gpkg", "saved")]
    actions = [
        action
        for action in gui.window.findChildren(QAction)
        if action.text() and not action.menu() and not any(word in action.text().replace("&", "") for word in SKIPPED)
    ]
    with (
        patch.object(QFileDialog, "getOpenFileName", lambda *_: (chance.choice(names), "")),
        patch.object(QFileDialog, "getOpenFileNames", lambda *_: (chance.sample(names[:3], 2), "")),
        patch.object(QFileDialog, "getSaveFileName", lambda *_: (names[-1], "")),
        patch.object(QFileDialog, "getExistingDirectory", lambda *_: chance.choice(names)),
    ):
        for _ in range(500):
            dialogs = [each for each in gui.window.findChildren(QDialog) if each.isVisible()]
            if dialogs:
                buttons = dialogs[-1].findChild(QDialogButtonBox).findChildren(QPushButton)
                chance.choice([button for button in buttons if button.isVisible()]).click()
            elif not gui.workspace.is_open:
                gui.window.opening.open([Path(names[0]), Path(names[2])])
            elif gui.workspace.model.path != toy:
                gui.workspace.choose_model(str(toy))
            elif gui.canvas.viewport and chance.random() < 0.4:
                points = [(chance.uniform(-20, 300), chance.uniform(-20, 200)) for _ in range(3)]
                chance.choice([gui.drag, gui.outline])(*points)
            else:
                chance.choice(actions).trigger()
            spin(chance.choice([0, 0, 5, 20]))
    gui.settle()
    assert gui.problems, "the walk met no bad input, so it did not go far"
