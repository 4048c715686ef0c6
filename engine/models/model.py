"""What the rest of the engine needs from a model, ours or someone else's."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from ..downloads import Backbone, downloaded_weights
from ..progress import Progress, unreported
from ..storage.cache import cache_folder, keep_newest
from ..storage.outputs import staged
from .card import Card
from .probe import Probe

if TYPE_CHECKING:
    from onnx import ModelProto

Precision = Literal["float", "int8"]

# Raise it whenever the code that derives graphs changes their content.
_DERIVATION = 1
# Every learnt version adds one.
_MOST_GRAPHS = 40
# Our networks halve a tile five times.
TILE_STEP_PX = 32


@dataclass(frozen=True)
class Tiling:
    """Tiles have at most ``shape`` (rows, columns), or exactly that if ``fixed``."""

    shape: tuple[int, int]
    overlap: int = 64
    fixed: bool = False

    @classmethod
    def of(cls, card: Card) -> "Tiling":
        side = max(card.tile_px // TILE_STEP_PX, 1) * TILE_STEP_PX
        return cls((side, side))


class Model(ABC):
    path: Path
    card: Card
    bands: int = 3
    graph_writer: ClassVar[Callable[..., object]] = staticmethod(lambda write, given, progress: write(*given, progress))
    """Calls ``write_graph``. The window does that in a child process, because importing onnx holds the GIL."""

    @property
    @abstractmethod
    def tiling(self) -> Tiling: ...

    @property
    @abstractmethod
    def probe(self) -> Probe: ...

    @property
    def missing_download(self) -> Backbone | None:
        """The repository of the model's backbone, while that is not on this machine."""
        repository = self.card.backbone_download
        return repository if repository and downloaded_weights(repository) is None else None

    @abstractmethod
    def derive(self, precision: Precision) -> "ModelProto":
        """The ONNX graph from uint8 ``pixels [1, H, W, bands]`` to float32 ``logits [1, classes, h, w]``."""

    def graph_file(self, precision: Precision) -> Path:
        """The derived graph, from the cache after the first time."""
        path = cache_folder("graphs") / f"{self.digest[:24]}-{_DERIVATION}-{precision}.onnx"
        if not path.exists():
            self.graph_writer(write_graph, (self, precision, path), unreported)
        return path

    @property
    @abstractmethod
    def digest(self) -> str:
        """Differs whenever the weights or the graph do."""


def write_graph(model: Model, precision: Precision, path: Path, progress: Progress) -> None:
    graph = model.derive(precision).SerializeToString()
    keep_newest(path.parent, "*.onnx", _MOST_GRAPHS)
    with staged(path, overwrite=True) as draft:
        draft.write_bytes(graph)
