"""How each kind of layer looks. Each function binds a snapshot, and its result runs on a worker thread."""

from collections.abc import Callable, Container, Sequence

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from ....engine.analysis.comparison import Matching
from ....engine.box import Box
from ....engine.imagery.overview import Pictures
from ....engine.maps.corrections import Classes
from ....engine.maps.legend import NO_DATA
from ....engine.maps.sheet import Sheet
from ....engine.vectors.burn import bounds_around
from ....engine.vectors.layer import VectorLayer
from .tiles import Render

Plane = NDArray[np.uint8]
ReadPlane = Callable[[Box, float], Plane]

_ERROR = (255, 32, 160, 255)
_WHITE = (255, 255, 255, 255)
_REFERENCE = (255, 214, 0, 255)
# Certain ground is clear; doubt darkens from yellow to violet.
_DOUBT = np.zeros((256, 4), np.uint8)
_DOUBT[:101] = np.column_stack(
    [
        np.interp(range(101), (30, 60, 85, 100), ramp)
        for ramp in ((70, 225, 255, 255), (10, 60, 220, 240), (130, 70, 60, 150), (255, 235, 130, 0))
    ]
)


def imagery(pictures: Pictures, stretch: tuple[int, int]) -> Render:
    levels = np.interp(range(256), stretch, (0, 255)).astype(np.uint8)
    table = np.dstack([levels, levels, levels, np.arange(256, dtype=np.uint8)])
    return lambda box, step: cv2.LUT(pictures.picture(box, int(step)), table)


def prediction(sheet: Sheet, palette: Plane, *, outlines: bool, under_corrections: bool) -> Render:
    def render(box: Box, step: float) -> Plane:
        wider = box.grown(1) if outlines else box
        classes = sheet.predicted(wider, step)
        painted = sheet.painted(wider, step) if under_corrections else None
        if painted is not None:
            classes[painted != NO_DATA] = NO_DATA
        return coloured(np.where(_on_border(classes), classes[1:-1, 1:-1], NO_DATA) if outlines else classes, palette)

    return render


def corrections(sheet: Sheet, palette: Plane) -> Render:
    """With a white rim, which tells them from the model's map."""

    def render(box: Box, step: float) -> Plane | None:
        painted = sheet.painted(box.grown(1), step)
        if painted is None:
            return None
        rgba = coloured(painted[1:-1, 1:-1], palette)
        rgba[_on_border(painted) & (rgba[..., 3] > 0)] = _WHITE
        return rgba

    return render


def truth(read: ReadPlane, palette: Plane) -> Render:
    return lambda box, step: coloured(read(box, step), palette)


def errors(read_truth: ReadPlane, read_map: ReadPlane, matching: Matching, cell: tuple[int, int] | None) -> Render:
    """Every disagreement, or just the pixels that one cell of the confusion matrix counts."""

    def render(box: Box, step: float) -> Plane:
        true, mapped = matching.of_truth[read_truth(box, step)], matching.of_map[read_map(box, step)]
        lit = (
            (true == cell[0]) & (mapped == cell[1])
            if cell
            else (true != mapped) & (np.maximum(true, mapped) != NO_DATA)
        )
        return coloured(lit.view(np.uint8), np.array([(0, 0, 0, 0), _ERROR], np.uint8))

    return render


def confidence(sheet: Sheet) -> Render:
    return lambda box, step: coloured(sheet.confidence(box, step), _DOUBT)


def reference(sheet: Sheet, content: Pictures | VectorLayer) -> Render:
    def render(box: Box, step: float) -> Plane:
        grid = sheet.imagery.grid.coarsened(step, step).part(box)
        if isinstance(content, Pictures):
            return content.picture_on(grid)
        rgba, around = np.zeros((*box.shape, 4), np.uint8), grid.part(grid.box.grown(8))
        shapes = shapely.get_parts(shapely.clip_by_rect(content.shapes[content.near(around)], *bounds_around(around)))
        shapes = np.concatenate([shapely.get_rings(shapes), shapes[shapely.get_dimensions(shapes) < 2]])
        points, owners = shapely.get_coordinates(shapes, return_index=True)
        pixels = np.column_stack(~grid.transform @ tuple(points.T)).astype(np.int32)
        lines = np.split(pixels, np.flatnonzero(np.diff(owners)) + 1) if len(pixels) else []
        cv2.polylines(rgba, lines, False, _REFERENCE)
        for point in (line[0] for line in lines if len(line) == 1):
            cv2.circle(rgba, point.tolist(), 4, _REFERENCE, -1)
        return rgba

    return render


def highlight(shape: shapely.Geometry) -> Render:
    """The outline of a shape in the image's pixels."""
    return cased_lines(
        [shapely.get_coordinates(ring) for ring in shapely.get_rings(shapely.get_parts(shape))], _REFERENCE
    )


def cased_lines(lines: Sequence[NDArray[np.float64]], colour: tuple[int, ...] = _WHITE) -> Render:
    """Lines in the image's pixels, in a dark casing that shows on any ground."""

    def render(box: Box, step: float) -> Plane:
        rgba = np.zeros((*box.shape, 4), np.uint8)
        drawn = [(line / step - (box.left, box.top)).astype(np.int32) for line in lines]
        for pen, width in (((0, 0, 0, 200), 4), (colour, 2)):
            cv2.polylines(rgba, drawn, False, pen, width)
        return rgba

    return render


def shown_palette(classes: Classes, hidden: Container[str]) -> Plane:
    """RGBA by position, clear for the classes whose ids are ``hidden``."""
    palette = classes.legend.palette()
    palette[[at for at, key in enumerate(classes.ids) if key in hidden]] = 0
    return palette


def coloured(values: Plane, palette: Plane) -> Plane:
    return palette.view(np.uint32).ravel().take(values).view(np.uint8).reshape(*values.shape, 4)


def _on_border(classes: Plane) -> NDArray[np.bool_]:
    """For all but the outermost pixels: whether a neighbour differs."""
    inner = classes[1:-1, 1:-1]
    return (
        (inner != classes[:-2, 1:-1])
        | (inner != classes[2:, 1:-1])
        | (inner != classes[1:-1, :-2])
        | (inner != classes[1:-1, 2:])
    )
