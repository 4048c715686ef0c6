"""Where a thorough run starts: the network, its recipe, and the scenes that it trains on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from math import sqrt

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from ...engine.errors import OverflightError
from ...engine.maps.legend import NO_DATA
from ...engine.models.card import Card, Method
from ...engine.models.features import STRIDE, Head
from ...engine.models.model import Model
from ...engine.networks.catalogue import build_network, load_network
from ...engine.networks.network import Network
from ...engine.progress import Progress
from ...engine.segmentation.stitching import probabilities
from ..crops import Pool, Scene
from ..recipe import Augmentation, Recipe
from .ground import blocks_at
from .learner import Learner
from .lesson import Lesson
from .samples import Samples
from .survey import Place, Survey, Surveyor

# These two were chosen with a simulated analyst, on places that were held out of a model's training.
_UNPAINTED_WEIGHT = 0.25
_RING_PX = 12
_UNPAINTED = NO_DATA - 1
_MOST_SCENES_KEPT = 400
# Finer pixels leave a network too little of an object in view.
_FINEST_CM = 8
_LONGEST_FRAME_PX = 1536


@dataclass(frozen=True)
class Start:
    """The functions take the fold that is held out, or None. ``old_classes`` gives None for a new model."""

    method: Method
    card: Card
    survey: Survey
    network: Callable[[int | None], Network]
    recipe: Recipe
    pools: Callable[[int | None], list[Pool]]
    old_classes: Callable[[Samples, int | None], NDArray[np.intp] | None]


def fine_tuning(parent: Model, lesson: Lesson, progress: Progress, *, against_learn: bool) -> Start:
    """It starts where Learn ends, and unpainted ground is held near what Learn makes of it."""
    learner = Learner(parent)
    survey = learner.surveyor.survey(lesson, progress)

    @lru_cache
    def head(fold: int | None) -> Head:
        labelled = survey.labelled
        where = slice(None) if fold is None else survey.folds.trains(fold, labelled.blocks, labelled.images)
        return learner.fit(survey, labelled[where])

    def pools(fold: int | None) -> list[Pool]:
        def teach(place: Place) -> NDArray[np.float32]:
            patch = learner.patch_at(place)
            cells = patch.own.scaled(1 / STRIDE, 1 / STRIDE).within(patch.tile.scaled(1 / STRIDE, 1 / STRIDE))
            return probabilities(head(fold)(patch.values[:, *cells]))

        return _pools(survey, fold, teach)

    def network(fold: int | None) -> Network:
        return load_network(parent.card, learner.parent.weights() | head(fold).arrays)

    def old_classes(samples: Samples, fold: int | None) -> NDArray[np.intp]:
        return head(fold)(samples.features).argmax(0) if against_learn else learner.old_classes(survey, samples)

    labelled = _megapixels(survey)
    recipe = Recipe(
        frozen_statistics=True,
        steps=round(240 * sqrt(max(1, 30 * labelled))),
        crop_px=128 if labelled < 0.3 else 192,
        learning_rate=6e-4,
        encoder_rate=0.25,
        dice=0,
        balance=0.7,
        augmentation=Augmentation("flips" if parent.card.resolution_cm else "mirror", 1.15, 0.1, 0.15, 0.05),
    )
    return Start("Fine-tune", parent.card, survey, network, recipe, pools, old_classes)


def from_imagenet(lesson: Lesson, progress: Progress) -> Start:
    with lesson.images[0].open() as imagery:
        size, longest = imagery.pixel_size_m, max(imagery.grid.box.shape)
    centimetres = size and (lesson.resolution_cm or float(f"{max(100 * sqrt(size[0] * size[1]), _FINEST_CM):.3g}"))
    card = Card(
        name="",
        network="gla-unet",
        classes=[],
        resolution_cm=(centimetres, centimetres) if centimetres else None,
        frame_px=None if size else max(32, min(longest, _LONGEST_FRAME_PX)),
        licence="The terms of its training data apply.",
        data=["Starts from timm's ImageNet weights for ResNet-18 (Apache 2.0)."],
    )
    survey = Surveyor(card, None, lambda place: place.run(None), 1).survey(lesson, progress)
    if len(survey.legend) < 2:
        raise OverflightError(
            f"Only {survey.legend[0].name} is painted, and a new model needs two classes to tell apart."
        )

    def network(fold: int | None) -> Network:
        torch.manual_seed(0)
        fresh = build_network(card.network, len(survey.legend), {})
        fresh.load_pretrained()
        return fresh

    recipe = Recipe(
        steps=round(300 + 250 * _megapixels(survey)), crop_px=192 if longest > 512 else 96, appearance=0.2, balance=0.7
    )
    return Start("New model", card, survey, network, recipe, partial(_pools, survey, teach=None), lambda *_: None)


def _megapixels(survey: Survey) -> float:
    return float(survey.labelled.pixels.sum() / 1e6)


def _pools(survey: Survey, fold: int | None, teach: Callable[[Place], NDArray[np.float32]] | None) -> list[Pool]:
    scene = lru_cache(_MOST_SCENES_KEPT)(lambda at: _scene(survey, survey.places[at], fold, teach))
    return [Pool([partial(scene, at) for at in range(len(survey.places))], 1, survey.legend)]


def _scene(
    survey: Survey, place: Place, fold: int | None, teach: Callable[[Place], NDArray[np.float32]] | None
) -> Scene:
    own, allowed = place.layout.owned[place.index], survey.allowed.copy()
    (pixels, valid), inner = place.read(), own.within(place.layout.plan.tile(place.index))
    pixels, valid = pixels[inner], valid[inner]
    labels = place.labels(allowed)
    labels = np.full(own.shape, NO_DATA, np.uint8) if labels is None else labels
    if fold is not None:
        rows, columns = (each.ravel() for each in np.mgrid[own.top : own.bottom : 8, own.left : own.right : 8])
        blocks = blocks_at(place.layout, columns + 4, rows + 4)
        trains = survey.folds.trains(fold, blocks, np.full(len(rows), place.image.order)).reshape(
            -1, -(-own.width // 8)
        )
        labels[~trains.repeat(8, 0).repeat(8, 1)[: own.height, : own.width]] = NO_DATA
    if teach is None:
        labels[~valid] = NO_DATA
        return Scene(pixels, labels, allowed)
    # Right beside a correction, the old prediction is most likely to be wrong in the same way.
    distance = cv2.distanceTransform((labels == NO_DATA).view(np.uint8), cv2.DIST_L2, 3)
    labels[distance > _RING_PX] = _UNPAINTED
    labels[~valid] = NO_DATA
    allowed[_UNPAINTED], weights = 1, np.ones(256, np.float32)
    weights[_UNPAINTED] = _UNPAINTED_WEIGHT
    return Scene(pixels, labels, allowed, None, np.rint(255 * teach(place)).astype(np.uint8), weights)
