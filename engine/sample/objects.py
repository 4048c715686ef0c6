"""The things that stand in the sample village."""

import numpy as np
from numpy.typing import NDArray

from .canvas import SUN, Canvas

Point = NDArray[np.float64]

_ROOFS = ((166, 92, 68), (150, 78, 60), (184, 116, 88), (112, 112, 118), (84, 84, 92), (172, 170, 166), (126, 94, 78))
_CARS = ((228, 228, 228), (40, 42, 48), (150, 32, 30), (52, 76, 130), (160, 164, 168))
_CROWNS = ((62, 88, 46), (52, 76, 44), (78, 100, 50), (44, 66, 44), (88, 104, 56))


def draw_house(canvas: Canvas, centre: Point, angle: float, half_length: float, half_width: float) -> None:
    """A gabled or hipped roof, often with a wing, a chimney and a skylight."""
    random = canvas.random
    colour = np.array(_ROOFS[random.integers(len(_ROOFS))]) * random.uniform(0.9, 1.12)
    eaves_m, hipped = random.uniform(3, 5.5), random.random() < 0.45
    along = np.array([np.cos(angle), np.sin(angle)])
    parts = [(centre, angle, half_length, half_width)]
    if half_length > 22 and random.random() < 0.6:
        offset = along * half_length * random.choice([-0.42, 0.42]) + along[::-1] * [-1, 1] * half_width * 0.7
        parts.append((centre + offset, angle + np.pi / 2, half_width * 0.9, half_width * 0.66))
    for middle, heading, length, width in parts:
        window, u, v = canvas.turned(middle, length + width, heading)
        to_side, to_end = width - np.abs(v), length - np.abs(u)
        inward = np.minimum(to_side, to_end) if hipped else to_side
        height_m = eaves_m + 0.14 * inward
        roof = (to_side > 0) & (to_end > 0) & (height_m > canvas.height_m[window])
        sun_along, sun_across = SUN @ [np.cos(heading), np.sin(heading)], SUN @ [-np.sin(heading), np.cos(heading)]
        facing = np.where(inward == to_side, np.sign(v) * sun_across, np.sign(u) * sun_along)
        ridge = (np.abs(v) < 0.7) & (inward == to_side) | hipped & (np.abs(to_side - to_end) < 0.7)
        light = (1 + 0.24 * facing + 0.025 * np.sin(2.2 * inward) + 0.12 * ridge) * canvas.texture(
            0.035, 0.03, 0.03, 0, window
        )
        canvas.paint(window, roof, "building", colour, light)
        canvas.height_m[window][roof] = height_m[roof]
        for size, rgb, rise_m in ((1.6, (205, 200, 192), 1.2), (2.0, (70, 84, 104), 0)):
            spot = (np.abs(u - random.uniform(-0.6, 0.6) * length) < size) & (
                np.abs(v - random.uniform(-0.6, 0.6) * width) < size
            )
            canvas.paint(window, roof & spot, None, rgb)
            canvas.height_m[window][roof & spot] += rise_m


def draw_tree(canvas: Canvas, centre: Point, radius: float) -> None:
    """A lobed crown whose clumps of leaves catch the sun."""
    random = canvas.random
    window, x, y = canvas.around(centre, 1.4 * radius)
    reach = np.hypot(x, y) / radius + 0.09 * canvas.mottle[window] + 0.07 * canvas.clumps[window]
    height_m = (0.3 * radius * (0.55 + 0.45 * np.sqrt(np.clip(1 - reach**2, 0, 1)))) + 0.28 * canvas.mottle[window]
    crown = (reach < 1) & (height_m > canvas.height_m[window])
    light = (1 + 0.3 * (x * SUN[0] + y * SUN[1]) / radius) * canvas.texture(0.15, 0.17, 0.05, 0, window)
    colour = np.array(_CROWNS[random.integers(len(_CROWNS))]) * random.uniform(0.95, 1.25)
    canvas.paint(window, crown, "tree", colour, light)
    canvas.height_m[window][crown] = height_m[crown]


def draw_car(canvas: Canvas, centre: Point, angle: float) -> None:
    """It keeps the class of the ground that it stands on."""
    window, u, v = canvas.turned(centre, 12, angle)
    body = (np.abs(u) / 9) ** 6 + (np.abs(v) / 3.7) ** 6 < 1
    if canvas.holds_only(window, body, "road", "developed"):
        canvas.paint(window, body, None, _CARS[canvas.random.integers(len(_CARS))])
        canvas.paint(window, body & (np.abs(v) < 2.9) & (np.abs(np.abs(u + 1) - 4.2) < 1.1), None, (36, 42, 52))
        canvas.height_m[window][body] = 1.3
