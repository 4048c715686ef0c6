"""What exports and scores need from a map, whether it is a file or lies in a project."""

from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ..box import Box
from ..imagery.grid import Grid
from .legend import Legend

APPROXIMATE = "APPROXIMATE"
"""The tag of a map whose positions and areas are only approximate. It holds the reason, as one sentence."""
MODEL_CARD = "MODEL_CARD"
"""The tag that holds the card of the model that made a map, as JSON."""


class MapSource(Protocol):
    grid: Grid
    legend: Legend
    tags: dict[str, str]
    files: list[Path]
    """The user's files behind the map, which no output may replace."""

    @property
    def has_confidence(self) -> bool: ...

    @property
    def has_edits(self) -> bool: ...

    def written(self, box: Box) -> Box:
        """The box, less any columns on both sides that are known to hold no data."""

    def read(self, box: Box) -> NDArray[np.uint8]:
        """Positions in the legend; 255 for no data."""

    def read_confidence(self, box: Box) -> NDArray[np.uint8] | None:
        """In percent; 255 where the model gave none."""

    def read_edited(self, box: Box) -> NDArray[np.bool_] | None:
        """Where the class was set by hand. None says nowhere."""
