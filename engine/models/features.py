"""A model in two parts: the network up to its features, and the last layer, which Learn refits."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import OverflightError
from .model import Model
from .ofmodel import Arrays, ModelContents, OfModel
from .probe import Probe

STRIDE = 4
"""The side, in working pixels, of the cell that a feature vector describes."""

_REMEMBERED_PER_CLASS = 150


@dataclass(frozen=True, eq=False)
class Head:
    """``weight`` is ``[classes, features]``."""

    weight: NDArray[np.float32]
    bias: NDArray[np.float32]

    @classmethod
    def of(cls, weights: Arrays) -> "Head":
        return cls(weights["head.weight"][:, :, 0, 0], weights["head.bias"])

    @property
    def arrays(self) -> Arrays:
        return {"head.weight": np.ascontiguousarray(self.weight[:, :, None, None]), "head.bias": self.bias}

    def __call__(self, features: NDArray[Any]) -> NDArray[np.float32]:
        """From ``[features, ...]`` to logits ``[classes, ...]``."""
        logits = self.weight @ features.reshape(len(features), -1) + self.bias[:, None]
        return logits.reshape(len(self.bias), *features.shape[1:])

    def memory(self, features: NDArray[Any]) -> NDArray[np.float16]:
        """Of ``[features, n]``, a few columns for each class."""
        classes, random = self(features).argmax(0), np.random.default_rng(0)
        kept = [random.permutation(np.flatnonzero(classes == each)) for each in range(len(self.bias))]
        columns = np.concatenate([each[:_REMEMBERED_PER_CLASS] for each in kept])
        return np.ascontiguousarray(features[:, columns], np.float16)


@dataclass(frozen=True, kw_only=True)
class _FeatureProbe(Probe):
    head: Head

    def error(self, logits: NDArray[np.float32]) -> float:
        return super().error(self.head(logits))


class Features(OfModel):
    """A model whose runtime gives the features in place of the logits."""

    def __init__(self, model: Model) -> None:
        self.stored = learnable(model).contents()
        super().__init__(model.path)
        self.head = Head.of(self.stored.weights)

    @property
    def probe(self) -> Probe:
        probe = self.stored.probe
        return _FeatureProbe(probe.pixels, probe.logits, probe.int8_error, head=self.head)

    def contents(self) -> ModelContents:
        count = self.head.weight.shape[1]
        passing = Head(np.eye(count, dtype=np.float32), np.zeros(count, np.float32))
        return replace(self.stored, weights=self.stored.weights | passing.arrays)

    @cached_property
    def digest(self) -> str:
        """The same for all models that differ only in their last layer."""
        digest = hashlib.sha256(self.stored.graph)
        for name, array in sorted((self.stored.weights | self.stored.ranges).items()):
            if not name.startswith("head."):
                digest.update(array.tobytes())
        return digest.hexdigest()


def learnable(model: Model) -> OfModel:
    if not isinstance(model, OfModel):
        raise OverflightError(f"{model.path.name} is a plain ONNX model, which cannot learn; choose an .ofmodel.")
    return model
