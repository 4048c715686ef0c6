"""torch: in fp16 on an NVIDIA card, and for networks that are still in training."""

from threading import Lock

import numpy as np
import torch
from numpy.typing import NDArray

from ..models.ofmodel import OfModel
from ..networks.catalogue import build_network
from ..networks.network import Network
from .runtime import Runtime, Unavailable

_NAMES = {torch.float16: "fp16", torch.bfloat16: "bf16", None: "fp32"}


class TorchRuntime(Runtime):
    """Runs ``network`` where its weights lie; convolutions in ``precision`` if one is given."""

    def __init__(self, network: Network, precision: torch.dtype | None = None) -> None:
        self._network, self._precision = network.eval(), precision
        self._device = network.head.weight.device
        self._lock = Lock()
        cuda = self._device.type == "cuda"
        self.name = f"torch {_NAMES[precision]} on {torch.cuda.get_device_name(self._device) if cuda else 'the CPU'}"
        # The card takes one tile at a time, while other threads read and stitch.
        self.streams = 4 if cuda else 1

    @classmethod
    def of(cls, model: OfModel, device: str, precision: torch.dtype | None = torch.float16) -> "TorchRuntime":
        if device == "cuda" and not torch.cuda.is_available():
            raise Unavailable("this build of torch cannot use the card")
        network = build_network(model.card.network, len(model.card.classes), model.card.options)
        weights = model.weights()
        for name, tensor in network.state_dict().items():
            if tensor.is_floating_point():
                tensor.copy_(torch.tensor(weights[name]))
        return cls(network.to(device, memory_format=torch.channels_last), precision)  # type: ignore[call-overload]

    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        mixed = torch.autocast(self._device.type, self._precision, enabled=self._precision is not None)
        with self._lock, torch.inference_mode(), mixed:
            logits = self._network(torch.tensor(pixels[None], device=self._device))
            return logits[0].float().contiguous().cpu().numpy()
