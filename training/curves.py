"""The training curves as a picture."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from .checkpoint import Point


def draw_curves(curve: Sequence[Point], path: Path) -> None:
    steps = [point.step for point in curve]
    panels = {"Training loss": [point.loss for point in curve]}
    if held_out := [100 * point.miou for point in curve if point.miou is not None]:
        panels["mIoU on held-out images (%)"] = held_out
    figure = Figure((5 * len(panels), 3.4), layout="constrained")
    for axes, (title, values) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
        axes.plot(steps, values, marker=".")
        axes.set(title=title, xlabel="Step")
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=120)
