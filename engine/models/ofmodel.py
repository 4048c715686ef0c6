"""The ``.ofmodel`` file: a zip of the card, the weights, the graph without them, and the calibration."""

import hashlib
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from ..downloads import downloaded_weights
from ..errors import OverflightError
from ..outputs import check_output
from .card import Card, parse_card
from .model import Model, Precision, Tiling
from .probe import Probe

if TYPE_CHECKING:
    from onnx import ModelProto

Arrays = dict[str, NDArray[Any]]

PUBLISHED_PREFIX = "encoder.published."
"""Tensors under this name are not stored: they come from the card's ``backbone_download``."""

_CARD, _WEIGHTS, _GRAPH, _CALIBRATION = "card.json", "weights.safetensors", "graph.onnx", "calibration.safetensors"
_MEMORY = "memory"
_MOST_BYTES = 2**31


class OfModel(Model):
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._reading() as archive:
            if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
                raise OverflightError(f"{path.name} unpacks to more than 2 GB, the limit for a model.")
            self.card = parse_card(archive.read(_CARD), path.name)

    @property
    def tiling(self) -> Tiling:
        return Tiling.of(self.card)

    @property
    def probe(self) -> Probe:
        stored = self._calibration
        int8_error = float(stored["probe/int8_error"][0]) if "probe/int8_error" in stored else None
        return Probe(stored["probe/pixels"], stored["probe/logits"], int8_error)

    def contents(self) -> "ModelContents":
        ranges = {name: array for name, array in self._calibration.items() if not name.startswith(("probe/", _MEMORY))}
        with self._reading() as archive:
            weights, graph = safetensors.load(archive.read(_WEIGHTS)), archive.read(_GRAPH)
        return ModelContents(self.card, weights, graph, self.probe, ranges, self._calibration.get(_MEMORY))

    def weights(self) -> Arrays:
        """Every tensor of the network, by its name in torch."""
        weights = dict(self.contents().weights)
        if repository := self.card.backbone_download:
            published = downloaded_weights(repository)
            if published is None:
                raise OverflightError(
                    f"{self.card.name} needs {repository}; fetch it once with: overflight models download "
                    f"{self.card.name}"
                )
            weights |= {PUBLISHED_PREFIX + name: array for name, array in safetensors.load_file(published).items()}
        return weights

    def derive(self, precision: Precision) -> "ModelProto":
        from .graph import assemble
        from .int8 import quantise

        weights = self.weights()
        with self._reading() as archive:
            graph = assemble(archive.read(_GRAPH), weights)
            return quantise(graph, self._calibration) if precision == "int8" else graph

    @cached_property
    def digest(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @cached_property
    def _calibration(self) -> Arrays:
        with self._reading() as archive:
            return safetensors.load(archive.read(_CALIBRATION))

    @contextmanager
    def _reading(self) -> Iterator[zipfile.ZipFile]:
        try:
            with zipfile.ZipFile(self.path) as archive:
                yield archive
        except (OSError, KeyError, ValueError, zlib.error, zipfile.BadZipFile, SafetensorError) as error:
            raise OverflightError(f"{self.path.name} is not a whole Overflight model ({error}).") from error


@dataclass(frozen=True)
class ModelContents:
    """Everything that goes into a model file. ``ranges`` is empty for a model that does not run in int8.

    ``memory`` holds the features of some pixels of each class, so that learning elsewhere does not forget them.
    """

    card: Card
    weights: Arrays
    graph: bytes
    probe: Probe
    ranges: Arrays
    memory: NDArray[np.float16] | None = None

    def write(self, path: Path) -> None:
        calibration: Arrays = {"probe/pixels": self.probe.pixels, "probe/logits": self.probe.logits, **self.ranges}
        if self.probe.int8_error is not None:
            calibration["probe/int8_error"] = np.array([self.probe.int8_error], np.float32)
        if self.memory is not None:
            calibration[_MEMORY] = self.memory
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(_CARD, msgspec.json.format(msgspec.json.encode(self.card)))
            archive.writestr(_WEIGHTS, safetensors.save(self.weights))
            archive.writestr(_GRAPH, self.graph)
            archive.writestr(_CALIBRATION, safetensors.save(calibration))


def check_model_output(path: Path, *, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    if path.suffix.lower() != ".ofmodel":
        raise OverflightError(f"A model's name has to end in .ofmodel, and {path.name} does not.")
    check_output(path, overwrite=overwrite, inputs=inputs)
