"""A simulated analyst, who knows the truth and dabs at a map's largest errors."""

import cv2
import numpy as np

DAB_PX = 32


def square(shape, row, column):
    inside = np.zeros(shape, bool)
    half = DAB_PX // 2
    inside[max(row - half, 0) : row + half, max(column - half, 0) : column + half] = True
    return inside


def dab(labels, truth, row, column):
    """Paints the class under the brush, as far as it reaches within a square."""
    value = truth[row, column]
    labels[square(truth.shape, row, column) & (truth == value)] = value


def dab_largest_errors(labels, truth, mapped, count=5):
    """Each dab goes deep inside one region of error."""
    wrong, regions = (mapped != truth) & (truth != 255) & (mapped != 255) & (labels == 255), []
    for value in np.unique(truth[wrong]):
        _, numbered, facts, _ = cv2.connectedComponentsWithStats(
            (wrong & (truth == value)).view(np.uint8), None, None, None, 4
        )
        regions += [(facts[number, 4], numbered, number) for number in 1 + np.argsort(-facts[1:, 4])[:count]]
    for _, numbered, number in sorted(regions, key=lambda region: -region[0])[:count]:
        depth = cv2.distanceTransform(np.pad(numbered == number, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
        dab(labels, truth, *np.unravel_index(depth.argmax(), depth.shape))
