"""The check that a fast runtime has to pass before it is used."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

_MOST_CELLS = 64


@dataclass(frozen=True)
class Probe:
    """A made-up picture and the float network's logits for it. ``int8_error`` is None if int8 is not to be used."""

    pixels: NDArray[np.uint8]
    logits: NDArray[np.float32]
    int8_error: float | None = None

    @classmethod
    def of(cls, pixels: NDArray[np.uint8], logits: NDArray[np.float32]) -> "Probe":
        return cls(pixels, _thinned(logits))

    def error(self, logits: NDArray[np.float32]) -> float:
        """The distance from the reference, as a share of the reference's spread."""
        return float(np.sqrt(np.mean((_thinned(logits) - self.logits) ** 2)) / max(float(self.logits.std()), 1e-6))


def probe_picture(shape: tuple[int, int] = (128, 128), bands: int = 3) -> NDArray[np.uint8]:
    """Patches of muted colour with some grain, about as busy as a town from above."""
    random = np.random.default_rng(0)
    picture = np.full((*shape, bands), 114.0)
    for side, brightness, colour in ((32, 35, 15), (9, 20, 6), (1, 8, 0)):
        cells = (shape[0] // side + 1, shape[1] // side + 1)
        layer = random.normal(0, brightness, (*cells, 1)) + random.normal(0, colour, (*cells, bands))
        picture += np.atleast_3d(cv2.resize(layer, shape[::-1], interpolation=cv2.INTER_NEAREST))
    return picture.clip(0, 255).astype(np.uint8)


def _thinned(logits: NDArray[np.float32]) -> NDArray[np.float32]:
    step = -(-max(logits.shape[1:]) // _MOST_CELLS)
    return np.ascontiguousarray(logits[:, ::step, ::step])
