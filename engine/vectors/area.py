"""An area of interest."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from ..imagery.grid import Grid
from .layer import PolygonLayer, read_polygons


@dataclass(frozen=True)
class Area:
    """Everything that a layer's polygons cover. Grids given to it are in the CRS that it was read for."""

    _layer: PolygonLayer

    @classmethod
    def read(cls, path: Path, grid: Grid) -> "Area":
        return cls(read_polygons(path, grid))

    @classmethod
    def of_grid(cls, grid: Grid) -> "Area":
        """The ground that a grid covers."""
        corners = [(0, 0), (grid.width, 0), (grid.width, grid.height), (0, grid.height)]
        outline = np.array([shapely.Polygon([grid.transform @ corner for corner in corners])])
        return cls(PolygonLayer(Path(), outline, {}, shapely.STRtree(outline)))

    def touches(self, grid: Grid) -> bool:
        """Quick, and may say yes for a grid that is only near."""
        return len(self._layer.near(grid)) > 0

    def mask(self, grid: Grid) -> NDArray[np.bool_]:
        return self._layer.paint(grid, np.ones(len(self._layer.polygons), np.uint8), 0).view(bool)
