"""Ground for learning: a patchwork in which some fields have a colour that the toy network has never seen."""

from pathlib import Path

import numpy as np
import shapely
from toys import COLOURS, patchwork, write_raster

PARENT = Path(__file__).parents[1] / "fixtures" / "format-1" / "colours.ofmodel"
SIDE = 64
YELLOW = 3


def fields(path, size=512, seed=0, **options):
    """Writes the image. Returns its classes: red, green, blue and ``YELLOW``."""
    classes = patchwork(size, size, SIDE, seed)
    rows, columns = np.indices(classes.shape) // SIDE
    classes[(rows + 2 * columns + seed) % 5 == 0] = YELLOW
    noise = np.random.default_rng(seed).integers(-20, 20, (size, size, 3))
    write_raster(path, (np.vstack([COLOURS, [210, 210, 40]])[classes] + noise).astype(np.uint8), **options)
    return classes


def centres(classes, value):
    """Of the fields of one class, as column and row."""
    middle = SIDE // 2
    return (np.argwhere(classes[middle::SIDE, middle::SIDE] == value)[:, ::-1] * SIDE + middle).tolist()


def dabs(classes, places):
    labels = np.full(classes.shape, 255, np.uint8)
    for column, row in places:
        labels[row - 12 : row + 12, column - 12 : column + 12] = classes[row, column]
    return labels


def recall(mapped, classes, value):
    """Away from the fields' edges, which dabs in their middles say nothing about."""
    inner = (abs(np.indices(classes.shape) % SIDE - SIDE / 2) < SIDE / 2 - 8).all(0)
    return np.mean(mapped[(classes == value) & inner] == value)


class FieldSelector:
    """Stands in for Smart select's network: an object is the field under a click."""

    def __call__(self, request, report):
        shape = shapely.Polygon()
        for (x, y), adds in getattr(request, "clicks", ()):
            field = shapely.box(x // SIDE * SIDE, y // SIDE * SIDE, (x // SIDE + 1) * SIDE, (y // SIDE + 1) * SIDE)
            shape = shape.union(field) if adds else shape.difference(field)
        return shapely.box(*request.box[0], *request.box[1]) if getattr(request, "box", None) else shape
