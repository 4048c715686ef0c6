"""What the user says about a flight, where the telemetry is silent or wrong."""

from dataclasses import astuple, dataclass
from math import isfinite

from ..errors import OverflightError


@dataclass(frozen=True)
class Placement:
    """None leaves a value to the telemetry. Angles are in degrees, and ``fov`` is across the frame's width.

    The camera's height above the scene is ``height_m``; or the recorded altitude less ``scene_altitude_m``; or the
    recorded height above take-off less ``scene_height_m``.
    """

    pitch: float | None = None
    heading: float | None = None
    fov: float | None = None
    height_m: float | None = None
    scene_height_m: float | None = None
    scene_altitude_m: float | None = None

    def __post_init__(self) -> None:
        if not all(value is None or (isfinite(value) and abs(value) < 1e5) for value in astuple(self)):
            raise OverflightError("The camera's angles and heights must be numbers of degrees and metres.")
        if self.pitch is not None and not -90 <= self.pitch <= 0:
            raise OverflightError("The pitch runs from -90 degrees (straight down) to 0 (level); mind the minus sign.")
        if self.fov is not None and not 1 <= self.fov <= 160:
            raise OverflightError("The field of view must lie between 1 and 160 degrees.")
        if self.height_m is not None and self.height_m <= 0:
            raise OverflightError("The camera's height above the scene must be above zero.")
        if sum(value is not None for value in (self.height_m, self.scene_height_m, self.scene_altitude_m)) > 1:
            raise OverflightError("Give only one of the camera's height, the scene's height and the scene's altitude.")
