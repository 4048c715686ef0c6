"""The Qt application around the window: its look, its log, and a last resort for errors."""

import gc
import logging
import signal
import sys
from logging.handlers import RotatingFileHandler
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from ...engine.models.ofmodel import OfModel
from .child_process import in_child_process
from .home import log_path
from .window import MainWindow


def start(files: list[Path]) -> tuple[QApplication, MainWindow]:
    # A worker keeps the GIL for this long before the window gets it; the default of 5 ms shows as stutter.
    sys.setswitchinterval(0.0005)
    OfModel.graph_writer = staticmethod(in_child_process)
    handler = RotatingFileHandler(log_path(), maxBytes=2**20, backupCount=1, encoding="utf-8")
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s", handlers=[handler])
    logging.getLogger("overflight").setLevel(logging.INFO)
    logging.captureWarnings(True)
    application = QApplication(["overflight"])
    application.setApplicationName("Overflight")
    window = MainWindow()

    def report(_: type[BaseException], error: BaseException, __: TracebackType | None) -> None:
        window.workspace.problem.emit(error)

    sys.excepthook = report
    window.show()
    # The libraries' objects live to the end, and walking them makes each full collection a visible pause.
    gc.freeze()
    if files:
        QTimer.singleShot(0, lambda: window.opening.open(files))
    return application, window


def run(files: list[Path]) -> int:
    # Everything is on disk already, so Ctrl-C may simply end the process.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    application, _window = start(files)
    return application.exec()
