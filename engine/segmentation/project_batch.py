"""Segments many images of a project, several at once, because a small one keeps only one stream busy."""

from collections.abc import Callable, Sequence
from functools import partial
from threading import Lock

from ..box import Box
from ..errors import Cancelled, OverflightError
from ..maps.manifest import ImageEntry
from ..maps.project import Project
from ..models.model import Model
from ..parallel import map_ahead, thread_pool
from ..progress import Progress
from ..runtimes.runtime import Runtime
from .project_run import ProjectRun


def segment_each(
    project: Project,
    entries: Sequence[ImageEntry],
    model: Model,
    runtime: Runtime,
    progress: Progress,
    on_block: Callable[[ImageEntry, str, Box | None], None],
) -> list[OverflightError]:
    """Returns why some failed. Both callbacks come from several threads.

    ``on_block`` gets an image, its map's name and each block that is saved, and no block once the map is whole.
    """
    shares, done, adding = [0.0] * len(entries), 0.0, Lock()

    def report(number: int, share: float) -> None:
        nonlocal done
        with adding:
            done, shares[number] = done + share - shares[number], share
        progress(done / len(shares))

    def attempt(number: int) -> OverflightError | None:
        entry, failure = entries[number], None
        try:
            with project.open_imagery(entry) as imagery:
                run = ProjectRun(entry.id, imagery, model, resolution_cm=project.manifest.resolution_cm)
                prediction = project.prediction(run.map_name, run.header(runtime))
                run.run(runtime, prediction, partial(report, number), partial(on_block, entry, run.map_name))
            on_block(entry, run.map_name, None)
        except Cancelled:
            raise
        except OverflightError as error:
            failure = error
        report(number, 1)
        return failure

    with thread_pool(runtime.streams + 1) as pool:
        return list(filter(None, map_ahead(pool, attempt, range(len(entries)), 2 * runtime.streams)))
