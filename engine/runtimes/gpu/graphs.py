"""CUDA graphs: a network's hundreds of launches, recorded once for each shape that keeps coming."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

_CALLS_BEFORE_RECORDING = 3
_MOST_GRAPHS = 48


@dataclass(frozen=True)
class _Recording:
    graph: torch.cuda.CUDAGraph
    pixels: Tensor
    logits: Tensor

    def __call__(self, pixels: Tensor) -> Tensor:
        self.pixels.copy_(pixels)
        self.graph.replay()
        return self.logits.clone()


class Replayed:
    """Calls ``network``, or a recording that gave the same result. One thread at a time, on one stream."""

    def __init__(self, network: Callable[[Tensor], Tensor]) -> None:
        self._network, self._calls = network, Counter[torch.Size]()
        self.recordings: dict[torch.Size, _Recording | None] = {}
        self._memory = torch.cuda.graph_pool_handle()

    def __call__(self, pixels: Tensor) -> Tensor:
        if recording := self.recordings.get(pixels.shape):
            return recording(pixels)
        logits = self._network(pixels)
        self._calls[pixels.shape] += 1
        if self._calls[pixels.shape] == _CALLS_BEFORE_RECORDING and len(self.recordings) < _MOST_GRAPHS:
            self.recordings[pixels.shape] = self._record(pixels, logits)
        return logits

    def _record(self, pixels: Tensor, expected: Tensor) -> _Recording | None:
        graph, kept = torch.cuda.CUDAGraph(), torch.zeros_like(pixels)
        try:
            # Other threads go on copying and stitching meanwhile.
            with torch.cuda.graph(graph, self._memory, capture_error_mode="thread_local"):
                recording = _Recording(graph, kept, self._network(kept))
            return recording if torch.allclose(recording(pixels), expected, 0.02, 0.05) else None
        except RuntimeError:  # Also for lack of memory. Plain calls give the same result, more slowly.
            return None
