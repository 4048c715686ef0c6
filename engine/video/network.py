"""The network's scores for a whole frame, and the mask that they give."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil

import cv2
import numpy as np
from numpy.typing import NDArray

from ..analysis.provenance import card_tag
from ..box import Box
from ..errors import OverflightError
from ..models.model import Model
from ..runtimes.runtime import Runtime
from ..segmentation.plan import TilePlan
from ..segmentation.scale import frame_step
from ..segmentation.stitching import ON_CPU, Scores, blend, make_tile, share_out
from .footage import Frame, Size, shrunk

Logits = NDArray[np.float32]
"""``[classes, h, w]``, spread evenly over the whole frame."""

# A whole number of cells at any network's stride.
_SIZE_STEP = 8


@dataclass(frozen=True)
class Mask:
    """Both arrays cover the whole frame, at its own size or a whole fraction of it."""

    frame: Frame
    classes: NDArray[np.uint8]
    confidence_percent: NDArray[np.uint8]

    def classes_at(self, size: Size) -> NDArray[np.uint8]:
        return cv2.resize(self.classes, size, interpolation=cv2.INTER_NEAREST_EXACT)

    def resized(self, size: Size) -> "Mask":
        confidence = cv2.resize(self.confidence_percent, size, interpolation=cv2.INTER_NEAREST_EXACT)
        return Mask(self.frame, self.classes_at(size), confidence)

    def shares(self, classes: int) -> NDArray[np.float32]:
        """Of the frame that each class covers."""
        return cv2.calcHist([self.classes], [0], None, [classes], [0, classes]).ravel() / np.float32(self.classes.size)


class FrameNetwork:
    """``ground_m`` tells how much ground a frame shows along its longer side, where that is known."""

    def __init__(self, model: Model, runtime: Runtime, ground_m: Callable[[int], float | None] | None = None) -> None:
        if model.bands != 3:
            raise OverflightError(f"{model.card.name} needs {model.bands} bands, and frames have red, green and blue.")
        self.model, self.runtime, self._ground_m = model, runtime, ground_m
        self.tags = {"MODEL": model.card.label, "RUNTIME": runtime.name, **card_tag(model.card)}

    def step(self, size: Size, index: int, from_camera: bool) -> float:
        """A frame's pixels in one that the network sees."""
        return frame_step(max(size), self.model.card, from_camera, self._ground_m(index) if self._ground_m else None)

    def logits(self, frame: Frame) -> Logits:
        step = self.step(frame.size, frame.index, frame.from_camera)
        width, height = (
            side if step == 1 else _SIZE_STEP * max(1, round(side / step / _SIZE_STEP)) for side in frame.size
        )
        pixels, whole = frame.picture((width, height)), Box(0, 0, width, height)
        plan = TilePlan.cover(whole, (1, 1), self.model.tiling)
        shares = {
            index: share_out(
                plan, index, self.runtime(make_tile(plan, index, pixels[plan.source(index).within(whole)]))
            )
            for index in plan.indices
        }
        blocks = [
            blend(plan, block, [shares[tile][block] for tile in plan.tiles_of(block) if block in shares[tile]])
            for block in plan.indices
        ]
        cells = whole.scaled(1 / blocks[0].stride, 1 / blocks[0].stride)
        logits = np.zeros((len(blocks[0].logits), *cells.shape), np.float32)
        for block in blocks:
            logits[:, *block.cells.within(cells)] = block.logits
        return logits

    def mask(self, frame: Frame, logits: Logits | None = None, *, longest: int | None = None) -> Mask:
        """From the network itself unless ``logits`` are given, and no larger than ``longest``."""
        logits = self.logits(frame) if logits is None else logits
        factor = max(1, int(self.step(frame.size, frame.index, frame.from_camera) + 1e-6))
        size: Size = ceil(frame.size[0] / factor), ceil(frame.size[1] / factor)
        width, height = shrunk(size, longest or max(size))
        _, rows, columns = logits.shape
        scores, scale = Scores(Box(0, 0, columns, rows), 1, logits), (width / columns, height / rows)
        return Mask(frame, *ON_CPU.choose(Box(0, 0, width, height), scale, scores))
