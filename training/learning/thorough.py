"""Fine-tune and New model: the whole network trains on a lesson, within a time budget."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...engine.models.card import Lineage, Verdict
from ...engine.models.model import Model
from ...engine.networks.network import Network
from ...engine.networks.precision import mixed_precision, torch_device
from ...engine.runtimes.choice import Device
from ...engine.runtimes.torch_runtime import TorchRuntime
from ..crops import Pool
from ..loop import Trainer
from ..packing import pack, plain_crops
from .cards import derived_card, trained_ground
from .ground import FOLDS
from .lesson import Lesson
from .news import News
from .resuming import run_folder
from .samples import Samples
from .starts import Start, fine_tuning, from_imagenet
from .survey import Survey
from .verdict import held_out_scores, judge, with_changes

# Until this share of the run, one fold of the labels is held out. It is then scored, and joins the rest.
_TRIAL_SHARE = 0.55
_PACKING_S = 15
_LOOKS = 8
_PLACES_LOOKED_AT, _PLACES_SCORED = 2, 24


@dataclass(frozen=True)
class Thorough:
    """Without a ``parent``, a new model starts from ImageNet weights. ``should_stop`` ends the training early.

    With ``against_learn``, the result is compared with what Learn makes of the parent, and not with the parent.
    """

    parent: Model | None
    minutes: float
    device: Device = "auto"
    report: Callable[[News], None] = lambda news: None
    should_stop: Callable[[], bool] = lambda: False
    against_learn: bool = False

    def write(self, lesson: Lesson, path: Path, name: str) -> Lineage:
        """``path`` is a draft that the caller moves into place. After a kill, the same call goes on."""
        began, where = monotonic(), torch_device(self.device)

        def reading(share: float) -> None:
            self.report(News("Reading", 0.03 * share))

        if self.parent:
            start = fine_tuning(self.parent, lesson, reading, against_learn=self.against_learn)
        else:
            start = from_imagenet(lesson, reading)
        survey = start.survey
        held, fold = _trial(start)
        seconds = max(60 * self.minutes - (monotonic() - began) - _PACKING_S, 30 * self.minutes)
        recipe = msgspec.structs.replace(start.recipe, minutes=seconds / 60)
        pools = start.pools(None)
        with run_folder(start, self.minutes) as folder:
            network = start.network(fold)
            trainer = Trainer(network, start.pools(fold) if held else pools, recipe, folder, where)
            trial = self._train(trainer, start, held, fold, pools, folder / "trial.json")
            self.report(News("Finishing", 0.93))
            unpainted, guess = _classify(network, survey, survey.unpainted[1::2], _PLACES_SCORED // 3)
            verdict = with_changes(trial, unpainted, start.old_classes(unpainted, None), guess)
            card = derived_card(start.card, name, start.method, lesson, survey, verdict)
            self.report(News("Finishing", 0.95))
            with TemporaryDirectory(dir=folder) as scratch:
                pack(network, card, plain_crops(pools, recipe), Path(scratch)).write(path)
        assert card.lineage is not None
        return card.lineage

    def _train(
        self, trainer: Trainer, start: Start, held: Samples | None, fold: int | None, pools: list[Pool], kept: Path
    ) -> Verdict:
        """Returns the scores of the trial."""
        survey, looks = start.survey, 0

        def look(network: Network) -> float | None:
            assert held is not None
            seen = _classify(network, survey, held, _PLACES_LOOKED_AT)
            return held_out_scores(survey, *seen).miou

        def score(network: Network) -> Verdict:
            scored, guess = _classify(network, survey, held or survey.labelled[:0], _PLACES_SCORED)
            return judge(survey, scored, start.old_classes(scored, fold), guess, FOLDS)

        verdict = msgspec.json.decode(kept.read_bytes(), type=Verdict) if kept.exists() else None
        if verdict:
            trainer.pools = pools
        for loss in trainer.steps():
            miou = None
            if held and not verdict and looks < (looks := int(_LOOKS * trainer.share / _TRIAL_SHARE)):
                miou = trainer.averaged(look)
            self.report(News("Training", 0.03 + 0.9 * trainer.share, loss, miou))
            if self.should_stop():
                break
            if not verdict and trainer.share >= _TRIAL_SHARE:
                verdict, trainer.pools = trainer.averaged(score), pools
                kept.write_bytes(msgspec.json.encode(verdict))
        verdict = verdict or trainer.averaged(score)
        trainer.finish()
        return verdict


def _trial(start: Start) -> tuple[Samples | None, int | None]:
    """The labels to hold out, if there are enough to tell anything, and their fold."""
    survey, labelled = start.survey, start.survey.labelled
    where, fresh = (labelled.blocks, labelled.images), ~np.isin(labelled.blocks[0], trained_ground(start.card))
    for fold in range(FOLDS):
        held, rest = labelled[survey.folds.held_out(fold, *where) & fresh], labelled[survey.folds.trains(fold, *where)]
        if survey.folds.describe(held.blocks, held.images, FOLDS) and rest.pixels.sum() > held.pixels.sum() / 2:
            return held, fold
    return None, None


def _classify(network: Network, survey: Survey, samples: Samples, most: int) -> tuple[Samples, NDArray[np.intp]]:
    """Those samples that lie in the ``most`` places that have most of them, and the network's class for each."""
    runtime = TorchRuntime(network, mixed_precision(network.head.weight.device.type))
    inside = [place.holds(samples) for place in survey.places]
    guesses = np.full(len(samples), -1)
    for at in np.argsort([-each.sum() for each in inside])[:most]:
        if inside[at].any():
            place = survey.places[at]
            guesses[inside[at]] = place.run(runtime).at(*samples.places[:, inside[at]]).argmax(0)
    return samples[guesses >= 0], guesses[guesses >= 0]
