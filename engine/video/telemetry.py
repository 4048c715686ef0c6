"""What a drone recorded about where it was and where it looked."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from .camera import Lens


@dataclass(frozen=True)
class Fix:
    """NaN is not recorded. ``height_m`` is above the take-off point and ``altitude_m`` above sea level.

    Angles are the camera's, in degrees: ``heading`` clockwise from true north, ``pitch`` from -90 (down) to 0 (level).
    ``focal_mm`` is the 35 mm equivalent. A photo's fix has its ``frame`` and may have a calibrated ``lens``.
    """

    time_s: float
    longitude: float
    latitude: float
    height_m: float = np.nan
    altitude_m: float = np.nan
    heading: float = np.nan
    pitch: float = np.nan
    roll: float = np.nan
    focal_mm: float = np.nan
    recorded: str = ""
    frame: int | None = None
    lens: Lens | None = None

    @property
    def on_earth(self) -> bool:
        """A receiver without a fix reports 0, 0."""
        return abs(self.longitude) <= 180 and abs(self.latitude) <= 90 and bool(self.longitude or self.latitude)


@dataclass(frozen=True)
class Telemetry:
    """At least one fix, in time order. ``skipped`` counts the cues or photos that had no usable position."""

    name: str
    fixes: list[Fix]
    skipped: int = 0
    _columns: dict[str, NDArray[np.float64]] = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def of_photos(self) -> bool:
        return self.fixes[0].frame is not None

    @property
    def notes(self) -> list[str]:
        total, kind = self.skipped + len(self.fixes), "photos" if self.of_photos else "cues"
        note = f"Skipped {self.skipped:,} of {total:,} {kind} in {self.name} for lack of a usable position."
        return [note] * bool(self.skipped)

    def has(self, name: str) -> bool:
        return bool(np.isfinite(self.column(name)).any())

    def column(self, name: str) -> NDArray[np.float64]:
        """One field of every fix."""
        if name not in self._columns:
            self._columns[name] = np.array([getattr(fix, name) for fix in self.fixes], float)
        return self._columns[name].copy()
