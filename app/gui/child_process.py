"""Work in another process, because it would hold the GIL and so stall the window, or may die."""

import multiprocessing
import os
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from threading import Lock
from typing import Any, TypeVar

from ...engine.errors import Cancelled, OverflightError
from ...engine.progress import Progress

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
        theirs.close()

    def call(self, more: tuple[Any, ...], waiting: Callable[[], object], hear: Callable[[Any], object]) -> Any:
        """``hear`` gets what the function reports. If ``waiting`` raises, the child is of no further use."""
        with self._lock:
            try:
                self._pipe.send(more)
                while True:
                    waiting()
                    if self._pipe.poll(0.1):
                        kind, value = self._pipe.recv()
                        if kind != "report":
                            break
                        hear(value)
            except (EOFError, OSError) as error:
                raise OverflightError("The background process ended early, perhaps for lack of memory.") from error
        if kind == "result":
            return value
        raise (OverflightError if kind == "problem" else RuntimeError)(value)

    def close(self, *, kill: bool) -> None:
        """Without ``kill``, the function cleans up at its next report."""
        if kill:
            self._process.kill()
        with self._lock:
            self._pipe.close()
        self._process.join()


def in_child_process(function: Callable[..., Result], arguments: tuple[Any, ...], progress: Progress) -> Result:
    """``function`` gets a ``Progress`` after its ``arguments``. Cancelling lets it clean up before this returns."""
    child, shares = Child(function, arguments), [0.0]
    try:
        return child.call((), lambda: progress(shares[0]), lambda share: shares.__setitem__(0, share))
    finally:
        child.close(kill=False)


def _serve(function: Callable[..., object], arguments: tuple[Any, ...], pipe: Connection) -> None:
    if hasattr(os, "nice"):
        os.nice(5)

    def send(kind: str, value: object) -> None:
        try:
            pipe.send((kind, value))
        except OSError as error:  # The window hung up.
            raise Cancelled from error

    with suppress(Cancelled, EOFError, ConnectionError):
        while True:
            more = pipe.recv()
            try:
                outcome = "result", function(*arguments, *more, lambda value: send("report", value))
            except (OverflightError, OSError) as error:
                outcome = "problem", str(error)
            except Exception:
                outcome = "fault", traceback.format_exc()
            send(*outcome)
