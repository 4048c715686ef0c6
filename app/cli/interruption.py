"""Ctrl-C, a polite kill and a closed terminal all unwind the run, which then leaves no drafts behind."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from ..signals import heeded_signals

# An impatient second Ctrl-C would otherwise interrupt the tidying up.
_TIDYING_S = 3
_received: list[float] = []


def stop_if_interrupted() -> None:
    """Libraries swallow an interruption that arrives in one of their callbacks, so progress reports ask again."""
    if _received:
        raise KeyboardInterrupt


@contextmanager
def interruptible() -> Iterator[None]:
    """After a signal, the block ends with ``KeyboardInterrupt``, whichever error a library has made of it."""

    def stop(*_: object) -> None:
        if not _received or monotonic() - _received[-1] > _TIDYING_S:
            _received.append(monotonic())
            raise KeyboardInterrupt

    before = {each: signal.signal(each, stop) for each in heeded_signals()}
    try:
        yield
    except BaseException as error:
        if _received and not (isinstance(error, SystemExit) and not error.code):
            raise KeyboardInterrupt from None
        raise
    finally:
        _received.clear()
        for each, handler in before.items():
            signal.signal(each, handler)
