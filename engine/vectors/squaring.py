"""Gives building outlines right angles. The results may overlap their neighbours, so they are a layer of their own."""

from dataclasses import replace

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio import Affine

from ..imagery.grid import Grid
from .polygons import Features

# Steps in a wall that are smaller than this share of the building's size are noise.
_DETAIL = 0.08
# An outline that squaring would change more than this is not a right-angled building, and stays as it is.
_LEAST_IOU = 0.8


def squared(features: Features, grid: Grid) -> Features:
    # Right angles are those on the ground, which a CRS in degrees distorts.
    to_ground = Affine.scale(*(grid.pixel_size_m or (1, 1))) @ ~grid.transform
    before = shapely.transform(features.polygons, lambda x, y: to_ground @ (x, y), interleaved=False)
    after = np.array([_square(polygon) for polygon in before], object)
    polygons = shapely.orient_polygons(shapely.transform(after, lambda x, y: ~to_ground @ (x, y), interleaved=False))
    return replace(features, polygons=polygons, areas=features.areas * shapely.area(after) / shapely.area(before))


def _square(polygon: shapely.Polygon) -> shapely.Polygon:
    detail = _DETAIL * np.sqrt(polygon.area)
    rings = [shapely.get_coordinates(ring) @ [1, 1j] for ring in shapely.get_rings(polygon.simplify(detail / 2))]
    walls = np.diff(rings[0])
    # Four times the angle is the same for walls at right angles to each other. Long walls count most.
    turn = np.exp(1j * np.angle(np.sum(np.abs(walls) ** 2 * np.exp(4j * np.angle(walls)))) / 4)
    shell, *holes = (_square_ring(ring / turn, detail) for ring in rings)
    if shell is None:
        return polygon
    points = [np.column_stack([(ring * turn).real, (ring * turn).imag]) for ring in (shell, *holes) if ring is not None]
    result = shapely.Polygon(points[0], points[1:])
    fits = result.is_valid and result.intersection(polygon).area >= _LEAST_IOU * result.union(polygon).area
    return result if fits else polygon


def _square_ring(ring: NDArray[np.complex128], detail: float) -> NDArray[np.complex128] | None:
    """Joins the edges that run the same way into walls at their mean position, and drops the shortest walls."""
    edges, middles = np.diff(ring), (ring[1:] + ring[:-1]) / 2
    level = np.abs(edges.real) >= np.abs(edges.imag)
    offsets, lengths = np.where(level, middles.imag, middles.real), np.abs(edges)
    while True:
        wall = np.cumsum(level != np.roll(level, 1))
        if wall[-1] < 4:
            return None
        wall %= wall[-1]
        totals = np.bincount(wall, lengths)
        offsets, lengths = np.bincount(wall, offsets * lengths) / totals, totals
        level = np.bincount(wall, level) > 0
        spans = np.abs(np.roll(offsets, -1) - np.roll(offsets, 1))
        if len(spans) == 4 or spans.min() >= detail:
            following = np.roll(offsets, -1)
            return np.where(level, following + 1j * offsets, offsets + 1j * following)
        kept = np.arange(len(spans)) != spans.argmin()
        level, offsets, lengths = level[kept], offsets[kept], lengths[kept]
