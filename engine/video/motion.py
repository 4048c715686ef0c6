"""Carries scores from one frame to another along the optical flow between them."""

from dataclasses import dataclass
from functools import lru_cache
from threading import local

import cv2
import numpy as np
from numpy.typing import NDArray

from .footage import Frame, shrunk
from .network import Logits

KEY_EVERY_S = 0.19
"""The least time between two frames that the network sees."""

_GLANCE_PX, _LEAST_GLANCE_PX = 320, 32
# Where the moved picture differs from the real one by this many 8-bit levels, the scores are trusted by half.
_HALF_TRUST_LEVELS = 12
# Ground that has just come into view is given the scores of the edge that it came over.
_TRUST_BEYOND_EDGE = 0.2
# A patch this wide, as a share of the frame, with less trust than this shows something new.
_NEW_WIDTH, _NEW_TRUST = 0.02, 0.05
# Frames with less trust than this on average show different scenes, or too little of the same one.
_LEAST_MEAN_TRUST = 0.6
# How much of the earlier scores a new result of the network keeps, where they are fully trusted.
_MEMORY = 0.6
_solvers = local()


def glance_at(frame: Frame) -> NDArray[np.uint8]:
    """The small picture that motion is measured on."""
    width, height = (max(side, _LEAST_GLANCE_PX) for side in shrunk(frame.size, _GLANCE_PX))
    return frame.picture((width, height))


@dataclass(frozen=True)
class Carried:
    """``trust`` is 1 where the two frames agree, and 0 where something came into view or the flow is wrong."""

    logits: Logits
    trust: NDArray[np.float32]


@dataclass(frozen=True)
class KeyFrame:
    """A frame that the network has seen."""

    index: int
    glance: NDArray[np.uint8]
    logits: Logits

    def carry(self, glance: NDArray[np.uint8], shape: tuple[int, ...] | None = None) -> Carried | None:
        """The scores moved onto another frame, as logits of ``shape``. None across a cut."""
        if glance.shape != self.glance.shape:
            return None
        flow = _flow(glance, self.glance)
        trust = _trust(glance, self.glance, _centres(*flow.shape[:2]) + flow)
        if trust.mean() < _LEAST_MEAN_TRUST:
            return None
        rows, columns = (shape or self.logits.shape)[1:]
        if (rows, columns) != trust.shape:
            flow, trust = cv2.resize(flow, (columns, rows)), cv2.resize(trust, (columns, rows))
            flow = cv2.multiply(flow, (columns / glance.shape[1], rows / glance.shape[0], 0, 0))
        sources, logits = _centres(rows, columns) + flow, np.empty((len(self.logits), rows, columns), np.float32)
        for plane, moved in zip(self.logits, logits, strict=True):
            sized = plane if plane.shape == moved.shape else cv2.resize(plane, (columns, rows))
            cv2.remap(sized, sources, None, cv2.INTER_LINEAR, moved, cv2.BORDER_REPLICATE)
        return Carried(logits, trust)

    def after(self, earlier: "KeyFrame | None") -> "KeyFrame":
        """With the earlier scores mixed in, as far as they still apply."""
        carried = earlier.carry(self.glance, self.logits.shape) if earlier else None
        if carried is None:
            return self
        return KeyFrame(self.index, self.glance, mixed(self.logits, carried.logits, _MEMORY * carried.trust))


def new_patches(trust: NDArray[np.float32]) -> NDArray[np.uint8]:
    """1 where a frame shows something that the scores know nothing of, apart from the thin rims of moving things."""
    side = max(3, round(_NEW_WIDTH * max(trust.shape))) | 1
    return cv2.morphologyEx((trust < _NEW_TRUST).view(np.uint8), cv2.MORPH_OPEN, np.ones((side, side), np.uint8))


def mixed(first: Logits, second: Logits, share_of_second: NDArray[np.float32]) -> Logits:
    result = second - first
    result *= share_of_second
    result += first
    return result


def _flow(picture: NDArray[np.uint8], other: NDArray[np.uint8]) -> NDArray[np.float32]:
    """For each pixel of ``picture``, how far away it lies in ``other``."""
    if not hasattr(_solvers, "flow"):
        _solvers.flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        _solvers.flow.setFinestScale(1)
    return _solvers.flow.calc(*(cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (picture, other)), None)


def _trust(picture: NDArray[np.uint8], other: NDArray[np.uint8], sources: NDArray[np.float32]) -> NDArray[np.float32]:
    moved = cv2.remap(other, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    difference = cv2.transform(cv2.absdiff(picture, moved), np.full((1, 3), 1 / 3))
    levels = cv2.boxFilter(difference, cv2.CV_32F, (3, 3))
    inside = cv2.inRange(sources, (-1, -1), picture.shape[1::-1]) > 0
    return np.where(inside, np.float32(1), np.float32(_TRUST_BEYOND_EDGE)) / (
        1 + np.square(np.square(levels / _HALF_TRUST_LEVELS))
    )


@lru_cache(4)
def _centres(rows: int, columns: int) -> NDArray[np.float32]:
    return np.dstack(np.meshgrid(np.arange(columns, dtype=np.float32), np.arange(rows, dtype=np.float32)))
