"""A project's classes and corrections, laid over the model's masks."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import cv2
import numpy as np

from ..imagery.grid import Grid
from ..maps.corrections import Classes, Painting
from ..maps.legend import NO_DATA
from .network import Mask


@dataclass(frozen=True)
class Amendments:
    """``paintings`` are by their frames' numbers. What was painted has a confidence of 255."""

    classes: Classes
    paintings: Mapping[int, Painting] = field(default_factory=dict)

    def __call__(self, mask: Mask) -> Mask:
        painted = None
        if painting := self.paintings.get(mask.frame.index):
            mask, painted = mask.resized(mask.frame.size), painting.render(Grid(*mask.frame.size), self.classes)
        classes = cv2.LUT(mask.classes, self.classes.from_model)
        if painted is None:
            return Mask(mask.frame, classes, mask.confidence_percent)
        kept = painted == NO_DATA
        return Mask(mask.frame, np.where(kept, classes, painted), np.where(kept, mask.confidence_percent, NO_DATA))
