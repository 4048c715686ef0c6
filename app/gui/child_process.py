"""Runs a function in another process, for work that would hold the GIL and so stall the window."""

import multiprocessing
import os
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from ...engine.errors import Cancelled, OverflightError
from ...engine.progress import Progress

Result = TypeVar("Result")


def in_child_process(function: Callable[..., Result], arguments: tuple[Any, ...], progress: Progress) -> Result:
    """``function`` gets a ``Progress`` after its ``arguments``. Cancelling lets it clean up before this returns."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    child = context.Process(target=_serve, args=(function, arguments, theirs), name="overflight-child")
    child.start()
    theirs.close()
    try:
        kind, value = "progress", 0.0
        while kind == "progress":
            progress(value)
            if ours.poll(0.1):
                kind, value = ours.recv()
    except (EOFError, ConnectionError) as error:
        raise OverflightError("The background process ended early, perhaps for lack of memory.") from error
    finally:
        ours.close()
        child.join()
    if kind == "result":
        return value  # type: ignore[return-value]
    raise (OverflightError if kind == "problem" else RuntimeError)(value)


def _serve(function: Callable[..., object], arguments: tuple[Any, ...], pipe: Connection) -> None:
    if hasattr(os, "nice"):
        os.nice(5)

    def send(kind: str, value: object) -> None:
        try:
            pipe.send((kind, value))
        except OSError as error:  # The window hung up.
            raise Cancelled from error

    try:
        try:
            outcome = "result", function(*arguments, lambda share: send("progress", share))
        except OverflightError as error:
            outcome = "problem", str(error)
        except Exception:
            outcome = "fault", traceback.format_exc()
        send(*outcome)
    except Cancelled:
        return
