"""What a picture looks like, cell by cell, as a second target for a network's features.

Training for classes alone leaves features that say little else. Features that also keep the look let Learn tell apart
what the model never had to, such as a roof and the solar panels on it.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from ..engine.models.features import STRIDE

CHANNELS, MEAN = 8, 2

# Brightness and two hues, with a spread near 1 on aerial imagery. Features are never negative, hence the mean.
_COLOURS = np.array([[1 / 150, 1 / 150, 1 / 150, -0.3], [1 / 25, 0, -1 / 25, 1.6], [-1 / 24, 1 / 12, -1 / 24, 1.4]])


def appearance(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    """``[8, H/4, W/4]``: brightness, two hues and roughness, of each cell and of its surroundings."""

    def cells(image: NDArray[np.uint8]) -> NDArray[np.float32]:
        return cv2.resize(image.astype(np.float32), None, fx=1 / STRIDE, fy=1 / STRIDE, interpolation=cv2.INTER_AREA)

    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    roughness = 2 * np.log1p(cv2.blur(cells(cv2.absdiff(grey, cv2.blur(grey, (3, 3)))), (3, 3))) - 0.5
    near = np.dstack([cv2.transform(cells(pixels), _COLOURS), roughness])
    return np.dstack([near, cv2.blur(near, (15, 15))]).clip(0, 6).transpose(2, 0, 1)
