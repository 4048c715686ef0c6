"""The camera of every frame, from the telemetry and from what the user adds to it."""

from collections.abc import Sequence
from functools import lru_cache
from math import log2

import numpy as np
from numpy.typing import NDArray
from rasterio import Affine
from rasterio.crs import CRS

from ..errors import OverflightError
from ..imagery.grid import Grid, transformer
from .camera import LEAST_DEPRESSION, Camera, Lens, camera_axes
from .footage import Footage
from .placement import Placement
from .telemetry import Telemetry

Column = NDArray[np.float64]

WGS84 = CRS.from_epsg(4326)

_LEAST_HEIGHT_M = 2
_FARTHEST_M = 200_000
# The drone may have gone anywhere during a longer silence.
_LONGEST_GAP_S = 3
# Receivers give a few positions a second, and subtitles repeat each until the next one comes.
_LONGEST_HOLD_S = 0.5
_ROUNDED_DECIMALS, _ROUNDED_WINDOW_S = 4, 3
# A course is taken between the positions so many seconds before and after, if they are so many metres apart.
_COURSE, _ROUNDED_COURSE = (1.0, 2), (4.0, 20)


class Flight:
    """``xy`` is each frame's position in ``crs``, the flight's UTM zone; NaN where it has none.

    ``missing`` lists what must still be given before frames can be placed, and ``assumed`` what was taken for granted.
    """

    def __init__(self, footage: Footage, telemetry: Telemetry, placement: Placement) -> None:
        self.footage, self.telemetry, self.placement = footage, telemetry, placement
        self.missing: list[str] = []
        self.assumed: list[str] = []
        self._times, self._frame_times = telemetry.column("time_s"), footage.times_s
        longitude, latitude = telemetry.column("longitude"), telemetry.column("latitude")
        middle = telemetry.fixes[len(longitude) // 2]
        self.crs = CRS.from_epsg((32601 if middle.latitude >= 0 else 32701) + int((middle.longitude + 180) // 6) % 60)
        self._rounded = np.allclose(np.round([longitude, latitude], _ROUNDED_DECIMALS), [longitude, latitude], 0, 1e-9)
        self._rounded &= len(longitude) > 1 and not telemetry.of_photos
        to_map = transformer(WGS84, self.crs)
        self._positions = self._steadied(np.column_stack(to_map.transform(longitude, latitude)))
        if not (np.abs(self._positions - to_map.transform(middle.longitude, middle.latitude)) < _FARTHEST_M).all():
            raise OverflightError(
                f"The positions in {telemetry.name} lie more than 200 km apart, so they are not those of one flight."
            )
        self.xy = np.column_stack([self._per_frame(axis) for axis in self._positions.T])
        self._grid_north, self._scale = _distortion(self.crs, middle.longitude, middle.latitude)
        self.heights_m = self._heights()
        self._pitch, self._heading = self._pitches(), self._headings()
        self._roll = np.nan_to_num(self._angles("roll"))
        self._lenses = {fix.frame or 0: fix.lens for fix in telemetry.fixes if fix.lens}
        self._focal_mm = self._per_frame(telemetry.column("focal_mm"))
        self._has_lens = self._check_lens()
        recorded_s, filmed_s = float(self._times[-1]), footage.seconds(len(footage))
        if not telemetry.of_photos and recorded_s > filmed_s + _LONGEST_GAP_S:
            self.assumed.append(
                f"The telemetry lasts {recorded_s:.0f} s and the footage {filmed_s:.0f} s; they are taken to start "
                "together, which is wrong if the video's start was trimmed."
            )
        if self._rounded:
            self.assumed.append("The positions are recorded to 11 m only, so the map may be off by several metres.")

    @property
    def reasons(self) -> dict[str, NDArray[np.bool_]]:
        """Why frames cannot be placed, and which."""
        return {
            "no position": np.isnan(self.xy[:, 0]),
            f"the camera less than {_LEAST_HEIGHT_M} m above the scene": self.heights_m < _LEAST_HEIGHT_M,
            "no heading": np.isnan(self._heading),
            "no height, pitch or field of view": np.isnan(self.heights_m + self._pitch) | ~self._has_lens,
        }

    def require(self, indices: Sequence[int]) -> list[str]:
        """Raises unless some of these frames can be placed. Returns a note on those that cannot."""
        if self.missing:
            raise OverflightError(f"To place {self.footage.name} on the ground, give {'; and '.join(self.missing)}.")
        left, counts = np.array(indices), {}
        for reason, frames in self.reasons.items():
            counts[reason], left = int(frames[left].sum()), left[~frames[left]]
        why = ", ".join(f"{count:,} with {reason}" for reason, count in counts.items() if count)
        if not len(left):
            raise OverflightError(f"None of the frames can be placed ({why}).")
        if not any((camera := self.camera(index)) and camera.footprint is not None for index in left.tolist()):
            raise OverflightError(f"The camera sees no ground more than {LEAST_DEPRESSION}° below the horizon.")
        return [f"Frames that cannot be placed are left out of the map: {why}."] * bool(why)

    def camera(self, index: int) -> Camera | None:
        height, pose = self.heights_m[index], (self._heading[index], self._pitch[index], self._roll[index])
        if not (height >= _LEAST_HEIGHT_M and np.isfinite([*self.xy[index], *pose]).all() and self._has_lens[index]):
            return None
        (x, y), (heading, pitch, roll) = self.xy[index].tolist(), map(float, pose)
        size = self.footage.size_of(index)
        return Camera(x, y, float(height * self._scale), heading, pitch, roll, self._lens(index), size)

    def pose(self, index: int) -> tuple[float, float, float]:
        """Height above the scene, heading from true north, and pitch; NaN where unknown."""
        return float(self.heights_m[index]), float(self._heading[index] + self._grid_north), float(self._pitch[index])

    def degrees_across(self, index: int) -> float:
        return self._lens(index).degrees_across(self.footage.size_of(index)) if self._has_lens[index] else np.nan

    @property
    def surroundings(self) -> Grid:
        """The ground around the track that the camera may have seen, in cells of a metre."""
        highest = np.nan_to_num(self.heights_m).max()
        margin = float(np.clip(1.5 * highest if highest > 0 else 150, 30, 1000))
        (west, south), (east, north) = self._positions.min(0) - margin, self._positions.max(0) + margin
        return Grid(round(east - west), round(north - south), Affine(1, 0, west, 0, -1, north), self.crs)

    def track(self, most_points: int) -> list[Column]:
        """The stretches of frames that have a position, thinned."""
        known, step = np.flatnonzero(~self.reasons["no position"]), -(-len(self.xy) // most_points)
        runs = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)
        return [self.xy[[*run[::step], run[-1]]] for run in runs if len(run)]

    def ground_m(self, index: int) -> float | None:
        """How much ground a frame shows, in steps of half an octave, so that the network seldom changes its size."""
        height, pitch = self.heights_m[index], self._pitch[index]
        if not (height >= _LEAST_HEIGHT_M and np.isfinite(pitch) and self._has_lens[index]):
            return None
        across = Camera(0, 0, height, 0, pitch, 0, self._lens(index), (1, 1)).ground_across
        return 2 ** (round(2 * log2(across)) / 2)

    def frame_showing(self, x: float, y: float) -> int | None:
        """The frame that has this place nearest its middle; while the camera is unknown, the one taken nearest it."""
        offsets = np.column_stack([(x, y) - self.xy, -self.heights_m * self._scale])
        if self.missing:
            distances = np.hypot(offsets[:, 0], offsets[:, 1])
            return int(np.nanargmin(distances)) if np.isfinite(distances).any() else None
        ahead = camera_axes(self._heading, self._pitch, self._roll)[:, 2]
        closeness = np.nan_to_num((ahead * offsets).sum(1) / np.linalg.norm(offsets, axis=1).clip(1e-9), nan=-1)
        order = np.argsort(-closeness, kind="stable")
        # Neighbouring frames of a video see the same, so trying a few hundred of them is enough.
        for index in order[:: max(1, len(order) // 300)].tolist():
            if (camera := self.camera(index)) and camera.sees(x, y):
                return index
        return None

    def _per_frame(self, values: Column) -> Column:
        """A photo has its own values. A video's are interpolated, but not across a gap or far past either end."""
        result, known = np.full(len(self.footage), np.nan), np.isfinite(values)
        if self.telemetry.of_photos:
            result[self.telemetry.column("frame").astype(int)] = values
            return result
        if not known.any():
            return result
        times, values, wanted = self._times[known], values[known], self._frame_times
        interval = float(np.median(np.diff(times))) if len(times) > 1 else 1
        result, reach = _continued(wanted, times, values), max(1.05 * interval, _LONGEST_HOLD_S)
        after = np.searchsorted(times, wanted + 1e-3)
        gaps = np.concatenate([[0], np.diff(times), [0]])[after]
        in_gap = (gaps > max(_LONGEST_GAP_S, 2.5 * interval)) & (wanted > times[after - 1] + 1e-3)
        result[in_gap | (wanted < times[0] - reach) | (wanted > times[-1] + reach)] = np.nan
        return result

    def _angles(self, name: str) -> Column:
        values = self.telemetry.column(name)
        known = np.isfinite(values)
        values[known] = np.unwrap(values[known], period=360)
        return self._per_frame(values)

    def _steadied(self, positions: Column) -> Column:
        """Without the stairs that repeated and rounded positions make."""
        times = self._times
        if self.telemetry.of_photos:
            return positions
        if self._rounded:
            # The window stays centred at both ends, or it would pull them inwards.
            half = np.minimum(_ROUNDED_WINDOW_S, np.minimum(times - times[0], times[-1] - times)) + 1e-6
            first, last = np.searchsorted(times, times - half), np.searchsorted(times, times + half)
            sums = np.concatenate([[[0, 0]], np.cumsum(positions - positions[0], 0)])
            return positions[0] + (sums[last] - sums[first]) / (last - first)[:, None]
        moved = np.concatenate([[True], np.diff(positions, axis=0).any(1)])
        kept = moved | (times - np.maximum.accumulate(np.where(moved, times, -np.inf)) > _LONGEST_HOLD_S)
        return np.column_stack([_continued(times, times[kept], axis[kept]) for axis in positions.T])

    def _heights(self) -> Column:
        given, recorded = self.placement, self.telemetry.column
        has_height, has_altitude = map(self.telemetry.has, ("height_m", "altitude_m"))
        if given.height_m is not None:
            return np.full(len(self.footage), given.height_m)
        if given.scene_altitude_m is not None and has_altitude:
            return self._per_frame(recorded("altitude_m")) - given.scene_altitude_m
        if given.scene_altitude_m is None and has_height:
            if given.scene_height_m is None:
                self.assumed.append("The scene is taken to lie level with the take-off point (--scene-height).")
            return self._per_frame(recorded("height_m")) - (given.scene_height_m or 0)
        if has_height:
            self.missing.append("the scene's height above take-off (--scene-height), as no altitude is recorded")
        elif has_altitude:
            self.missing.append("the scene's altitude (--scene-altitude), as only height above sea level is recorded")
        else:
            self.missing.append("the camera's height above the scene (--height)")
        return np.full(len(self.footage), np.nan)

    def _pitches(self) -> Column:
        if self.placement.pitch is not None:
            return np.full(len(self.footage), float(self.placement.pitch))
        if not self.telemetry.has("pitch"):
            self.missing.append("the camera's pitch (--pitch; -90 is straight down)")
        return self._angles("pitch")

    def _headings(self) -> Column:
        """On the map's grid."""
        if self.placement.heading is not None:
            return np.full(len(self.footage), self.placement.heading - self._grid_north)
        if self.telemetry.has("heading"):
            return self._angles("heading") - self._grid_north
        seconds, least_m = _ROUNDED_COURSE if self._rounded else _COURSE
        if self.telemetry.of_photos:
            seconds = self.footage.seconds(1)
        east, north = (
            np.interp(self._frame_times + seconds, self._times, axis)
            - np.interp(self._frame_times - seconds, self._times, axis)
            for axis in self._positions.T
        )
        # A drone that hovers may face anywhere.
        course = np.where(np.hypot(east, north) >= least_m, np.degrees(np.arctan2(east, north)), np.nan)
        if np.isnan(course).all():
            self.missing.append("the camera's heading (--heading), as the drone hardly moves")
        else:
            self.assumed.append("The heading is taken from the track, as if the camera faced forward (--heading).")
        return course

    def _check_lens(self) -> NDArray[np.bool_]:
        known = np.isfinite(self._focal_mm) | (self.placement.fov is not None)
        known[list(self._lenses)] = True
        if self.placement.fov is None and not self._lenses:
            if not self.telemetry.has("focal_mm"):
                self.missing.append("the field of view across the frame (--fov)")
            elif known.any() and not self.telemetry.of_photos:
                first = int(known.argmax())
                across = self._lens(first).degrees_across(self.footage.size_of(first))
                self.assumed.append(
                    f"The field of view, {across:.1f}°, is taken from the focal length; "
                    "video modes that crop the sensor see less (--fov)."
                )
        return known

    def _lens(self, index: int) -> Lens:
        if self.placement.fov is None and index in self._lenses:
            return self._lenses[index]
        size = self.footage.size_of(index)
        if self.placement.fov is None:
            return Lens.of_equivalent(max(float(self._focal_mm[index]), 1), size)
        return Lens.of_view(self.placement.fov, size)


def _continued(wanted: Column, times: Column, values: Column) -> Column:
    """Interpolated, and beyond either end carried on at the rate of the last second there."""
    inner, span = np.clip(wanted, times[0], times[-1]), min(1.0, float(times[-1] - times[0]))
    result = np.interp(inner, times, values)
    if span <= 0:
        return result
    return result + (result - np.interp(inner - np.sign(wanted - inner) * span, times, values)) * (
        np.abs(wanted - inner) / span
    )


@lru_cache(4)
def _distortion(crs: CRS, longitude: float, latitude: float) -> tuple[float, float]:
    """How many degrees the grid's north lies clockwise of true north here, and the map units in a metre."""
    from pyproj import Proj

    factors = Proj(crs.to_wkt()).get_factors(longitude, latitude)
    return factors.meridian_convergence, factors.meridional_scale
