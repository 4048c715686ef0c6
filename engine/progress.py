"""How long jobs report, and how they are stopped."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Called with the share of the job that is done, 0 to 1. Raising ``Cancelled`` from it stops the job cleanly."""


def unreported(share: float) -> None:
    """The default ``Progress``."""


def stage(progress: Progress, start: float, end: float) -> Progress:
    """The ``Progress`` of a step that fills ``start`` to ``end`` of a larger job."""
    return lambda share: progress(start + share * (end - start))
