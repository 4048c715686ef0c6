"""The whole job of ``learn``: imagery and labels in, a model file out."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ...engine.errors import OverflightError
from ...engine.maps.legend import Legend
from ...engine.maps.truth import TruthSource
from ...engine.models.card import Card
from ...engine.models.catalogue import open_model
from ...engine.models.features import learnable
from ...engine.models.model import Model
from ...engine.models.ofmodel import OfModel, check_model_output
from ...engine.progress import stage
from ...engine.runtimes.choice import Device
from ...engine.storage.outputs import staged
from .lesson import open_lesson
from .news import News

DEFAULT_MINUTES = 3
MOST_MINUTES = 16 * 60


@dataclass(frozen=True)
class Learning:
    """With ``minutes``, the whole network trains for at most so long. Without a ``parent``, it is a new model."""

    imagery: Path
    labels: TruthSource | None
    parent: Model | None
    minutes: float | None = None
    aoi: Path | None = None
    resolution_cm: float | None = None
    device: Device = "auto"

    def run(
        self, output: Path, *, overwrite: bool, report: Callable[[News], None], note: Callable[[str], object]
    ) -> Card:
        parent = self.parent and learnable(self.parent)
        inputs = [self.imagery, *(each.path for each in (parent, self.labels) if each), *filter(None, [self.aoi])]
        check_model_output(output, overwrite=overwrite, inputs=inputs)
        if self.minutes is not None and not 0 < self.minutes <= MOST_MINUTES:
            raise OverflightError(f"The time to train must be above zero and at most {MOST_MINUTES} minutes.")
        known = parent.card.legend if parent else Legend(())
        with (
            open_lesson(self.imagery, self.labels, known, aoi=self.aoi, resolution_cm=self.resolution_cm) as lesson,
            staged(output, overwrite=overwrite) as draft,
        ):
            for each in lesson.notes:
                note(each)
            if parent and self.minutes is None:
                from .learner import Learner

                # It looks at each patch only once.
                learner = Learner(parent, cached_bytes=0)
                learnt = learner.learn(lesson, stage(lambda share: report(News("Learning", share)), 0, 0.9))
                learner.write(learnt, draft, output.stem)
            else:
                from .thorough import Thorough

                Thorough(parent, self.minutes or DEFAULT_MINUTES, self.device, report).write(lesson, draft, output.stem)
        return OfModel(output).card


@dataclass(frozen=True)
class ProjectTraining:
    """The window's Fine-tune or New model, as a value that can be sent to another process."""

    project: Path
    parent: str | None
    minutes: float
    device: Device
    should_stop: Callable[[], bool]
    against_learn: bool

    def write(self, draft: Path, name: str, report: Callable[[News], None]) -> None:
        from .thorough import Thorough

        parent = open_model(self.parent) if self.parent else None
        with open_lesson(self.project, None, parent.card.legend if parent else Legend(())) as lesson:
            run = Thorough(parent, self.minutes, self.device, report, self.should_stop, self.against_learn)
            run.write(lesson, draft, name)
