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
from ..signals import heeded_signals
from .child_process import in_child_process
from .home import log_path
from .jobs import stop_if_cancelled
from .window import MainWindow


def start(files: list[Path]) -> tuple[QApplication, MainWindow]:
    # A worker keeps the GIL for this long before the window gets it; the default of 5 ms shows as stutter.
    sys.setswitchinterval(0.0005)
    OfModel.graph_writer = staticmethod(lambda write, given, _: in_child_process(write, given, stop_if_cancelled))
    handler = RotatingFileHandler(log_path(), maxBytes=2**20, backupCount=1, encoding="utf-8")
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s", handlers=[handler])
    logging.getLogger("overflight").setLevel(logging.INFO)
    logging.captureWarnings(True)
    # A log on a full disk is no reason for a traceback.
    logging.raiseExceptions = False
    application = QApplication(["overflight"])
    application.setApplicationName("Overflight")
    application.setDesktopFileName("overflight")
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
    application, window = start(files)

    def leave(*_: object) -> None:
        """Ctrl-C or a polite kill closes the window without a question. A second one ends the process outright."""
        for each in watched:
            signal.signal(each, signal.SIG_DFL)
        QTimer.singleShot(0, window.leave)
        QTimer.singleShot(0, application.exit)

    watched = heeded_signals()
    for each in watched:
        signal.signal(each, leave)
    # Python sees a signal only while it runs, which it does not while Qt waits for events.
    pulse = QTimer(interval=250)
    pulse.timeout.connect(lambda: None)
    pulse.start()
    return application.exec()
