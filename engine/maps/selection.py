"""Smart select: from clicks on a view of an image to the shape of an object."""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from typing import TYPE_CHECKING

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from ..box import Box
from ..imagery.grid import Grid
from ..imagery.overview import Pictures
from .shapes import Point, mended, pixels_as_shape

if TYPE_CHECKING:
    from ..networks.sam import Sam

_SIDE = 1024
# Islands and holes under this share of the largest piece are noise.
_SPECK = 0.03


@dataclass(frozen=True)
class Prompt:
    """In the image's pixels. A click's flag says whether it adds to the object."""

    clicks: tuple[tuple[Point, bool], ...] = ()
    box: tuple[Point, Point] | None = None

    def __bool__(self) -> bool:
        return bool(self.clicks or self.box)


def view_picture(pictures: Pictures, view: Box) -> tuple[Box, NDArray[np.uint8]]:
    """The view, widened to whole pixels of a picture that is fine enough for the selector, and that picture."""
    factor = 1 << max(0, (max(view.shape) // _SIDE).bit_length() - 1)
    box = view.scaled(1 / factor, 1 / factor)
    return box.scaled(factor, factor), np.ascontiguousarray(pictures.picture(box, factor)[..., :3])


class Selector:
    """It loads its network when it is first called, so it can be sent to another process."""

    def __init__(self) -> None:
        self._sam: Sam | None = None
        self._view = Box(0, 0, 1, 1)

    def __call__(
        self, request: tuple[Box, NDArray[np.uint8]] | Prompt, report: Callable[..., object]
    ) -> shapely.Geometry:
        """First give it what ``view_picture`` returns, and then prompts."""
        if self._sam is None:
            from ..networks.sam import Sam

            self._sam = Sam()
        if isinstance(request, Prompt):
            clicks = [(*self._share(point), adds) for point, adds in request.clicks]
            corners = request.box and np.sort([self._share(corner) for corner in request.box], 0).ravel().tolist()
            return outline_of(self._sam.outline(clicks, corners), self._view)
        self._view, picture = request
        self._sam.look(picture)
        return shapely.Polygon()

    def _share(self, point: Point) -> Point:
        return (point[0] - self._view.left) / self._view.width, (point[1] - self._view.top) / self._view.height


def outline_of(logits: NDArray[np.float32], view: Box) -> shapely.Geometry:
    """Where the logits, stretched over the view, are above zero."""
    inside = cv2.resize(logits, (_SIDE, _SIDE), interpolation=cv2.INTER_LINEAR) > 0
    if not inside.any():
        return shapely.Polygon()
    for wanted in (True, False):
        _, regions, facts, _ = cv2.connectedComponentsWithStats((inside == wanted).view(np.uint8), connectivity=4)
        areas = facts[:, cv2.CC_STAT_AREA]
        specks = areas < _SPECK * (areas[1:].max() if wanted else inside.sum())
        specks[0] = False
        inside = inside ^ specks[regions]
    stairs = shapely.union_all(shapely.get_parts(pixels_as_shape(inside, Grid(_SIDE, _SIDE))))
    scale, corner = np.array([view.width, view.height]) / _SIDE, astuple(view)[:2]
    return mended(shapely.transform(stairs.simplify(1), lambda points: points * scale + corner))
