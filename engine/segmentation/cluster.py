"""Segments on a Dask cluster. Its workers run the same ``BlockStream`` as a local job, each on a square of blocks."""

import logging
import zlib
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from math import isqrt
from threading import Lock
from typing import Any
from uuid import uuid4

import numpy as np

from ..box import Box
from ..errors import OverflightError
from ..imagery.raster import Imagery
from ..models.catalogue import open_model
from ..models.model import Model
from ..parallel import map_ahead
from ..progress import Progress
from ..runtimes.choice import Device, open_runtime
from ..runtimes.runtime import Runtime
from ..storage.cache import cache_folder
from ..storage.outputs import staged
from ..vectors.area import Area
from .plan import Index
from .scale import WorkingScale
from .stream import Block, BlockStream

try:
    import distributed
except ImportError as missing:
    raise OverflightError('A scheduler needs the dask extra of Overflight: pip install ".[dask]".') from missing

# A square of n by n blocks needs (n + 1)² tiles, so small ones waste work, and large ones balance badly.
_SIDES = (3, 12)
_PATIENCE_S = 30
_one_start = Lock()


class _ModelFile(distributed.WorkerPlugin):  # type: ignore[misc]
    """Brings the model to each worker, also to those that join later."""

    def __init__(self, model: Model) -> None:
        self.name = f"{model.digest[:24]}{model.path.suffix}"
        self._content = model.path.read_bytes()

    def setup(self, worker: Any) -> None:
        if not (path := cache_folder("models") / self.name).exists():
            with staged(path, overwrite=True) as draft:
                draft.write_bytes(self._content)


@lru_cache(1)
def _started(name: str, device: Device) -> tuple[Model, Runtime]:
    model = open_model(cache_folder("models") / name)
    return model, open_runtime(model, device)


def _describe(name: str, device: Device) -> tuple[str, tuple[str, ...]]:
    with _one_start:
        runtime = _started(name, device)[1]
    return runtime.name, runtime.notes


@dataclass(frozen=True)
class _Task:
    model: str
    device: Device
    open_imagery: Callable[[], Imagery]
    scale: WorkingScale
    area: Area | None
    run: str

    def __call__(self, indices: list[Index]) -> list[tuple[Box, bytes]]:
        with _one_start:
            model, runtime = _started(self.model, self.device)
        with self.open_imagery() as imagery:
            stream = BlockStream(imagery, self.scale, model.tiling, area=self.area, bands=model.bands)
            return [
                (block.box, zlib.compress(np.stack([block.classes, block.confidence_percent]).tobytes(), 1))
                for block in stream.blocks(runtime, indices=indices)
            ]


class Cluster:
    """Takes a runtime's place in a job. The workers must reach the imagery by the same path or URL."""

    def __init__(self, client: Any, model: Model, device: Device) -> None:
        plugin = _ModelFile(model)
        client.register_plugin(plugin)
        self._client, self._model, self._device = client, plugin.name, device
        found = client.run(_describe, self._model, device).values()
        self._workers = len(found)
        self.name = f"{', '.join(sorted({name for name, _ in found}))}, {self._workers} Dask workers"
        self.notes = tuple(dict.fromkeys(note for _, notes in found for note in notes))
        self.streams = 2 * self._workers

    def blocks(self, stream: BlockStream, progress: Progress) -> Generator[Block, None, None]:
        indices, squares = stream.indices, defaultdict(list)
        side = min(max(isqrt(len(indices) // (3 * self._workers)), _SIDES[0]), _SIDES[1])
        for row, column in indices:
            squares[row // side, column // side].append((row, column))
        # The run's own token keeps the scheduler from taking it for an earlier run on a file of the same name.
        task = _Task(self._model, self._device, stream.imagery.opener, stream.scale, stream.area, uuid4().hex)
        try:
            for done, packed in enumerate(map_ahead(self._client, task, squares.values(), 3 * self._workers), 1):
                for box, planes in packed:
                    yield Block(box, *np.frombuffer(zlib.decompress(planes), np.uint8).reshape(2, *box.shape))
                progress(done / len(squares))
        except distributed.KilledWorker as error:
            raise OverflightError("Workers keep dying on the same part; give them more memory.") from error
        except distributed.CancelledError as error:
            raise OverflightError("The scheduler was lost before the job had finished.") from error


@contextmanager
def open_cluster(address: str, model: Model, device: Device) -> Iterator[Cluster]:
    """The address ``local`` starts a cluster on this machine, which listens on loopback only."""
    with ExitStack() as stack:
        scheduler: Any = address
        if address == "local":
            settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.CRITICAL}
            scheduler = stack.enter_context(
                distributed.LocalCluster(
                    n_workers=2, threads_per_worker=1, scheduler_kwargs={"dashboard": False}, **settings
                )
            )
        try:
            client = stack.enter_context(distributed.Client(scheduler, timeout=_PATIENCE_S, set_as_default=False))
        except (OSError, ValueError) as error:
            raise OverflightError(f"No Dask scheduler answers at {address}.") from error
        try:
            client.wait_for_workers(1, _PATIENCE_S)
            cluster = Cluster(client, model, device)
        except TimeoutError as error:
            raise OverflightError(f"The scheduler at {address} has no workers.") from error
        except ImportError as error:
            raise OverflightError("The scheduler and its workers need the same version of Overflight.") from error
        yield cluster
