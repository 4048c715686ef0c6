"""What a thorough run reports as it goes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class News:
    """``share`` is of the whole run. ``miou`` is on some of the held-out labels, now and then."""

    stage: str
    share: float
    loss: float | None = None
    miou: float | None = None
