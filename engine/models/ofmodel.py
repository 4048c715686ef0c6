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

from ...resources import FOLDER
from ..downloads import download_advice, downloaded_weights
from ..errors import OverflightError
from ..storage.cache import cache_folder
from ..storage.outputs import check_output
from ..storage.stored import MOST_UNPACKED_BYTES, check_size, most_unpacked, packed_too_tightly
from .card import MOST_TILE_PX, Card, parse_card
from .model import Model, Precision, Tiling
from .probe import Probe

if TYPE_CHECKING:
    from onnx import ModelProto

Arrays = dict[str, NDArray[Any]]

PUBLISHED_PREFIX = "encoder.published."
"""Tensors under this name are not stored: they come from the card's ``backbone_download``."""

_CARD, _WEIGHTS, _GRAPH, _CALIBRATION = "card.json", "weights.safetensors", "graph.onnx", "calibration.safetensors"
_MEMORY = "memory"
_MOST_BYTES = {_CARD: 16 * 2**20, _WEIGHTS: MOST_UNPACKED_BYTES, _GRAPH: 64 * 2**20, _CALIBRATION: 256 * 2**20}
_MOST_MEMBERS = 100
_DAMAGE = (OSError, EOFError, LookupError, ValueError, TypeError, RuntimeError, zlib.error, zipfile.BadZipFile)


class OfModel(Model):
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._reading() as archive:
            self.card = parse_card(_read(archive, _CARD), path.name)

    @property
    def tiling(self) -> Tiling:
        return Tiling.of(self.card)

    @property
    def probe(self) -> Probe:
        stored = self._calibration
        with self._explaining():
            int8_error = float(stored["probe/int8_error"][0]) if "probe/int8_error" in stored else None
            pixels, logits = stored["probe/pixels"], stored["probe/logits"]
            if pixels.shape[2:] != (3,) or not pixels.size or max(pixels.shape) > MOST_TILE_PX or logits.ndim != 3:
                raise ValueError("its calibration is damaged")
            if len(logits) != len(self.card.classes):
                raise ValueError(f"its card lists {len(self.card.classes)} classes, and it gives {len(logits)}")
        return Probe(pixels, logits, int8_error)

    def contents(self) -> "ModelContents":
        ranges = {name: array for name, array in self._calibration.items() if not name.startswith(("probe/", _MEMORY))}
        with self._reading() as archive:
            weights, graph = safetensors.load(_read(archive, _WEIGHTS)), _read(archive, _GRAPH)
            head, count = weights["head.weight"].shape, len(self.card.classes)
            if (head[0], *head[2:]) != (count, 1, 1) or weights["head.bias"].shape != (count,):
                raise ValueError(f"its card lists {count} classes, and its last layer has {head[0]}")
            if (memory := self._calibration.get(_MEMORY)) is not None and memory.shape[:-1] != head[1:2]:
                raise ValueError("its calibration is damaged")
        return ModelContents(self.card, weights, graph, self.probe, ranges, memory)

    def weights(self) -> Arrays:
        """Every tensor of the network, by its name in torch."""
        weights = dict(self.contents().weights)
        if repository := self.card.backbone_download:
            published = downloaded_weights(repository)
            if published is None:
                raise OverflightError(download_advice(self.card.name, repository))
            weights |= {PUBLISHED_PREFIX + name: array for name, array in safetensors.load_file(published).items()}
        return weights

    def derive(self, precision: Precision) -> "ModelProto":
        from .graph import assemble
        from .int8 import quantise

        weights = self.weights()
        with self._reading() as archive:
            stored = _read(archive, _GRAPH)
            graph = assemble(stored, weights) if self.path.is_relative_to(FOLDER) else self._vetted(stored, weights)
            return quantise(graph, self._calibration) if precision == "int8" else graph

    @cached_property
    def digest(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @cached_property
    def _calibration(self) -> Arrays:
        with self._reading() as archive:
            return safetensors.load(_read(archive, _CALIBRATION))

    def _vetted(self, stored: bytes, weights: Arrays) -> "ModelProto":
        """Versions that were learnt from one model share its graph, so that is tried only once."""
        from .graph import assemble
        from .vetting import check_graph, parse_graph, run_trial

        check_graph(parse_graph(stored))
        graph = assemble(stored, weights)
        tried = cache_folder("tried") / hashlib.sha256(stored).hexdigest()[:24]
        if not tried.exists():
            run_trial(graph, [self.probe.pixels])
            tried.touch()
        return graph

    @contextmanager
    def _reading(self) -> Iterator[zipfile.ZipFile]:
        with self._explaining(), zipfile.ZipFile(self.path) as archive:
            name, members = self.path.name, archive.infolist()
            if len(members) > _MOST_MEMBERS:
                raise OverflightError(f"{name} holds more than {_MOST_MEMBERS} files, the limit for a model.")
            if sum(member.file_size for member in members) > most_unpacked(self.path.stat().st_size):
                raise packed_too_tightly(name)
            for member in members:
                most = _MOST_BYTES.get(member.filename, MOST_UNPACKED_BYTES)
                check_size(f"In {name}, {member.filename}", member.file_size, most, "it")
            yield archive

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (*_DAMAGE, SafetensorError) as error:
            raise OverflightError(f"{self.path.name} is not a whole Overflight model ({error}).") from error


def _read(archive: zipfile.ZipFile, name: str) -> bytes:
    """No more than the size that it states. Only Deflate can be stopped there."""
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it is not compressed with Deflate")
    with archive.open(member) as content:
        return content.read(member.file_size)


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
