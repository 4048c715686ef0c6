"""Learn: a model's last layer, refitted in a fraction of a second and without torch."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...engine.models.card import Lineage, Verdict
from ...engine.models.features import Features, Head, learnable
from ...engine.models.model import Model
from ...engine.models.probe import Probe
from ...engine.progress import Progress, unreported
from ...engine.runtimes.choice import exact_runtime, open_runtime
from .cards import derived_card, trained_ground
from .ground import FOLDS
from .lesson import Lesson
from .patches import MOST_CACHED_BYTES, Patch, PatchCache
from .refit import old_logits, refit
from .samples import Samples
from .survey import Place, Survey, Surveyor
from .verdict import judge, with_changes


@dataclass(frozen=True)
class Learnt:
    lesson: Lesson
    survey: Survey
    head: Head


class Learner:
    """Always starts from ``parent``, so that a stroke that is undone is also unlearnt. One thread at a time."""

    def __init__(self, parent: Model, cached_bytes: int = MOST_CACHED_BYTES) -> None:
        self.parent, self._features = learnable(parent), Features(parent)
        self._stored, self.head = self._features.stored, self._features.head
        self._runtime, self._patches = open_runtime(self._features, "cpu"), PatchCache(cached_bytes)
        self.threads = self._runtime.streams
        self.surveyor = Surveyor(parent.card, self.head, self.patch_at, self.threads)
        memory = self._stored.memory
        self.memory = np.zeros((self.head.weight.shape[1], 0), np.float32) if memory is None else memory.astype("f4")

    def patch_at(self, place: Place) -> Patch:
        return self._patches.get(place.key, lambda: place.run(self._runtime))

    def learn(self, lesson: Lesson, progress: Progress = unreported) -> Learnt:
        survey = self.surveyor.survey(lesson, progress)
        return Learnt(lesson, survey, self.fit(survey, survey.labelled))

    def fit(self, survey: Survey, labelled: Samples) -> Head:
        # The other half of the unpainted samples shows how much changed.
        return refit(self.head, survey.from_model, survey.allowed, labelled, survey.unpainted[::2], self.memory)

    def old_classes(self, survey: Survey, samples: Samples) -> NDArray[np.intp]:
        return old_logits(self.head, samples.features, survey.from_model, len(survey.legend)).argmax(0)

    def judge(self, learnt: Learnt) -> Verdict:
        """Each label is scored once, by a trial fit that saw neither it nor its surroundings."""
        survey, labelled = learnt.survey, learnt.survey.labelled
        where = (labelled.blocks, labelled.images)
        fresh = ~np.isin(labelled.blocks[0], trained_ground(self.parent.card))
        guesses = np.full(len(labelled), -1)
        for fold in range(FOLDS):
            held, trains = survey.folds.held_out(fold, *where) & fresh, survey.folds.trains(fold, *where)
            if held.any() and trains.any():
                guesses[held] = self.fit(survey, labelled[trains])(labelled.features[:, held]).argmax(0)
        scored, unpainted = labelled[guesses >= 0], survey.unpainted[1::2]
        verdict = judge(survey, scored, self.old_classes(survey, scored), guesses[guesses >= 0])
        new = learnt.head(unpainted.features).argmax(0)
        return with_changes(verdict, unpainted, self.old_classes(survey, unpainted), new)

    def write(self, learnt: Learnt, path: Path, name: str) -> Lineage:
        """The parent's file with the new last layer. ``path`` is a draft that the caller moves into place."""
        head, survey, stored = learnt.head, learnt.survey, self._stored
        card = derived_card(stored.card, name, "Learn", learnt.lesson, survey, self.judge(learnt))
        probe = Probe.of(stored.probe.pixels, head(self._reference_features))
        if stored.probe.int8_error is not None:
            probe = replace(probe, int8_error=probe.error(head(self._runtime(probe.pixels))))
        memory = head.memory(np.hstack([self.memory, survey.labelled[:: len(survey.labelled) // 2000 + 1].features]))
        replace(stored, card=card, weights=stored.weights | head.arrays, probe=probe, memory=memory).write(path)
        assert card.lineage is not None
        return card.lineage

    @cached_property
    def _reference_features(self) -> NDArray[np.float32]:
        return exact_runtime(self._features)(self._stored.probe.pixels)
