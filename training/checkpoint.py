"""The state of a run on disk, so that it can go on after a kill. Nothing in it is pickled."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor

from ..engine.storage.outputs import staged


@dataclass(frozen=True)
class Point:
    """One point of the training curves. ``miou`` is on the held-out images, where there are some."""

    step: int
    loss: float
    miou: float | None = None
    seconds: float = 0


@dataclass
class Checkpoint:
    curve: list[Point] = field(default_factory=list)
    tensors: dict[str, dict[str, Tensor]] = field(default_factory=dict)

    @property
    def step(self) -> int:
        return self.curve[-1].step if self.curve else 0

    def save(self, path: Path) -> None:
        flat = {
            f"{group}/{name}": tensor.detach().cpu().contiguous()
            for group, tensors in self.tensors.items()
            for name, tensor in tensors.items()
        }
        with staged(path, overwrite=True) as draft:
            draft.write_bytes(save(flat, {"curve": msgspec.json.encode(self.curve).decode()}))

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        tensors: dict[str, dict[str, Tensor]] = defaultdict(dict)
        with safe_open(path, "pt") as file:
            for key in file.keys():  # noqa: SIM118 - not a dictionary
                group, name = key.split("/", 1)
                # A tensor that still maps the file would keep Windows from replacing it.
                tensors[group][name] = file.get_tensor(key).clone()
            return cls(msgspec.json.decode(file.metadata()["curve"], type=list[Point]), dict(tensors))
