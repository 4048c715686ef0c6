import numpy as np
import pytest
from driver import Driver
from toys import COLOURS, NAMES, write_raster

from overflight import OverflightError
from overflight.app.gui.window import MainWindow


@pytest.fixture
def new_window(qtbot):
    drivers = []

    def make():
        window = MainWindow()
        window.resize(1366, 768)
        window.show()
        drivers.append(Driver(window))
        return drivers[-1]

    yield make
    for each in drivers:
        each.close()
    assert all(isinstance(problem, OverflightError | OSError) for each in drivers for problem in each.problems)


@pytest.fixture
def gui(new_window):
    return new_window()


@pytest.fixture
def stripes():
    """Red, green and blue thirds, 600 by 400 pixels. In the truth, the first 50 columns of the green are red."""
    classes = np.repeat([np.arange(600) // 200], 400, 0).astype(np.uint8)
    write_raster("truth.tif", np.where(np.arange(600) < 250, 0, classes).astype(np.uint8), names=NAMES)
    return write_raster("stripes.tif", COLOURS[classes])


@pytest.fixture
def mapped(gui, stripes, toy):
    gui.open(stripes, model=toy)
    gui.segment()
    return gui
