"""Finds the labelled patches of a lesson, and draws samples from them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from ...engine.errors import OverflightError
from ...engine.maps.legend import NO_DATA, Legend
from ...engine.models.card import Card
from ...engine.models.features import Head
from ...engine.parallel import map_ahead, thread_pool
from ...engine.progress import Progress
from ...engine.runtimes.runtime import Runtime
from ...engine.segmentation.plan import Index
from .ground import Folds
from .lesson import LabelledImage, Lesson
from .patches import Layout, Patch
from .samples import Samples, draw_samples

_MOST_SAMPLES = 200_000
_SAMPLES_PER_PATCH = (200, 3000)
# So many patches without labels show what else the imagery holds.
_UNLABELLED_PATCHES = 6


@dataclass(frozen=True)
class Place:
    image: LabelledImage
    layout: Layout
    index: Index

    @property
    def key(self) -> tuple[object, ...]:
        return self.image.key, self.image.order, self.layout.steps, self.index

    def read(self) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
        with self.image.open() as imagery:
            return self.layout.read(imagery, self.index)

    def run(self, runtime: Runtime | None) -> Patch:
        """Without a runtime, the patch only says where there is data."""
        (pixels, valid), tile, own = self.read(), self.layout.plan.tile(self.index), self.layout.owned[self.index]
        values = runtime(pixels) if runtime else np.zeros((0, 0, 0), np.float32)
        return Patch(tile, own, values, valid[own.within(tile)])

    def holds(self, samples: Samples) -> NDArray[np.bool_]:
        own, places = self.layout.owned[self.index], samples.places.T
        inside = (places >= (own.left, own.top)) & (places < (own.right, own.bottom))
        return inside.all(1) & (samples.images == self.image.order)

    def labels(self, allowed: NDArray[np.float32]) -> NDArray[np.uint8] | None:
        """Over the ground that the patch owns; None if nothing there says anything."""
        labels = self.image.read(self.layout.pixel_grid(self.layout.owned[self.index]))
        if labels is not None:
            labels = cv2.LUT(labels, np.where(allowed.any(1), np.arange(256), NO_DATA).astype(np.uint8))
        return None if labels is None or labels.min() == NO_DATA else labels


@dataclass(frozen=True)
class Survey:
    """The lesson's classes, less those that the model does not know and nobody painted, and its samples.

    ``positions`` are those classes' places in the lesson's legend.
    """

    legend: Legend
    positions: NDArray[np.intp]
    from_model: NDArray[np.uint8]
    allowed: NDArray[np.float32]
    places: list[Place]
    labelled: Samples
    unpainted: Samples
    folds: Folds


class Surveyor:
    """Keeps its samples, so that after a stroke only the patches under it are looked at again."""

    def __init__(self, card: Card, head: Head | None, patch_at: Callable[[Place], Patch], threads: int) -> None:
        self._card, self._head, self._patch_at, self._threads = card, head, patch_at, threads
        self._layouts: dict[tuple[str, float | None], Layout] = {}
        self._kept: dict[tuple[object, ...], tuple[object, Samples | None]] = {}

    def layout(self, image: LabelledImage, resolution_cm: float | None) -> Layout:
        if (image.key, resolution_cm) not in self._layouts:
            with image.open() as imagery:
                self._layouts[image.key, resolution_cm] = Layout.of(imagery, self._card, resolution_cm)
        return self._layouts[image.key, resolution_cm]

    def survey(self, lesson: Lesson, progress: Progress) -> Survey:
        found = self.sample(lesson, progress)
        if not any(samples.labels.min() != NO_DATA for _, samples in found):
            raise OverflightError(f"{lesson.name} labels no part of the imagery, so there is nothing to learn from.")
        return self._summed_up(lesson, [place for place, _ in found], Samples.joined([each for _, each in found]))

    def sample(self, lesson: Lesson, progress: Progress) -> list[tuple[Place, Samples]]:
        layouts = {image.order: self.layout(image, lesson.resolution_cm) for image in lesson.images}
        every = [Place(image, layouts[image.order], at) for image in lesson.images for at in layouts[image.order].owned]
        spread = every[:: -(-len(every) // _UNLABELLED_PATCHES)] if self._head else []
        always = {place.key for place in spread}
        states = [each.image.state(each.layout.pixel_grid(each.layout.owned[each.index])) for each in every]
        wanted = [(place, state) for place, state in zip(every, states, strict=True) if state or place.key in always]
        most = int(np.clip(_MOST_SAMPLES // max(1, len(wanted)), *_SAMPLES_PER_PATCH))

        def sample(item: tuple[Place, object]) -> Samples | None:
            place, state = item
            kept = self._kept.get(place.key)
            if kept and kept[0] == state and (kept[1] is not None or place.key not in always):
                return kept[1]
            labels, samples = place.labels(lesson.allowed) if state else None, None
            if labels is not None or place.key in always:
                patch = self._patch_at(place)
                samples = draw_samples(patch, labels, self._head, place.layout, place.image.order, most)
            self._kept[place.key] = (state, samples)
            return samples

        found = []
        with thread_pool(self._threads) as pool:
            for done, samples in enumerate(map_ahead(pool, sample, wanted, self._threads)):
                if samples:
                    found.append((wanted[done][0], samples))
                progress((done + 1) / len(wanted))
        return found

    def _summed_up(self, lesson: Lesson, places: list[Place], samples: Samples) -> Survey:
        labelled, classes = samples[samples.labels != NO_DATA], lesson.classes
        sets = lesson.allowed[np.unique(labelled.labels)]
        known = classes.from_model[classes.from_model != NO_DATA]
        positions = np.union1d(known, sets[sets.sum(1) == 1].argmax(1)).astype(np.intp)
        moved = np.full(256, NO_DATA, np.uint8)
        moved[positions] = range(len(positions))
        legend = Legend(tuple(replace(classes.legend[at], value=value) for value, at in enumerate(positions.tolist())))
        layouts = {place.image.order: place.layout for place in places}
        folds = Folds.of({order: layouts[order] for order in np.unique(labelled.images).tolist()})
        allowed, unpainted = lesson.allowed[:, positions], samples[samples.labels == NO_DATA]
        return Survey(legend, positions, moved[classes.from_model], allowed, places, labelled, unpainted, folds)
