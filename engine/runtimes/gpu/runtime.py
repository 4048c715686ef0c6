"""torch in fp16, in batches, with each thread copying its tile while the card computes."""

from collections import deque
from collections.abc import Callable, Sequence
from itertools import pairwise
from threading import local
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ...errors import OverflightError
from ...models.ofmodel import OfModel
from ...networks.catalogue import load_network
from ..runtime import Runtime, Unavailable
from .batching import Batcher
from .graphs import Replayed
from .stitcher import TorchStitcher

_BATCH = 8
# One batch computes while the next is queued. Waiting beyond that lets the following one fill up.
_BATCHES_AHEAD = 2

_Upload = tuple[Tensor, Any]
"""A tile on the device, and the event that marks its arrival."""


class GpuRuntime(Runtime):
    """Everything but the uploads runs on the default stream, in order."""

    def __init__(self, model: OfModel, device: str = "cuda", precision: torch.dtype = torch.float16) -> None:
        self._cuda = device == "cuda"
        if self._cuda and not torch.cuda.is_available():
            raise Unavailable("this build of torch cannot use the card")
        self._device = torch.device(device)
        self._torch: Any = torch.get_device_module(self._device)
        network = _folded(load_network(model.card, model.weights()).eval().requires_grad_(False))
        network.to(self._device, precision, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.network: Callable[[Tensor], Tensor] = Replayed(network) if self._cuda else network
        where = torch.cuda.get_device_name(self._device) if self._cuda else "the CPU"
        self.name = f"torch fp{torch.finfo(precision).bits} on {where}"
        self.streams, self.stitcher = _BATCH * (_BATCHES_AHEAD + 1), TorchStitcher(self._device)
        self.batcher = Batcher(self._run, _BATCH, torch.OutOfMemoryError)
        self._own, self._running = local(), deque[Any]()

    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        return self.stitcher.fetched(self.for_stitching(pixels))

    def for_stitching(self, pixels: NDArray[np.uint8]) -> Tensor:
        try:
            return self.batcher(pixels.shape, self._upload(pixels))
        except torch.OutOfMemoryError as error:
            raise OverflightError("The GPU has run out of memory; close what else uses it, or use the CPU.") from error

    def _upload(self, pixels: NDArray[np.uint8]) -> _Upload:
        if not hasattr(self._own, "stream"):
            self._own.stream = self._torch.Stream()
        host, arrived = torch.empty(pixels.shape, dtype=torch.uint8, pin_memory=self._cuda), self._torch.Event()
        host.numpy()[:] = pixels
        with self._torch.stream(self._own.stream):
            tile = host.to(self._device, non_blocking=True)
            arrived.record()
        if self._cuda:
            tile.record_stream(torch.cuda.default_stream())
        return tile, arrived

    def _run(self, uploads: Sequence[_Upload]) -> list[Tensor]:
        for _, arrived in uploads:
            arrived.wait()
        # A few batch sizes need only a few recordings.
        size = min(1 << (len(uploads) - 1).bit_length(), self.batcher.size)
        logits = self.network(torch.stack([uploads[at % len(uploads)][0] for at in range(size)]))
        results = list(logits[: len(uploads)].to(torch.float32, memory_format=torch.contiguous_format))
        self._running.append(self._torch.Event())
        self._running[-1].record()
        if len(self._running) >= _BATCHES_AHEAD:
            self._running.popleft().synchronize()
        return results


def _folded(network: nn.Module) -> nn.Module:
    """Each batch normalisation goes into the convolution before it; its variances may not even fit in 16 bits."""
    for parent in list(network.modules()):
        for (name, conv), (next_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, name, nn.utils.fuse_conv_bn_eval(conv, norm))
                setattr(parent, next_name, nn.Identity())
    return network
