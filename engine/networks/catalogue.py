"""Networks by the names that recipes and cards use."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from numpy.typing import NDArray

from ..errors import OverflightError
from ..models.card import Card
from .dino_unet import DinoUnet
from .fem_deeplab import FemDeepLab
from .gla_unet import GlaUnet
from .network import Network

NETWORKS: dict[str, Callable[..., Network]] = {"gla-unet": GlaUnet, "fem-deeplab": FemDeepLab, "dino-unet": DinoUnet}


def build_network(name: str, classes: int, options: Mapping[str, bool | str]) -> Network:
    """A network with random weights."""
    if name not in NETWORKS:
        raise OverflightError(f"There is no network called '{name}'; choose from {', '.join(NETWORKS)}.")
    try:
        return NETWORKS[name](classes, **options)
    except (KeyError, TypeError) as error:
        raise OverflightError(f"The network {name} does not take the options {dict(options)}.") from error


def load_network(card: Card, weights: Mapping[str, NDArray[Any]]) -> Network:
    """A model's network, with as many classes as its last layer has."""
    network = build_network(card.network, len(weights["head.bias"]), card.options)
    for name, tensor in network.state_dict().items():
        if tensor.is_floating_point():
            if name not in weights or weights[name].shape != tensor.shape:
                raise OverflightError(f"The weights of {card.name} do not fit its network, {card.network}.")
            tensor.copy_(torch.tensor(weights[name]))
    return network
