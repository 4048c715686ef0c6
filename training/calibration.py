"""Measures a network's activations on training imagery, for the int8 graph."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import ModelProto, TensorProto, helper

from ..engine.models.graph import FEATURES, PIXELS, Graph
from ..engine.models.int8 import channel_groups
from ..engine.networks.network import PIXEL_MEAN, PIXEL_STD

_VALUES_PER_CROP = 2**16
# 1 would make all channels equally strong, and move all of the unevenness into the next layer's weights.
_EVENNESS = 0.5
_MOST_GAIN = 6


def calibrate(model: ModelProto, crops: Sequence[NDArray[np.uint8]]) -> dict[str, NDArray[np.float32]]:
    """The ``gain/``, ``range/`` and ``mean/`` entries that ``quantise`` reads."""
    graph = Graph.of(model)
    # The last layer stays in float, so that it can be refitted.
    inputs = list(dict.fromkeys(node.input[0] for node in graph.nodes if node.op_type == "Conv"))
    inputs.remove(FEATURES)
    pooled = {node.output[0]: node.input[0] for node in graph.nodes if node.op_type == "MaxPool"}
    samples = _sample(graph, inputs, crops)

    entries: dict[str, NDArray[np.float32]] = {}
    for group in channel_groups(graph):
        if measured := [np.abs(samples[name]).max(0) for name in group if name in samples]:
            peaks = np.max([peak / max(peak.max(), 1e-9) for peak in measured], 0)
            gain = np.minimum(np.maximum(peaks, 1e-9) ** -_EVENNESS, _MOST_GAIN).astype(np.float32)
            entries |= {f"gain/{name}": gain for name in group}
    for name, values in samples.items():
        values = values * entries.get(f"gain/{name}", 1)
        entries[f"mean/{name}"] = values.mean(0)
        # Rounding before a pooling gives the same result as after it, and lets the pooling run on bytes.
        entries[f"range/{name}"] = entries[f"range/{pooled.get(name, name)}"] = _best_range(values)
    entries[f"range/{inputs[0]}"] = (np.array([0, 255], np.float32) - PIXEL_MEAN) / np.float32(PIXEL_STD)
    return entries


def _sample(graph: Graph, names: list[str], crops: Sequence[NDArray[np.uint8]]) -> dict[str, NDArray[np.float32]]:
    """``[n, channels]`` values of each tensor that is a map; the attention blocks' rows and vectors stay in float."""
    outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
    session = onnxruntime.InferenceSession(
        graph.to_onnx(outputs=outputs).SerializeToString(), providers=["CPUExecutionProvider"]
    )
    random = np.random.default_rng(0)
    rows = defaultdict(list)
    for crop in crops:
        for name, tensor in zip(names, session.run(names, {PIXELS: crop[None]}), strict=True):
            if min(tensor.shape[2:]) > 1:
                cells = tensor[0].reshape(tensor.shape[1], -1).T
                rows[name].append(cells[random.permutation(len(cells))[: _VALUES_PER_CROP // tensor.shape[1] + 1]])
    return {name: np.concatenate(parts) for name, parts in rows.items()}


def _best_range(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """The range that least changes the values: a wide one rounds coarsely, a narrow one cuts the peaks off."""
    low, high = min(float(values.min()), 0), max(float(values.max()), 1e-6)
    counts, edges = np.histogram(values[values != 0], 2048, (low, high))
    centres = (edges[1:] + edges[:-1]) / 2
    candidates = np.linspace(0.2, 1, 33)[:, None] * [low, high]
    errors = [
        counts @ ((centres - np.clip(centres, least, most)) ** 2 + ((most - least) / 255) ** 2 / 12)
        for least, most in candidates
    ]
    return candidates[np.argmin(errors)].astype(np.float32)
