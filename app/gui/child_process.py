"""Work in another process, because it would hold the GIL and so stall the window, or may die."""

import _thread
import multiprocessing
import os
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from threading import Lock, Thread, current_thread, main_thread
from typing import Any, NoReturn, TypeVar

from ...engine.errors import OverflightError
from ...engine.progress import Progress
from ...engine.storage.drafts import DraftFolder
from ..signals import STOP_SIGNALS

Result = TypeVar("Result")

_CONTEXT = multiprocessing.get_context("spawn")


class Flag:
    """A switch that a child process can read, if it is handed over when that starts."""

    def __init__(self) -> None:
        self._value = _CONTEXT.RawValue("b")

    def set(self) -> None:
        self._value.value = 1

    def __call__(self) -> bool:
        return bool(self._value.value)


class Child:
    """Calls ``function(*arguments, *more, report)`` for each ``call(more)``, one after the other."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...] = ()) -> None:
        self._pipe, theirs = _CONTEXT.Pipe()
        self._process = _CONTEXT.Process(target=_serve, args=(function, arguments, theirs), name="overflight-child")
        self._process.start()
        self._lock = Lock()
        self._folders: list[DraftFolder] = []
        theirs.close()

    def call(self, more: tuple[Any, ...], waiting: Callable[[], object], hear: Callable[[Any], object]) -> Any:
        """``hear`` gets what the function reports. If ``waiting`` raises, the child is of no further use."""
        with self._lock:
            try:
                self._pipe.send(more)
                while True:
                    waiting()
                    if self._pipe.poll(0.1):
                        kind, value = self._receive()
                        if kind == "report":
                            hear(value)
                        elif kind != "folder":
                            break
            except (EOFError, OSError) as error:
                raise OverflightError("The background process ended early, perhaps for lack of memory.") from error
        if kind == "result":
            return value
        raise value

    def close(self) -> None:
        """Ends the process at once, whatever it is busy with, and removes the drafts that it leaves."""
        self._process.kill()
        self._process.join()
        with self._lock:
            with suppress(EOFError, OSError):
                while self._pipe.poll():
                    self._receive()
            self._pipe.close()
        while self._folders:
            self._folders.pop().remove()

    def _receive(self) -> tuple[str, Any]:
        kind, value = self._pipe.recv()
        if kind == "folder":
            self._folders.append(value)
        return kind, value


def in_child_process(function: Callable[..., Result], arguments: tuple[Any, ...], progress: Progress) -> Result:
    """``function`` gets a ``Progress`` after its ``arguments``."""
    shares = [0.0]
    with closing(Child(function, arguments)) as child:
        return child.call((), lambda: progress(shares[0]), lambda share: shares.__setitem__(0, share))


def _serve(function: Callable[..., object], arguments: tuple[Any, ...], pipe: Connection) -> None:
    if sys.platform != "win32":
        os.nice(5)
    for each in STOP_SIGNALS:
        signal.signal(each, _stop)
    Thread(target=_stop_with_the_window, daemon=True).start()
    sending = Lock()

    def send(kind: str, value: object) -> None:
        try:
            with sending:
                pipe.send((kind, value))
        except OSError:  # The window is gone.
            _stop()

    DraftFolder.announce = staticmethod(lambda folder: send("folder", folder))
    with suppress(EOFError, ConnectionError):
        while True:
            more = pipe.recv()
            try:
                outcome = "result", function(*arguments, *more, lambda value: send("report", value))
            except OverflightError as error:
                outcome = "error", OverflightError(str(error))
            except OSError as error:
                # The window may own the draft that it is about, and then words the message.
                outcome = "error", OSError(error.errno, error.strerror or str(error), error.filename)
            except Exception:
                outcome = "error", RuntimeError(traceback.format_exc())
            send(*outcome)


def _stop(*_: object) -> NoReturn:
    """Unwinds, so that no draft is left, and is not interrupted in that."""
    if current_thread() is main_thread():
        for each in STOP_SIGNALS:
            signal.signal(each, signal.SIG_IGN)
    sys.exit(1)


def _stop_with_the_window() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    _thread.interrupt_main(signal.SIGTERM)
