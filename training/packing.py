"""From a trained network to a model file: export, calibrate, and keep int8 only if it changes little."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from msgspec.structs import replace as amended
from numpy.typing import NDArray

from ..engine.models.card import Card
from ..engine.models.features import Head
from ..engine.models.graph import assemble
from ..engine.models.int8 import quantise
from ..engine.models.ofmodel import ModelContents
from ..engine.models.probe import Probe, probe_picture
from ..engine.networks.export import stored_graph, stored_weights
from ..engine.networks.network import Network
from ..engine.runtimes.choice import cpu_back_end
from ..engine.runtimes.torch_runtime import TorchRuntime
from .calibration import calibrate
from .crops import Pool, draw_batch
from .recipe import Augmentation, Recipe

# Measured on training crops, where a network is surer than elsewhere. The aim for other imagery is under 2%.
_MOST_CHANGED = 0.015
_CALIBRATION_CROPS = 64


def plain_crops(pools: Sequence[Pool], recipe: Recipe) -> list[NDArray[np.uint8]]:
    mild = Augmentation(turns="mirror", brightness=0.1, colour=0.1, blur=0)
    count = min(_CALIBRATION_CROPS, 8 * len(pools[0].scenes))
    plain = amended(recipe, augmentation=mild, batch=count, balance=0, crop_px=min(recipe.crop_px, 512))
    return list(draw_batch(pools, plain, recipe.steps).pixels)


def pack(network: Network, card: Card, crops: Sequence[NDArray[np.uint8]], scratch: Path) -> ModelContents:
    """Half of the ``crops`` calibrate, and the other half judge the result."""
    network = network.cpu()
    weights, graph = stored_weights(network), stored_graph(network)
    reference = TorchRuntime(network)
    picture = probe_picture()
    memory = Head.of(weights).memory(np.hstack([_features(network, crop) for crop in crops[::2]]))
    contents = ModelContents(card, weights, graph, Probe.of(picture, reference(picture)), {}, memory)
    if network.backbone_download:
        # Nearly all of such a network's work is in its transformer, and only convolutions are quantised.
        return contents

    ranges = calibrate(assemble(graph, weights), crops[::2])
    path = scratch / "int8.onnx"
    path.write_bytes(quantise(assemble(graph, weights), ranges).SerializeToString())
    fast = cpu_back_end()(path, int8=True)
    changed = np.mean([fast(crop).argmax(0) != reference(crop).argmax(0) for crop in crops[1::2]])
    if changed > _MOST_CHANGED:
        return contents
    return replace(
        contents, probe=replace(contents.probe, int8_error=contents.probe.error(fast(picture))), ranges=ranges
    )


def _features(network: Network, crop: NDArray[np.uint8]) -> NDArray[np.float32]:
    with torch.inference_mode():
        return network.decode(network.encode(torch.tensor(crop[None])))[0, :, ::3, ::3].flatten(1).numpy()
