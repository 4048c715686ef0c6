"""The scale at which a model sees an image."""

from dataclasses import dataclass
from math import floor, isfinite, sqrt

from ..errors import OverflightError
from ..imagery.raster import Imagery
from ..models.card import Card

# Resampling by less than this gains nothing and softens the picture.
_NEAR_ENOUGH = 1.08
_SQUARE_ENOUGH = 1.02
# Enlarging further adds work but no detail.
_MOST_ENLARGEMENT = 2.5
_MOST_CHOSEN_ENLARGEMENT = 8
_HOPELESS = 6
# A world file with finer pixels than this is in degrees.
_FINEST_PIXEL_CM = 0.2
# Larger than any camera's frame: a mosaic that has lost its georeferencing.
LARGEST_FRAME_PX = 12_000
# What a mapping drone's camera sees from 100 m up.
_PHOTO_GROUND_M = 150
# A frame taken from a few metres up would otherwise shrink to nothing.
_SMALLEST_FRAME_PX = 256


@dataclass(frozen=True)
class WorkingScale:
    """``steps`` is the number of image pixels in a working pixel, across and down."""

    steps: tuple[float, float]
    resolution_cm: float | None = None
    note: str | None = None

    @property
    def factor(self) -> int:
        """The map's pixel, in image pixels: the largest whole number that is no coarser than the model works."""
        return max(1, floor(min(self.steps) + 1e-6))


def working_scale(imagery: Imagery, card: Card, resolution_cm: float | None = None) -> WorkingScale:
    """The image's own scale if the model works there, else the nearest at which it does, or the one given."""
    name = imagery.name
    if resolution_cm is not None and not (isfinite(resolution_cm) and resolution_cm > 0):
        raise OverflightError("The resolution must be a number of centimetres above zero.")
    note: str | None = None
    if imagery.needs_warping:
        note = (
            f"{name} has only RPCs or control points that would bend it, so its map has no CRS and areas are in "
            "pixels; for a map in place, warp it first (in QGIS, Raster > Projections > Warp)."
        )
    if imagery.pixel_size_m is None:
        if resolution_cm:
            raise OverflightError(f"{name} has no CRS and so no resolution; state its pixel size with --pixel-size.")
        longest = max(imagery.grid.width, imagery.grid.height)
        step = frame_step(longest, card, imagery.is_photo, imagery.ground_m)
        if card.frame_px and longest <= LARGEST_FRAME_PX and imagery.grid.transform.is_identity:
            return WorkingScale((step, step))
        if card.resolution_cm and (imagery.is_photo or imagery.ground_m):
            step = _photo_step(longest, card.resolution_cm[0], imagery.ground_m)
            note = f"{name} is a photo without a scale, so it is taken to show {_PHOTO_GROUND_M} m of ground."
            return WorkingScale((step, step), None, None if imagery.ground_m else note)
        return _without_crs(imagery, card)

    across, down = (100 * side for side in imagery.pixel_size_m)
    if not (isfinite(across * down) and across * down > 0):
        raise OverflightError(f"The coordinates of {name} do not fit its CRS; assign the right CRS to it.")
    native = sqrt(across * down)
    if resolution_cm is None:
        finest, coarsest = card.resolution_cm or (native, native)
        mismatch = f"{name} has pixels of {_length(native)}, and {card.name} works at {_length(coarsest)} at most"
        if native > _HOPELESS * coarsest:
            raise OverflightError(f"{mismatch}; use finer imagery, or force it with --resolution {native:.0f}.")
        resolution_cm = max(min(max(native, finest), coarsest), native / _MOST_ENLARGEMENT)
        if native > 2 * coarsest:
            note = " ".join(filter(None, [f"{mismatch}, so expect a poor map.", note]))
        if max(resolution_cm / native, native / resolution_cm) < _NEAR_ENOUGH:
            resolution_cm = native
    elif native > _MOST_CHOSEN_ENLARGEMENT * resolution_cm:
        raise OverflightError(
            f"{name} has pixels of {_length(native)}; the finest resolution that it can be run at is "
            f"{_length(native / _MOST_CHOSEN_ENLARGEMENT)}."
        )
    if max(across / down, down / across) < _SQUARE_ENOUGH:
        # A map's nominal pixel and its ground size differ by the projection's scale, a fraction of a percent.
        step = resolution_cm / native
        step = round(step) if abs(step - round(step)) < 0.005 * step else step
        return WorkingScale((step, step), resolution_cm, note)
    return WorkingScale((resolution_cm / across, resolution_cm / down), resolution_cm, note)


def _without_crs(imagery: Imagery, card: Card) -> WorkingScale:
    name, transform = imagery.name, imagery.grid.transform
    if transform.is_identity:
        note = f"{name} has no CRS, so it is segmented pixel for pixel and areas are in pixels."
        return WorkingScale((1, 1), None, note if card.resolution_cm else None)
    # Its units may be feet. Taken for metres, they never shrink it too much, and so it is only ever shrunk.
    pixel_cm = 100 * sqrt(abs(transform.determinant))
    step = max(1, card.resolution_cm[0] / pixel_cm) if card.resolution_cm and pixel_cm > _FINEST_PIXEL_CM else 1
    how = (
        "its units are taken for metres to pick the scale,"
        if step > _NEAR_ENOUGH
        else "it is segmented pixel for pixel"
    )
    note = (
        f"{name} has coordinates but no CRS, so {how} and areas are in pixels; put its CRS beside it as "
        f"{imagery.path.stem}.prj."
    )
    return WorkingScale((step, step) if step > _NEAR_ENOUGH else (1, 1), None, note)


def frame_step(longest_px: int, card: Card, from_camera: bool, ground_m: float | None) -> float:
    """The pixels of an image without a CRS in one that the model sees. ``ground_m`` lies along its longer side."""
    if card.frame_px:
        return max(longest_px / card.frame_px, 1 / _MOST_ENLARGEMENT)
    if card.resolution_cm and (from_camera or ground_m):
        return _photo_step(longest_px, card.resolution_cm[0], ground_m)
    return 1


def _photo_step(longest_px: int, resolution_cm: float, ground_m: float | None) -> float:
    return max(1, longest_px / max(100 * (ground_m or _PHOTO_GROUND_M) / resolution_cm, _SMALLEST_FRAME_PX))


def _length(centimetres: float) -> str:
    return f"{centimetres:.3g} cm" if centimetres < 100 else f"{centimetres / 100:,.4g} m"
