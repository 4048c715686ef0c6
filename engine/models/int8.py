"""Rewrites a float graph for int8 runtimes, from the statistics that calibration stored."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto

from .graph import LOGITS, Graph

# Scaling a channel of such an operator's inputs scales that channel of its output, and nothing else.
_PASS_THROUGH = {"Relu": 1, "MaxPool": 1, "Resize": 1, "Add": 2}


def channel_groups(graph: Graph) -> list[set[str]]:
    """Sets of tensors whose channels can be scaled together, because only convolutions write and read the set."""
    group: dict[str, set[str]] = defaultdict(set)
    closed = {LOGITS}
    for node in graph.nodes:
        if node.op_type in _PASS_THROUGH:
            names = [node.output[0], *node.input[: _PASS_THROUGH[node.op_type]]]
            joined = set(names).union(*(group[name] for name in names))
            group.update(dict.fromkeys(joined, joined))
        elif node.op_type == "Conv":
            group[node.output[0]].add(node.output[0])
        else:
            closed.update(node.input, node.output)
    closed.update(graph.arrays)
    distinct = {id(members): members for members in group.values()}
    return [members for members in distinct.values() if not members & closed]


def quantise(model: ModelProto, calibration: Mapping[str, NDArray[Any]]) -> ModelProto:
    """Tensors with a ``range/`` are rounded to 8 bits, and so are the weights of the convolutions that read them.

    A ``gain/`` evens out a tensor's channels first, so that the weak ones keep their precision; the next layer undoes
    it. A ``mean/`` lets the bias cancel the average error of the rounded weights.
    """
    graph = Graph.of(model)
    nodes, graph.nodes = graph.nodes, []
    rounded: dict[str, str] = {}
    for node in nodes:
        if node.op_type == "Conv":
            _rescale(graph, node, calibration.get(f"gain/{node.input[0]}"), calibration.get(f"gain/{node.output[0]}"))
            if node.input[0] in rounded and (mean := calibration.get(f"mean/{node.input[0]}")) is not None:
                _round_weights(graph, node, mean)
        node.input[:] = [rounded.get(name, name) for name in node.input]
        graph.nodes.append(node)
        name = node.output[0]
        if (limits := calibration.get(f"range/{name}")) is not None:
            step = np.array((limits[1] - limits[0]) / 255, np.float32)
            zero = np.array(np.clip(np.rint(-limits[0] / step), 0, 255), np.uint8)
            integers = graph.add("QuantizeLinear", [name, step, zero], f"{name}/int8")
            rounded[name] = graph.add("DequantizeLinear", [integers, step, zero], f"{name}/rounded")
    return graph.to_onnx()


def _per_input(weight: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
    """A value for each input channel, shaped to multiply the weights of a plain or a depthwise convolution."""
    return values[None, :, None, None] if weight.shape[1] == len(values) else values[:, None, None, None]


def _rescale(graph: Graph, conv: NodeProto, before: NDArray[Any] | None, after: NDArray[Any] | None) -> None:
    weight = graph.arrays[conv.input[1]]
    if len(conv.input) == 2:
        conv.input.append(f"{conv.input[1]}/bias")
        graph.arrays[conv.input[2]] = np.zeros(len(weight), np.float32)
    if before is not None:
        weight = weight / _per_input(weight, before)
    if after is not None:
        weight = weight * after[:, None, None, None]
        graph.arrays[conv.input[2]] = graph.arrays[conv.input[2]] * after
    graph.arrays[conv.input[1]] = weight


def _round_weights(graph: Graph, conv: NodeProto, input_mean: NDArray[Any]) -> None:
    weight = graph.arrays[conv.input[1]]
    step = np.maximum(np.abs(weight).max((1, 2, 3), keepdims=True), 1e-6) / np.float32(127)
    integers = np.rint(weight / step).astype(np.int8)
    drift = ((integers * step - weight) * _per_input(weight, input_mean)).sum((1, 2, 3))
    graph.arrays[conv.input[2]] = graph.arrays[conv.input[2]] - drift
    inputs = [integers, step.ravel(), np.zeros(len(weight), np.int8)]
    conv.input[1] = graph.add("DequantizeLinear", inputs, f"{conv.input[1]}/rounded", axis=0)
