"""An area of interest."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from ..imagery.grid import Grid
from .layer import VectorLayer, read_layer


@dataclass(frozen=True)
class Area:
    """Everything that a layer's polygons cover. Grids given to it are in the CRS that it was read for."""

    _layer: VectorLayer

    @classmethod
    def read(cls, path: Path, grid: Grid) -> "Area":
        return cls(read_layer(path, grid))

    @classmethod
    def of_pixels(cls, shape: shapely.Geometry, grid: Grid) -> "Area":
        """From a shape whose coordinates are the grid's columns and rows."""
        placed = shapely.get_parts(shapely.transform(shape, lambda x, y: grid.transform @ (x, y), interleaved=False))
        return cls(VectorLayer(Path(), placed, {}, shapely.STRtree(placed)))

    def touches(self, grid: Grid) -> bool:
        """Quick, and may say yes for a grid that is only near."""
        return len(self._layer.near(grid)) > 0

    def mask(self, grid: Grid) -> NDArray[np.bool_]:
        return self._layer.paint(grid, np.ones(len(self._layer.shapes), np.uint8), 0).view(bool)
