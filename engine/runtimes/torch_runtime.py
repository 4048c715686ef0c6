"""Plain torch, for networks that are still in training, and as the reference for faster runtimes."""

from threading import Lock

import numpy as np
import torch
from numpy.typing import NDArray

from ..networks.network import Network
from .runtime import Runtime

_NAMES = {torch.float16: "fp16", torch.bfloat16: "bf16", None: "fp32"}


class TorchRuntime(Runtime):
    """Runs ``network`` where its weights lie; convolutions in ``precision`` if one is given."""

    def __init__(self, network: Network, precision: torch.dtype | None = None) -> None:
        self._network, self._precision = network.eval(), precision
        self._device = network.head.weight.device
        self._lock = Lock()
        cuda = self._device.type == "cuda"
        self.name = f"torch {_NAMES[precision]} on {torch.cuda.get_device_name(self._device) if cuda else 'the CPU'}"

    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        mixed = torch.autocast(self._device.type, self._precision, enabled=self._precision is not None)
        with self._lock, torch.inference_mode(), mixed:
            logits = self._network(torch.tensor(pixels[None], device=self._device))
            return logits[0].float().contiguous().cpu().numpy()
