"""The whole job: footage in; an overlay video, class shares, masks or a map out."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..analysis.scores import Scores
from ..errors import OverflightError
from ..export import POLYGON_ENDINGS, RASTER_ENDINGS, check_options, make_and_export
from ..imagery.grid import Grid
from ..maps.writer import write_class_map
from ..models.model import Model
from ..progress import Progress, stage, unreported
from ..runtimes.runtime import Runtime
from ..storage.outputs import check_named_outputs, staged_together
from ..storage.tables import Cell, is_table, write_table
from ..vectors.options import PolygonOptions
from .amending import Amendments
from .flight import Flight
from .footage import Footage
from .fusion import Fusion
from .network import FrameNetwork
from .opening import find_telemetry
from .placement import Placement
from .steady import separate_masks, steady_masks
from .truth import FrameTruth
from .writers import check_mask_folder, mask_writer, overlay_writer


@dataclass(frozen=True)
class VideoOptions:
    """``frame`` picks one frame instead of a time range. ``steady`` false shows the network every frame by itself."""

    telemetry: Path | None = None
    placement: Placement = Placement()  # noqa: RUF009 - immutable
    start_s: float | None = None
    end_s: float | None = None
    frame: int | None = None
    steady: bool = True
    truth: Path | None = None
    resolution_cm: float | None = None
    polygons: PolygonOptions = PolygonOptions()  # noqa: RUF009 - immutable


@dataclass(frozen=True)
class VideoResult:
    """``frames`` counts those that got a mask, and ``notes`` say what was assumed, skipped or found damaged."""

    frames: int
    notes: list[str]
    polygons: int | None = None
    scores: Scores | None = None


class VideoJob:
    """A planned job. Making one checks the inputs and the outputs, each of whose endings picks its format."""

    def __init__(
        self, footage: Footage, model: Model, outputs: Sequence[Path], options: VideoOptions, *, overwrite: bool
    ) -> None:
        self._footage, self._model, self._options, self._overwrite = footage, model, options, overwrite
        self._indices = self._choose_frames()
        self._folders = [path for path in outputs if path.is_dir() or not path.suffix]
        if len({path.resolve() for path in self._folders}) < len(self._folders):
            raise OverflightError("The same folder is named twice.")
        self._outputs, files = outputs, [path for path in outputs if path not in self._folders]
        self._videos = [path for path in files if path.suffix.lower() == ".mp4"]
        self._tables = [path for path in files if is_table(path)]
        self.maps = [path for path in files if path.suffix.lower() in RASTER_ENDINGS + POLYGON_ENDINGS]
        self._check_outputs(files)
        self._truth = FrameTruth(options.truth, footage, self._indices) if options.truth else None
        self._notes: list[str] = []
        self._flight = self._find_flight()
        self._fusion = None
        if self.maps and self._flight:
            self._fusion = Fusion(self._flight, self._indices, options.resolution_cm)
            self._notes += self._flight.telemetry.notes + self._fusion.notes
        elif self.maps:
            self._notes.append(f"{footage.name} has no telemetry, so the map is in the frame's pixels.")

    def run(self, runtime: Runtime, progress: Progress = unreported, amend: Amendments | None = None) -> VideoResult:
        """``amend`` applies to what is written for each frame."""
        network = FrameNetwork(self._model, runtime, self._flight.ground_m if self._flight else None)
        per_frame = bool(self._folders or self._videos or self._tables or self._truth)
        share = (0.7 if self.maps else 1) * per_frame
        with staged_together(self._outputs, overwrite=self._overwrite, folders=self._folders) as found:
            drafts = dict(zip(self._outputs, found, strict=True))
            if per_frame:
                self._each_frame(network, amend, drafts, stage(progress, 0, share))
            scores = self._truth.scores() if self._truth else None
            maps = [drafts[path] for path in self.maps]
            polygons = self._map(network, maps, stage(progress, share, 1)) if maps else None
        used = self._fusion.cameras if self._fusion and not per_frame else self._indices
        frames = len(used) - sum(index in used for index in self._footage.unreadable)
        return VideoResult(frames, self._footage.notes + self._notes, polygons, scores)

    def _choose_frames(self) -> range:
        footage, options = self._footage, self._options
        if options.frame is None:
            return footage.between(options.start_s, options.end_s)
        if options.start_s is not None or options.end_s is not None:
            raise OverflightError("Give either one frame or a time range, not both.")
        if not 0 <= options.frame < len(footage):
            raise OverflightError(f"The frames of {footage.name} are numbered from 0 to {len(footage) - 1}.")
        return range(options.frame, options.frame + 1)

    def _check_outputs(self, files: list[Path]) -> None:
        if files or not (self._folders or self._options.truth):
            check_named_outputs(
                files,
                fits=[*self._videos, *self._tables, *self.maps].__contains__,
                formats=".mp4 for an overlay video, .csv for class shares, a folder for masks, .tif for a map, "
                f"or {', '.join(POLYGON_ENDINGS)} for polygons",
                overwrite=self._overwrite,
                inputs=[*self._footage.files, *filter(None, [self._options.telemetry]), self._model.path],
            )
        for folder in self._folders:
            if self._options.truth and folder.resolve() == self._options.truth.resolve():
                raise OverflightError(f"Writing masks to {folder} would replace the truth; choose another folder.")
            check_mask_folder(folder, self._footage, self._indices, overwrite=self._overwrite)
        check_options(self._options.polygons, self._model.card.legend, self.maps)

    def _find_flight(self) -> Flight | None:
        """Only a map of several frames cannot do without one."""
        footage, options = self._footage, self._options
        needed = bool(self.maps) and len(self._indices) > 1
        try:
            if telemetry := find_telemetry(footage, options.telemetry):
                return Flight(footage, telemetry, options.placement)
        except OverflightError as error:
            if needed or options.telemetry:
                raise
            self._notes.append(str(error))
            return None
        if needed:
            raise OverflightError(
                f"{footage.name} has no telemetry, so it cannot be put on a map; give an SRT file with --telemetry, or "
                "export in pixels: masks with -o FOLDER, or one frame's map or polygons with --frame N."
            )
        return None

    def _each_frame(
        self, network: FrameNetwork, amend: Amendments | None, drafts: Mapping[Path, Path], progress: Progress
    ) -> None:
        footage, indices = self._footage, self._indices
        legend = amend.classes.legend if amend else self._model.card.legend
        shares = np.full((len(indices), len(legend)), np.nan, np.float32)
        with ExitStack() as stack:
            writers = [mask_writer(drafts[folder], footage, legend) for folder in self._folders]
            for path in self._videos:
                writers.append(stack.enter_context(overlay_writer(drafts[path], footage, indices, legend)))
            make_masks = steady_masks if self._options.steady else separate_masks
            masks = stack.enter_context(closing(make_masks(footage, indices, network)))
            for mask in map(amend, masks) if amend else masks:
                for write in writers:
                    write(mask)
                if self._truth:
                    self._truth.add(mask, legend)
                done = mask.frame.index - indices.start
                shares[done] = mask.shares(len(legend))
                progress((done + 1) / len(indices))
            if np.isnan(shares).all():
                raise OverflightError(f"None of those frames of {footage.name} can be read.")

        def rows() -> Iterator[list[Cell]]:
            for index, row in zip(indices, shares, strict=True):
                if not np.isnan(row[0]):
                    named = [footage.files[index].name] if len(footage.files) > 1 else []
                    yield [index, round(footage.seconds(index), 6), *named, *(round(each, 6) for each in row.tolist())]

        columns = ["frame", "time_s", *["file"] * (len(footage.files) > 1), *legend.names]
        for path in self._tables:
            write_table(drafts[path], columns, rows(), overwrite=False, title="Class shares")

    def _map(self, network: FrameNetwork, drafts: list[Path], progress: Progress) -> int | None:
        def make(path: Path, _: bool, progress: Progress) -> None:
            if self._fusion:
                self._fusion.write(network, path, overwrite=False, progress=progress)
            else:
                self._write_in_pixels(network, path)

        return make_and_export(make, drafts, self._options.polygons, share=0.85, overwrite=False, progress=progress)

    def _write_in_pixels(self, network: FrameNetwork, path: Path) -> None:
        mask, card = network.mask(self._footage.frame(self._indices[0])), self._model.card
        grid, whole = Grid(*mask.frame.size), mask.resized(mask.frame.size)
        with write_class_map(path, grid, card.legend, network.tags, overwrite=False) as writer:
            writer.write(grid.box, whole.classes, whole.confidence_percent)
