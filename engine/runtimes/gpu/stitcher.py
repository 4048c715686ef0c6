"""Blends and chooses classes where the logits are, so that only bytes come back from the card."""

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...box import Box
from ...segmentation.stitching import Scores, Stitcher, cell_sampling

_MOST_ENLARGED_VALUES = 2**25


class TorchStitcher(Stitcher):
    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self._device = device
        self._neighbours = lru_cache(256)(self._make_neighbours)

    def placed(self, array: NDArray[Any]) -> Tensor:
        return torch.tensor(array, device=self._device)

    def zeros(self, shape: tuple[int, ...]) -> Tensor:
        return torch.zeros(shape, device=self._device)

    def fetched(self, values: Tensor) -> NDArray[Any]:
        host = torch.empty(values.shape, dtype=values.dtype, pin_memory=self._device.type == "cuda")
        host.copy_(values, non_blocking=True)
        copied = torch.get_device_module(self._device).Event()
        copied.record()
        copied.synchronize()
        return host.numpy()

    def choose(
        self, box: Box, scale: tuple[float, float], scores: Scores
    ) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        logits: Any = scores.logits
        (across, _, first_column), (_, down, first_row) = cell_sampling(box, scale, scores).round(6).tolist()
        left, right, rightward, column = self._neighbours(first_column, across, box.width, logits.shape[2])
        above, below, downward, row = self._neighbours(first_row, down, box.height, logits.shape[1])
        both = torch.empty((2, *box.shape), dtype=torch.uint8, device=self._device)
        both[1] = (100 * logits.softmax(0).amax(0)).round()[row][:, column]
        height = max(1, _MOST_ENLARGED_VALUES // (len(logits) * box.width))
        for rows in (slice(top, top + height) for top in range(0, box.height, height)):
            tall = torch.lerp(logits[:, above[rows]], logits[:, below[rows]], downward[rows, None])
            both[0, rows] = torch.lerp(tall[..., left], tall[..., right], rightward).max(0).indices
        classes, confidence = self.fetched(both)
        return classes, confidence

    def _make_neighbours(self, first: float, step: float, count: int, cells: int) -> list[Tensor]:
        """For each pixel along a side: the cells before and after it, how near the second is, and the nearest."""
        places = np.clip(first + step * np.arange(count), 0, cells - 1)
        before = places.astype(np.int64)
        parts = (
            before,
            np.minimum(before + 1, cells - 1),
            (places - before).astype("f4"),
            np.rint(places).astype("i8"),
        )
        return [self.placed(part) for part in parts]
