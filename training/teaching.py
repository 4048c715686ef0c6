"""Distillation: a larger model's probabilities become the targets where labels are vague or missing."""

import hashlib
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..engine.errors import OverflightError
from ..engine.maps.legend import Legend
from ..engine.models.model import Model
from ..engine.runtimes.choice import Device, open_runtime
from ..engine.runtimes.runtime import Runtime
from ..engine.segmentation.scale import working_scale
from ..engine.segmentation.stitching import probabilities
from ..engine.segmentation.stream import BlockStream
from ..engine.storage.outputs import staged
from .datasets import Example


class Teacher:
    """Its answers are kept in ``folder``, so a resumed run does not ask again."""

    def __init__(self, model: Model, legend: Legend, folder: Path, device: Device) -> None:
        if model.card.legend.names != legend.names:
            raise OverflightError(f"The teacher {model.card.name} does not have the data set's classes, in its order.")
        self._model, self._folder, self._device = model, folder, device

    def __call__(self, example: Example) -> NDArray[np.uint8]:
        """``[classes, h, w]`` probabilities, as 0 to 255, over the whole image."""
        path = self._folder / f"{hashlib.sha256(bytes(example.image.resolve())).hexdigest()[:20]}.npy"
        if not path.exists():
            with staged(path, overwrite=True) as draft:
                np.save(draft, self._predict(example))
        return np.load(path)

    @cached_property
    def _runtime(self) -> Runtime:
        return open_runtime(self._model, self._device)

    def _predict(self, example: Example) -> NDArray[np.uint8]:
        with example.open() as (imagery, _):
            stream = BlockStream(imagery, working_scale(imagery, self._model.card), self._model.tiling)
            parts = [block.scores for block in stream.blocks(self._runtime) if block.scores]
        stride = parts[0].stride if parts else 4
        cells = stream.plan.settled(stream.plan.indices[-1]).scaled(1 / stride, 1 / stride)
        taught = np.zeros((len(self._model.card.classes), *cells.shape), np.uint8)
        for part in parts:
            taught[:, *part.cells.within(cells)] = np.rint(
                255 * probabilities(self._runtime.stitcher.fetched(part.logits))
            )
        return taught
