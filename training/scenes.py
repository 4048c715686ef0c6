"""Brings a recipe's data into memory at the scale that training needs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatch
from functools import partial
from math import floor

import cv2
import numpy as np
from numpy.typing import NDArray

from ..engine.errors import OverflightError
from ..engine.imagery.raster import images_in
from ..engine.maps.legend import NO_DATA, Legend, name_key
from .crops import Pool, Scene
from .datasets import DataSet, Example, open_folder, realigned
from .recipe import Recipe, Source

Teach = Callable[[Example], NDArray[np.uint8]]

# Scenes are kept until they fill this; the rest are read again for each crop.
_MOST_KEPT_BYTES = 3 * 2**30


def make_pools(data: DataSet, examples: Sequence[Example], recipe: Recipe, teach: Teach | None) -> list[Pool]:
    """The main data set's ``examples``, then each of the recipe's other sources."""
    store = _SceneStore(recipe)
    share = 1 - sum(source.share for source in recipe.sources)
    if share <= 0:
        raise OverflightError("The shares of the recipe's sources leave nothing for the main data set.")
    own = _allowed([[name] for name in data.legend.names], data.legend)
    pools = [Pool([partial(store.load, example, own, None) for example in examples], share, data.legend)]
    for source in recipe.sources:
        if source.taught and teach is None:
            raise OverflightError(f"The source {source.folder} is to be taught, but the recipe names no teacher.")
        teacher = teach if source.taught else None
        scenes = [partial(store.load, example, allowed, teacher) for example, allowed in _source(data, source)]
        pools.append(Pool(scenes, source.share, data.legend))
    return pools


def _source(data: DataSet, source: Source) -> list[tuple[Example, NDArray[np.float32]]]:
    folder = data.folder / source.folder
    if folder.is_dir() and (images := images_in(folder)):
        return [
            (
                Example(path, pixel_cm=source.resolution_cm),
                _allowed([_scene_classes(path.stem, source, data)], data.legend),
            )
            for path in images
        ]
    other = open_folder(folder, source.resolution_cm)
    stands_for: Mapping[str, list[str]] = {name_key(name): classes for name, classes in source.labels.items()}
    allowed = _allowed([stands_for.get(name_key(name), [name]) for name in other.legend.names], data.legend)
    return [(example, allowed) for example in realigned(other.train, source.misplaced_masks)]


def _scene_classes(stem: str, source: Source, data: DataSet) -> list[str]:
    return next((classes for pattern, classes in source.scenes.items() if fnmatch(stem, pattern)), data.legend.names)


def _allowed(sets: Sequence[Sequence[str]], legend: Legend) -> NDArray[np.float32]:
    allowed = np.zeros((256, len(legend)), np.float32)
    for label, names in enumerate(sets):
        allowed[label, [legend.position(name) for name in names]] = 1
    return allowed


class _SceneStore:
    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._kept: dict[tuple[object, ...], Scene] = {}
        self._bytes = 0

    def load(self, example: Example, allowed: NDArray[np.float32], teach: Teach | None) -> Scene:
        key = (example.image, example.box, id(allowed))
        if key in self._kept:
            return self._kept[key]
        scene = replace(_read_scene(example, allowed, self._recipe), taught=teach(example) if teach else None)
        self._bytes += scene.pixels.nbytes + scene.labels.nbytes
        if self._bytes < _MOST_KEPT_BYTES:
            self._kept[key] = scene
        return scene


def _read_scene(example: Example, allowed: NDArray[np.float32], recipe: Recipe) -> Scene:
    """With square pixels, and no finer than the model will work."""
    with example.open() as (imagery, read_labels):
        box, resolution_cm = example.box or imagery.grid.box, None
        if imagery.pixel_size_m:
            across, down = (100 * side for side in imagery.pixel_size_m)
            resolution_cm = max(min(across, down), recipe.resolution_cm[0] if recipe.resolution_cm else 0)
            steps = (resolution_cm / across, resolution_cm / down)
        else:
            step = max(box.shape) / recipe.frame_px if recipe.frame_px else 1
            steps = (step, step)
        factor = max(1, floor(min(steps)))
        coarse = box.scaled(1 / factor, 1 / factor)
        pixels = imagery.read(coarse, factor)
        labels = read_labels(imagery.grid.coarsened(factor, factor).part(coarse))
    labels[~pixels.valid] = NO_DATA
    size = (max(1, round(box.width / steps[0])), max(1, round(box.height / steps[1])))
    return Scene(
        cv2.resize(pixels.values, size, interpolation=cv2.INTER_AREA if steps[0] > 1 else cv2.INTER_LINEAR),
        cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT),
        allowed,
        resolution_cm,
    )
