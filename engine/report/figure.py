"""A result's map figure, with a scale bar and a north arrow. Names stay out of it: its legend is the page's text."""

from contextlib import closing
from math import floor, log10
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from rasterio import Affine

from ..analysis.result import Listing, Result
from ..analysis.settings import MapChoice
from ..errors import OverflightError
from ..imagery.grid import Grid
from ..imagery.warping import warp
from ..maps.legend import NO_DATA
from ..progress import unreported
from ..units import length_text
from ..vectors.ground import Ground
from .backdrop import Backdrop
from .drawing import Drawing, layer_key, map_layers, rgb

WIDTH_PX, _MOST_HEIGHT_PX, _FOOT_PX = 1400, 1050, 84
MOST_NUMBERED_ZONES = 60
_INK, _HATCH = "#1d2229", "#6b7280"

Key = list[tuple[str, dict[str, str]]]


def map_figures(result: Result) -> list[tuple[Image.Image, Key]]:
    """Each with its legend: titles, and the colour of each name under them."""
    small, layers = result.thumbnail, map_layers(result)
    grid = _figure_grid(small.grid)
    classes = warp(small.classes, small.grid.coarsened(small.step, small.step), grid, NO_DATA)
    palette = np.full((256, 3), 255, np.uint8)
    palette[: len(small.legend)] = [rgb(colour) for _, colour in small.legend]
    cover, figures = Image.fromarray(palette[classes]), []
    if result.kind == "areas" or not layers:
        present = [small.legend[at] for at in np.unique(small.classes).tolist() if at != NO_DATA]
        figures.append((cover, [("Land cover", dict(present))]))
    if layers:
        picture, key = _backdrop(result, grid, cover), []
        if result.hiding:
            picture.paste(
                _HATCH,
                mask=Image.fromarray(np.isin(classes, result.hiding) & (np.indices(classes.shape).sum(0) % 8 < 2)),
            )
            key.append(("Hatched", {"not observed, under canopy": _HATCH}))
        for layer in layers:
            picture.alpha_composite(Image.fromarray(Drawing(layer, weight=2).on(grid)))
            key.append(layer_key(layer))
        for layer in layers:
            if layer.name == "zones" and len(layer) <= MOST_NUMBERED_ZONES:
                _number_zones(picture, grid, layer)
        figures.append((picture, [entry for entry in key[::-1] if entry[1] and result.kind != "sample"]))
    return [(_framed(picture, grid), key) for picture, key in figures]


def _number_zones(picture: Image.Image, grid: Grid, zones: Listing) -> None:
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(22)
    places = shapely.point_on_surface(shapely.intersection(zones.shapes, grid.outline))
    for number, place in zip(zones.columns["zone_no"].tolist(), places, strict=True):
        if not place.is_empty:
            pen.text(
                ~grid.transform @ (place.x, place.y), str(number), _INK, font, "mm", stroke_width=3, stroke_fill="white"
            )


def _figure_grid(grid: Grid) -> Grid:
    """Along the axes of the CRS, with pixels that are square on the ground."""
    if grid.crs is None:
        step = max(grid.width / WIDTH_PX, grid.height / _MOST_HEIGHT_PX)
        return grid.coarsened(step, step)
    (left, bottom, right, top), (across, up) = grid.bounds, Ground(grid).unit_m
    width, height = (right - left) * across, (top - bottom) * up
    pixel = max(width / WIDTH_PX, height / _MOST_HEIGHT_PX)
    transform = Affine(pixel / across, 0, left, 0, -pixel / up, top)
    return Grid(max(1, round(width / pixel)), max(1, round(height / pixel)), transform, grid.crs)


def _backdrop(result: Result, grid: Grid, cover: Image.Image) -> Image.Image:
    """The project's imagery, or else the map, paled so that the layers stand out."""
    paper, imagery = Image.new("RGBA", cover.size, "white"), _imagery(result, grid)
    if imagery is None:
        return Image.blend(paper, cover.convert("L").convert("RGBA"), 0.3)
    seen = Image.alpha_composite(paper, Image.fromarray(imagery))
    return Image.blend(paper, Image.blend(seen, seen.convert("L").convert("RGBA"), 0.6), 0.55)


def _imagery(result: Result, grid: Grid) -> NDArray[np.uint8] | None:
    source = next(iter(result.inputs), None)
    if source is None or source.image is None:
        return None
    try:
        with closing(
            Backdrop(MapChoice(Path(source.path), source.image), unreported, result.thumbnail.shift)
        ) as imagery:
            return imagery.on(grid)
    except OverflightError:
        return None


def _framed(picture: Image.Image, grid: Grid) -> Image.Image:
    sheet = Image.new("RGB", (WIDTH_PX, picture.height + _FOOT_PX), "white")
    left = (WIDTH_PX - picture.width) // 2
    sheet.paste(picture.convert("RGB"), (left, 0))
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(24)
    pen.rectangle((left, 0, left + picture.width - 1, picture.height - 1), outline="#9aa0a8", width=2)
    left = min(left, WIDTH_PX // 4)
    pixel = grid.pixel_size_m[0] if grid.pixel_size_m else abs(grid.transform.determinant) ** 0.5
    power = 10.0 ** floor(log10(360 * pixel))
    length = max(step * power for step in (1, 2, 5) if step * power <= 360 * pixel)
    width, top = length / pixel, picture.height + 34
    for part in range(4):
        box = (left + 2 + part * width / 4, top, left + 2 + (part + 1) * width / 4, top + 12)
        pen.rectangle(box, fill=(_INK, "white")[part % 2], outline=_INK, width=2)
    pen.text((left + width + 16, top + 6), length_text(length, on_ground=grid.crs is not None), _INK, font, "lm")
    if grid.on_earth:
        x, turn = WIDTH_PX - left - 26, Affine.rotation(Ground(grid).north_degrees)
        arrow = [Affine.translation(x, top + 8) @ turn @ corner for corner in ((0, -28), (15, 26), (0, 14), (-15, 26))]
        pen.polygon(arrow, fill=_INK)
        pen.text((x - 26, top + 8), "N", _INK, font, "rm")
    return sheet
