"""The sample: a synthetic village, drawn with its exact truth. No bundled model has seen it."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from rasterio import Affine
from rasterio.crs import CRS

from ..imagery.grid import Grid
from ..maps.legend import Legend
from ..maps.writer import write_class_map, write_tiff
from ..storage.outputs import staged_together
from .canvas import CLASSES, PIXEL_M, Canvas
from .objects import draw_car, draw_house, draw_tree

IMAGE_NAME, TRUTH_NAME = "synthetic-village.tif", "synthetic-village-truth.tif"

# The coordinates lie in the Atlantic, where nobody can mistake the village for a real one.
_GRID = Grid(1536, 1152, Affine(PIXEL_M, 0, 400_000, 0, -PIXEL_M, 5_000_000), CRS.from_epsg(32626))
_ALL = (slice(None), slice(None))
_CROPS = ((176, 158, 108), (104, 124, 66), (138, 112, 86), (150, 148, 88))

Path2D = NDArray[np.float64]


def write_sample(folder: Path, *, overwrite: bool = False) -> tuple[Path, Path]:
    """Writes the orthophoto and its truth, and returns their paths."""
    pixels, classes = draw_village()
    image, truth = folder / IMAGE_NAME, folder / TRUTH_NAME
    profile = {"width": _GRID.width, "height": _GRID.height, "crs": _GRID.crs, "transform": _GRID.transform}
    with (
        staged_together([image, truth], overwrite=overwrite) as (picture, labels),
        write_class_map(labels, _GRID, Legend.of_names(CLASSES), {}, overwrite=False, confidence=False) as writer,
        write_tiff(picture, count=3, dtype="uint8", tiled=True, compress="deflate", **profile) as file,
    ):
        file.write(pixels.transpose(2, 0, 1))
        file.update_tags(TIFFTAG_IMAGEDESCRIPTION="A synthetic village drawn by Overflight")
        writer.write(_GRID.box, classes)
    return image, truth


def draw_village() -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """The picture, and each pixel's position in ``CLASSES``."""
    canvas = Canvas(_GRID.width, _GRID.height, seed=7)
    streets = [
        (_curve((-40, 700), (480, 520), (900, 700), (1580, 470)), 14),
        (_curve((600, -40), (560, 300), (690, 700), (600, 1190)), 11),
        (_curve((590, 290), (740, 270), (880, 330), (1040, 270)), 9),
        (_curve((640, 905), (520, 880), (380, 950), (200, 920)), 9),
    ]
    _draw_meadow(canvas)
    _draw_fields(canvas)
    _draw_river(canvas, _curve((1330, -40), (1000, 420), (1480, 720), (1120, 1190)))
    _draw_streets(canvas, streets)
    for path, half_width in streets:
        _draw_plots(canvas, path, half_width)
    _draw_trees(canvas)
    return canvas.photograph(), canvas.classes


def _curve(*controls: tuple[int, int]) -> Path2D:
    t = np.linspace(0, 1, 400)[:, None]
    return np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3]) @ np.array(controls)


def _draw_meadow(canvas: Canvas) -> None:
    dryness = np.clip(0.4 + 0.2 * canvas.drift + 0.13 * canvas.noise(28) + 0.08 * canvas.mottle, 0, 1)[..., None]
    colour = (1 - dryness) * [88, 116, 62] + dryness * [142, 140, 92]
    canvas.paint(_ALL, np.ones(canvas.box.shape, bool), "grass", colour, canvas.texture(0.045, 0.035, 0.025, 0, _ALL))


def _draw_fields(canvas: Canvas) -> None:
    fields = [
        (150, 70, 240, 92),
        (175, 262, 235, 88),
        (150, 430, 200, 68),
        (1490, 960, 150, 250),
        (910, 1040, 150, 150),
    ]
    for number, (x, y, half_length, half_width) in enumerate(fields):
        window, u, v = canvas.turned((x, y), half_length + half_width, -0.13)
        inside = (np.abs(u) < half_length) & (np.abs(v) < half_width + 0.6 * canvas.clumps[window])
        across = v if half_length > half_width else u
        furrows = 0.045 * np.sin(1.5 * across + 0.3 * canvas.drift[window]) + 0.025 * np.sin(0.37 * across)
        tramlines = 0.13 * (np.abs(np.abs(across % 56 - 28) - 3.5) < 0.8)
        light = canvas.texture(0.035, 0.018, 0.014, 0.04, window) + furrows - tramlines
        canvas.paint(window, inside, "cropland", _CROPS[number % len(_CROPS)], light)


def _draw_river(canvas: Canvas, path: Path2D) -> None:
    from_shore = canvas.distance_to(path) - 42 - 7 * canvas.drift + 1.2 * canvas.clumps
    sand = from_shore < 15 * canvas.noise(170) + 2 + canvas.mottle
    canvas.paint(_ALL, sand, "bare ground", (186, 174, 150), canvas.texture(0.05, 0.035, 0.035, 0.02, _ALL))
    depth = np.clip(-from_shore / 22, 0, 1)[..., None]
    colour = (1 - depth) * [104, 118, 98] + depth * [52, 78, 78]
    canvas.paint(_ALL, from_shore < 0, "water", colour, canvas.texture(0.01, 0.006, 0.008, 0.03, _ALL))


def _draw_streets(canvas: Canvas, streets: list[tuple[Path2D, int]]) -> None:
    distances = [canvas.distance_to(path) for path, _ in streets]
    from_kerb = np.min([distance - half_width for distance, (_, half_width) in zip(distances, streets, strict=True)], 0)
    wear = canvas.texture(0.025, 0.018, 0.02, 0.03, _ALL)
    canvas.paint(_ALL, from_kerb < 4, "developed", (170, 166, 158), wear)
    canvas.paint(_ALL, from_kerb < 0, "road", (118, 118, 121), wear + 0.025 * np.cos(0.9 * from_kerb))
    canvas.paint(_ALL, (distances[0] < 0.6) & (canvas.columns % 36 < 14), None, (214, 214, 208))
    for path, half_width in streets:
        for index in canvas.random.integers(len(path) - 1, size=half_width // 3):
            x, y = path[index + 1] - path[index]
            lane = np.array([-y, x]) / np.hypot(x, y) * half_width * canvas.random.choice([-0.5, 0.5])
            draw_car(canvas, path[index] + lane, np.arctan2(y, x))


def _draw_plots(canvas: Canvas, path: Path2D, half_width: int) -> None:
    """Houses on both sides of a street, each with a paved yard and a drive, wherever there is free grass."""
    random = canvas.random
    travelled = np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1))
    for side in (-1, 1):
        for index in np.searchsorted(travelled, np.arange(20, travelled[-1], 12)):
            x, y = side * (path[index + 1] - path[index])
            angle, length, width = np.arctan2(y, x), random.uniform(21, 34), random.uniform(15, 21)
            setback = half_width + width + random.uniform(24, 38)
            outward = np.array([-np.sin(angle), np.cos(angle)])
            centre = path[index] + outward * setback
            window, u, v = canvas.turned(centre, 95, angle)
            if not canvas.holds_only(window, (np.abs(u) < length + 20) & (np.abs(v - 6) < width + 20), "grass"):
                continue
            lawn = (np.abs(u) < length + 18) & (np.abs(v - 20) < width + 40)
            lawn &= canvas.classes[window] == CLASSES.index("grass")
            green = np.array([100, 126, 68]) + random.uniform(-12, 16) * np.array([1.2, 0.6, 0.6])
            canvas.paint(window, lawn, None, green, canvas.texture(0.04, 0.03, 0.03, 0, window))
            drive = (np.abs(u - length - 6) < 8) & (v > half_width + 2 - setback) & (v < width)
            paved = (drive | (np.abs(u) < length + 4) & (np.abs(v) < width + 5)) & (
                canvas.classes[window] != CLASSES.index("road")
            )
            grey = np.array([168, 162, 152]) * random.uniform(0.82, 1.1)
            canvas.paint(window, paved, "developed", grey, canvas.texture(0.035, 0.03, 0.03, 0, window))
            if random.random() < 0.6:
                draw_car(canvas, centre + outward[::-1] * [1, -1] * (length + 7) - outward * width, angle + np.pi / 2)
            draw_house(canvas, centre, angle, length, width)


def _draw_trees(canvas: Canvas) -> None:
    """Three woods, and single trees wherever there is room."""
    random = canvas.random
    for centre in random.uniform(0, canvas.box.shape[::-1], (4200, 2)):
        wooded = (
            min(
                np.hypot(*(centre - wood)) - size
                for wood, size in (((1480, 130), 250), ((90, 1130), 210), ((880, 20), 120))
            )
            < 0
        )
        window, x, y = canvas.around(centre, 9)
        if (wooded or random.random() < 0.11) and canvas.holds_only(
            window, np.hypot(x, y) < (4 if wooded else 9), "grass"
        ):
            draw_tree(canvas, centre, random.uniform(15, 26) if wooded else random.uniform(8, 22))
