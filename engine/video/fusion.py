"""Many frames into one class map on flat ground."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from math import ceil, dist, floor
from pathlib import Path

import numpy as np
from rasterio import Affine

from ..errors import OverflightError
from ..imagery.grid import Grid
from ..maps.writer import write_class_map
from ..progress import Progress, stage, unreported
from ..storage.outputs import scratch_beside
from .amending import Amendments
from .camera import Camera
from .flight import Flight
from .network import FrameNetwork, Mask
from .steady import separate_masks
from .votes import Outcome, View, Votes

APPROXIMATE = {
    "APPROXIMATE": "Frames were projected onto flat ground from the drone's own position and angles, so places and "
    "areas are approximate."
}

# A frame gets a vote once the camera has moved by this share of its view, turned this far, or waited this long.
_MOVED, _TURNED_DEGREES, _WAITED_S = 0.04, 4, 2
_MOST_SIDE = 200_000
_MOST_VIEW_CELLS = 200e6


class Fusion:
    """A planned job. Making one checks the inputs; ``notes`` say what is assumed and what is left out.

    The frames ``also`` vote in any case. Without ``resolution_cm``, a cell is as large as the network's pixel is on
    the ground in the middle of a typical frame.
    """

    def __init__(
        self, flight: Flight, indices: range, resolution_cm: float | None = None, also: Sequence[int] = ()
    ) -> None:
        if resolution_cm is not None and not 0.1 <= resolution_cm <= 1e4:
            raise OverflightError("The resolution must lie between 0.1 and 10,000 centimetres.")
        self.flight, self._resolution_cm = flight, resolution_cm
        self.notes = flight.require(indices) + flight.assumed
        self.cameras = _voters(flight, indices, set(also))

    def grid(self, cell_m: float) -> Grid:
        outlines = [outline for camera in self.cameras.values() if (outline := camera.footprint) is not None]
        (west, south), (east, north) = np.concatenate(outlines).min(0), np.concatenate(outlines).max(0)
        left, top = floor(west / cell_m) * cell_m, ceil(north / cell_m) * cell_m
        width, height = ceil((east - left) / cell_m), ceil((top - south) / cell_m)
        largest_view = max(np.ptp(outline, axis=0).prod() for outline in outlines) / cell_m**2
        if max(width, height) > _MOST_SIDE or largest_view > _MOST_VIEW_CELLS:
            raise OverflightError(
                f"At {100 * cell_m:.3g} cm the map would be {width:,} by {height:,} cells; fuse a shorter time range, "
                "or use a coarser resolution."
            )
        return Grid(max(width, 1), max(height, 1), Affine(cell_m, 0, left, 0, -cell_m, top), self.flight.crs)

    def vote(
        self,
        network: FrameNetwork,
        scratch: Path,
        progress: Progress,
        amend: Amendments | None = None,
        *,
        pictures: bool = False,
    ) -> tuple[Grid, Iterator[Outcome]]:
        """The map's grid and its tiles, which need ``scratch`` until the last has been taken."""
        votes = None
        with closing(separate_masks(self.flight.footage, self.cameras, network)) as masks:
            for done, found in enumerate(masks, 1):
                mask, frame = amend(found) if amend else found, found.frame
                if votes is None:
                    grid = self.grid(self._cell_m(network, mask))
                    votes = Votes(grid, len(amend.classes.legend if amend else network.model.card.classes), scratch)
                picture = frame.picture((mask.classes.shape[1], mask.classes.shape[0])) if pictures else None
                votes.add(View(self.cameras[frame.index], mask.classes, mask.confidence_percent, picture))
                progress(done / len(self.cameras))
        if votes is None:
            raise OverflightError(f"None of those frames of {self.flight.footage.name} can be read.")
        return votes.grid, votes.outcomes()

    def write(self, network: FrameNetwork, path: Path, *, overwrite: bool, progress: Progress = unreported) -> None:
        with scratch_beside(path) as scratch:
            grid, outcomes = self.vote(network, scratch, stage(progress, 0, 0.95))
            with write_class_map(
                path, grid, network.model.card.legend, network.tags | APPROXIMATE, overwrite=overwrite
            ) as file:
                for tile in outcomes:
                    file.write(tile.box, tile.classes, tile.confidence_percent)

    def _cell_m(self, network: FrameNetwork, sample: Mask) -> float:
        if self._resolution_cm:
            return self._resolution_cm / 100
        cells = [
            camera.ground_across / max(camera.size) * max(1, network.step(camera.size, index, sample.frame.from_camera))
            for index, camera in self.cameras.items()
        ]
        return float(f"{np.median(cells):.2g}")


def _voters(flight: Flight, indices: range, also: set[int]) -> dict[int, Camera]:
    """Frames that repeat the view before them would cost time, and let a long hover outvote every other view."""
    footage, chosen = flight.footage, dict[int, Camera]()
    last: tuple[float, Camera] | None = None
    for index in indices:
        camera, seconds = flight.camera(index), footage.seconds(index)
        if camera is None:
            continue
        wanted = index in also or index == indices[-1] or not footage.continuous
        if (wanted or not last or seconds - last[0] >= _WAITED_S or _differ(camera, last[1])) and (
            camera.footprint is not None
        ):
            chosen[index], last = camera, (seconds, camera)
    return chosen


def _differ(one: Camera, other: Camera) -> bool:
    moved = dist((one.x, one.y, one.height), (other.x, other.y, other.height)) / other.ground_across
    turned = max(abs((one.heading - other.heading + 180) % 360 - 180), abs(one.pitch - other.pitch))
    return moved >= _MOVED or turned >= _TURNED_DEGREES or abs(one.lens.focal / other.lens.focal - 1) > 2 * _MOVED
