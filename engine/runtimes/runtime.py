"""The one interface of every back end."""

import os
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..segmentation.stitching import ON_CPU, Stitcher


class Runtime(ABC):
    """A model, ready to run. Up to ``streams`` threads may call it at once and each go at full speed."""

    name: str
    streams: int = 1
    notes: tuple[str, ...] = ()
    """Why no faster runtime is in use, where the user could expect one."""
    stitcher: Stitcher = ON_CPU

    @abstractmethod
    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        """From a tile ``[H, W, bands]`` to logits ``[classes, h, w]`` at the network's own stride."""

    def for_stitching(self, pixels: NDArray[np.uint8]) -> Any:
        """The same logits, left where ``stitcher`` works."""
        return self(pixels)

    def rest(self) -> None:  # noqa: B027 - most have nothing to give back
        """Give back the memory that it works in, while no thread calls it."""


class Unavailable(Exception):
    """This back end cannot run here. The message says why."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
