"""Footage inside a project: its frames as entries, its flight, and its class shares."""

import hashlib
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from ..errors import OverflightError
from ..imagery.raster_file import RasterFile
from ..maps.manifest import FlightEntry, ImageEntry, VideoFrame
from ..maps.prediction import Prediction
from ..maps.project import Project
from ..models.model import Model
from ..progress import Progress, unreported
from ..runtimes.runtime import Runtime
from ..segmentation.project_run import ProjectRun
from ..segmentation.scale import LARGEST_FRAME_PX
from ..storage.inputs import file_stamp
from ..storage.outputs import staged
from .amending import Amendments
from .footage import Footage
from .network import FrameNetwork
from .steady import steady_masks

PHOTOS = "photos"
"""The key of a project's images that have no CRS. A video's key is its ``clip``."""

Shares = NDArray[np.float32]
"""``[frames, classes]`` of the model's classes; NaN for a frame that has not been seen yet."""

LEAST_SHARE = 5e-5
"""A frame shows a class that covers this much of it: 100 pixels at 1080p. Less is a speck."""

_SAVE_EVERY_S = 10


@dataclass(frozen=True)
class Reel:
    """``stills`` are the entries of image files, one for each frame; a video has none."""

    project: Project
    key: str
    footage: Footage
    stills: list[ImageEntry]

    @classmethod
    def open(cls, project: Project, entry: ImageEntry, progress: Progress = unreported) -> "Reel":
        """The footage that ``entry`` is a frame of."""
        # Imported here so that a project without video does not wait for FFmpeg to load.
        from .clip import Clip
        from .sequence import Stills

        if entry.frame:
            return cls(project, entry.frame.clip, Clip(Path(entry.path), progress), [])
        stills = [each for each in list(project.manifest.images) if not each.frame and _lacks_crs(each)]
        if not stills:
            raise OverflightError("The project's photos are no longer where they were; relink one of them.")
        footage = Stills([Path(each.path) for each in stills], turns=[each.turns for each in stills])
        return cls(project, PHOTOS, footage, stills)

    @property
    def settings(self) -> FlightEntry:
        return self.project.manifest.flights.get(self.key, FlightEntry())

    def change(self, **settings: object) -> None:
        self.project.manifest.flights[self.key] = structs.replace(self.settings, **settings)

    @property
    def span(self) -> range:
        """The chosen frames, or all."""
        every = range(len(self.footage))
        first, last = self.settings.span or (0, len(every))
        return every[first : last + 1] or every

    @property
    def entries(self) -> dict[int, ImageEntry]:
        """By their frames' numbers."""
        if self.stills:
            return dict(enumerate(self.stills))
        images = self.project.manifest.images
        return {each.frame.index: each for each in images if each.frame and each.frame.clip == self.key}

    def index_of(self, entry: ImageEntry) -> int | None:
        index = next((index for index, each in self.entries.items() if each is entry), None)
        return None if index is None else min(index, len(self.footage) - 1)

    def entry_at(self, index: int) -> ImageEntry:
        """The project's entry for a frame, or a new one that ``admit`` can add to it."""
        if entry := self.entries.get(index):
            return entry
        path, frame = self.footage.files[0], VideoFrame(self.key, index, int(self.footage.stamps[index]))
        return ImageEntry(str(path), f"{self.key}-{index}", self.footage.size_of(index), file_stamp(path), frame=frame)

    def admit(self, entry: ImageEntry) -> int:
        """Puts it among its video's frames in time order, and returns its place in the project."""
        manifest = self.project.manifest
        if entry.frame and entry.frame.index not in (entries := self.entries):
            places = [self._place(each) for each in entries.values()]
            place = min(places, default=len(manifest.images)) + sum(index < entry.frame.index for index in entries)
            self._arrange([*manifest.images[:place], entry, *manifest.images[place:]])
        return self._place(entry)

    def prune(self) -> None:
        """Drops the frames that were only looked at, except the current one. The video always keeps one."""
        manifest, entries = self.project.manifest, self.entries.values()
        idle = [each for each in entries if not self.is_worked_on(each) and each.frame]
        dropped = [each for each in idle if each is not manifest.images[manifest.current]][: len(entries) - 1]
        self._arrange([each for each in manifest.images if not any(each is other for other in dropped)])

    def is_worked_on(self, entry: ImageEntry) -> bool:
        painted = entry.id in self.project.journal.corrections.paintings or bool(entry.frame and entry.frame.kept)
        return painted or bool(entry.truth or entry.done or entry.references)

    def amendments(self, model: Model) -> Amendments:
        corrections = self.project.journal.corrections
        paintings = {index: corrections.painting(entry.id) for index, entry in self.entries.items()}
        painted = {index: painting for index, painting in paintings.items() if painting.paints}
        return Amendments(corrections.classes_over(model.card.legend), painted)

    def segment(self, entry: ImageEntry, model: Model, runtime: Runtime, progress: Progress) -> tuple[str, Prediction]:
        """A frame's map as Segment would make it, and its name. The entry itself is left as it is."""
        with self.project.open_imagery(entry) as imagery:
            run = ProjectRun(entry.id, imagery, model)
            prediction = self.project.prediction(run.map_name, run.header(runtime))
            run.run(runtime, prediction, progress, lambda _: None)
        return run.map_name, prediction

    def shares_path(self, model: Model) -> Path:
        files = self.footage.files
        made_from = repr((model.digest, file_stamp(files[0]), [path.name for path in files[1:]]))
        return self.project.folder / "shares" / f"{self.key}-{hashlib.sha256(made_from.encode()).hexdigest()[:12]}.npy"

    def read_shares(self, model: Model) -> Shares:
        shape = (len(self.footage), len(model.card.classes))
        # They can be made again, so a file that is damaged is as good as none.
        with suppress(OSError, ValueError, EOFError):
            if (stored := np.load(self.shares_path(model))).shape == shape:
                return stored.astype(np.float32)
        return np.full(shape, np.nan, np.float32)

    def fill_shares(self, shares: Shares, network: FrameNetwork, progress: Progress) -> None:
        """From the first frame that is missing. What is done is saved, also when the job is stopped."""
        path, missing, saved = self.shares_path(network.model), np.isnan(shares[:, 0]), monotonic()
        indices = range(int(missing.argmax()), len(shares)) if missing.any() else range(0)

        def save() -> None:
            with staged(path, overwrite=True) as draft:
                np.save(draft, shares)

        try:
            with closing(steady_masks(self.footage, indices, network)) as masks:
                for mask in masks:
                    shares[mask.frame.index] = mask.shares(shares.shape[1])
                    progress((mask.frame.index + 1 - indices.start) / len(indices))
                    if monotonic() - saved > _SAVE_EVERY_S:
                        save()
                        saved = monotonic()
            shares[list(self.footage.unreadable)] = 0
        finally:
            save()

    def _place(self, entry: ImageEntry) -> int:
        return next(place for place, each in enumerate(self.project.manifest.images) if each.id == entry.id)

    def _arrange(self, images: list[ImageEntry]) -> None:
        manifest = self.project.manifest
        current, manifest.images = manifest.images[manifest.current], images
        manifest.current = self._place(current)


def next_showing(shares: NDArray[np.float32], index: int, by: int = 1) -> int | None:
    """From one class's share in each frame: the nearest frame, ``by`` 1 onwards or -1 back, where it comes into view.

    While the class is in view, that is its next appearance; if it never leaves the view, the very next frame.
    """
    shown = (shares >= LEAST_SHARE)[index::by]
    appears = np.flatnonzero(shown[1:] & ~shown[:-1])
    found = appears if len(appears) else np.flatnonzero(shown[1:])
    return index + by * (int(found[0]) + 1) if len(found) else None


def _lacks_crs(entry: ImageEntry) -> bool:
    try:
        with RasterFile(Path(entry.path)) as file:
            return file.grid.crs is None and max(file.grid.box.shape) <= LARGEST_FRAME_PX
    except OverflightError:
        return False
