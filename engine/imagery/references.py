"""Layers that are only looked at: vectors, or a second image."""

from pathlib import Path

from ..errors import OverflightError
from ..vectors.layer import VectorLayer, is_vector, layer_fields, read_layer
from .grid import Grid
from .overview import Pictures
from .raster import Imagery


def reference_sources(path: Path) -> list[Path]:
    """Each layer of a vector file that has several, else the file itself."""
    layers = layer_fields(path) if is_vector(path) else {}
    return [Path(f"{path}:{layer}") for layer in layers] if len(layers) > 1 else [path]


def open_reference(path: Path, grid: Grid) -> Pictures | VectorLayer:
    """For showing over an image on ``grid``."""
    if is_vector(path):
        return read_layer(path, grid, only_polygons=False)
    with Imagery(path) as imagery:
        if (imagery.grid.box_under(grid) & imagery.grid.box).empty:
            raise OverflightError(f"{path.name} does not overlap the image.")
        return Pictures(imagery)
