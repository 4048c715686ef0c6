"""What ``segment`` is asked for: one image, several sheets as one mosaic, or a map for each of many images."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ..errors import Cancelled, OverflightError, sentence
from ..export import OUTPUT_ENDINGS, check_outputs
from ..imagery.raster import Imagery, images_in
from ..imagery.remote import RemoteImagery, url_of
from ..models.model import Model
from ..parallel import map_ahead, thread_pool
from ..progress import Progress
from ..runtimes.choice import Device, open_runtime
from ..storage.outputs import CannotWrite, scratch_beside
from ..vectors.options import PolygonOptions
from .job import Runner, Segmentation


@dataclass(frozen=True)
class Outcome:
    """``polygons`` is their number, if any were asked for. With an ``error``, nothing was written."""

    outputs: list[Path]
    summary: str = ""
    polygons: int | None = None
    error: OverflightError | None = None


@dataclass(frozen=True)
class Request:
    inputs: Sequence[Path]
    outputs: Sequence[Path]
    resolution_cm: float | None = None
    aoi: Path | None = None
    bands: Sequence[int] | None = None
    pixel_cm: float | None = None
    polygons: PolygonOptions = field(default_factory=PolygonOptions)
    device: Device = "auto"
    scheduler: str | None = None
    overwrite: bool = False

    @cached_property
    def jobs(self) -> list[tuple[list[Path], list[Path]]]:
        """The images and the outputs of each map. It refuses outputs that could not be written."""
        inputs, outputs = self.inputs, list(self.outputs)
        images = [image for path in inputs for image in (images_in(path) if path.is_dir() else [path])]
        if not images:
            raise OverflightError(f"There are no images in {inputs[0]}.")
        several = len(inputs) > 1 or inputs[0].is_dir()
        folders = [path for path in outputs if path.is_dir() or (several and path.suffix.lower() not in OUTPUT_ENDINGS)]
        if folders and (len(outputs) > 1 or folders[0].is_file()):
            raise OverflightError("Give one folder, which gets STEM.tif for each image, or files for one mosaic.")
        stems = [Path(image.name.partition("?")[0] if url_of(image) else image).stem for image in images]
        stem, count = Counter(map(str.casefold, stems)).most_common(1)[0]
        if folders and count > 1:
            raise OverflightError(f"{count} images are called {stem}, and their maps would replace each other.")
        jobs = [([image], [folders[0] / f"{stem}.tif"]) for image, stem in zip(images, stems, strict=True) if folders]
        for sources, paths in (jobs := jobs or [(images, outputs)]):
            check_outputs(paths, overwrite=self.overwrite, inputs=[*sources, *filter(None, [self.aoi])])
        return jobs

    def run(self, model: Model, progress: Progress, note: Callable[[str], object]) -> Iterator[Outcome]:
        """Among several maps, a bad image does not stop the others. A full disk does."""
        jobs = self.jobs
        if len(jobs) == 1:
            # Bad input is refused before a runtime is started.
            with self._planned(model, *jobs[0], note) as job, self._runner(model, note) as runner:
                outcome = self._segment(job, runner, jobs[0][1], progress)
            yield outcome
            return
        ended = False

        def go_on(share: float) -> None:
            if ended:
                raise Cancelled

        def attempt(job: tuple[list[Path], list[Path]]) -> Outcome:
            try:
                with self._planned(model, *job, note) as planned:
                    return self._segment(planned, runner, job[1], go_on)
            except CannotWrite:
                raise
            except (OverflightError, OSError) as error:
                return Outcome(job[1], error=OverflightError(sentence(error)))

        # A small image keeps only one stream busy, so several run at once.
        with self._runner(model, note) as runner, thread_pool(runner.streams + 1) as pool:
            try:
                for done, outcome in enumerate(map_ahead(pool, attempt, jobs, 2 * runner.streams), 1):
                    yield outcome
                    progress(done / len(jobs))
            finally:
                ended = True

    def _segment(self, job: Segmentation, runner: Runner, outputs: list[Path], progress: Progress) -> Outcome:
        count = job.run_to(runner, outputs, self.polygons, overwrite=self.overwrite, progress=progress)
        at = f" at {job.scale.resolution_cm:.3g} cm" if job.scale.resolution_cm else ""
        return Outcome(outputs, f"Segmented {job.imagery.name} with {job.model.card.name}{at} ({runner.name}).", count)

    @contextmanager
    def _planned(
        self, model: Model, images: list[Path], outputs: list[Path], note: Callable[[str], object]
    ) -> Iterator[Segmentation]:
        with ExitStack() as stack:
            if len(images) > 1:
                from ..imagery.mosaic import write_mosaic

                # Beside the output, where the workers of a cluster can reach it too.
                vrt = stack.enter_context(scratch_beside(outputs[0])) / f"a mosaic of {len(images)} sheets"
                write_mosaic(images, vrt, self.bands)
                imagery = Imagery(vrt, pixel_cm=self.pixel_cm)
            elif url := url_of(images[0]):
                imagery = RemoteImagery(url, bands=self.bands, pixel_cm=self.pixel_cm)
            else:
                imagery = Imagery(images[0], bands=self.bands, pixel_cm=self.pixel_cm)
            job = Segmentation(stack.enter_context(imagery), model, resolution_cm=self.resolution_cm, aoi=self.aoi)
            for doubt in job.doubts:
                note(doubt)
            yield job

    @contextmanager
    def _runner(self, model: Model, note: Callable[[str], object]) -> Iterator[Runner]:
        with ExitStack() as stack:
            runner: Runner
            if self.scheduler:
                from .cluster import open_cluster

                runner = stack.enter_context(open_cluster(self.scheduler, model, self.device))
            else:
                runner = open_runtime(model, self.device)
            for each in runner.notes:
                note(each)
            yield runner
