"""From a stored graph and its weights to an ONNX graph that runs."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

PIXELS, FEATURES, LOGITS = "pixels", "features", "logits"
OPSET = 17


@dataclass
class Graph:
    """An ONNX graph in a form that is easy to edit."""

    nodes: list[NodeProto]
    arrays: dict[str, NDArray[Any]]

    @classmethod
    def of(cls, model: ModelProto) -> "Graph":
        return cls(list(model.graph.node), {each.name: numpy_helper.to_array(each) for each in model.graph.initializer})

    def add(self, operator: str, inputs: Iterable[str | NDArray[Any]], output: str, **attributes: Any) -> str:
        """Append a node; arrays among its inputs become constants."""
        names = []
        for index, each in enumerate(inputs):
            if not isinstance(each, str):
                self.arrays[f"{output}:{index}"] = each
            names.append(each if isinstance(each, str) else f"{output}:{index}")
        self.nodes.append(helper.make_node(operator, names, [output], name=output, **attributes))
        return output

    def to_onnx(
        self,
        inputs: list[onnx.ValueInfoProto] | None = None,
        outputs: list[onnx.ValueInfoProto] | None = None,
    ) -> ModelProto:
        used = {name for node in self.nodes for name in node.input}
        graph = helper.make_graph(
            self.nodes,
            "overflight",
            inputs or [helper.make_tensor_value_info(PIXELS, TensorProto.UINT8, [1, "height", "width", 3])],
            outputs or [helper.make_tensor_value_info(LOGITS, TensorProto.FLOAT, [1, "classes", "rows", "columns"])],
            [numpy_helper.from_array(array, name) for name, array in self.arrays.items() if name in used],
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=8)


def assemble(stored: bytes, weights: Mapping[str, NDArray[Any]]) -> ModelProto:
    """Give the stored graph its weights and its last layer, and fold batch normalisation into the convolutions."""
    try:
        model = onnx.load_from_string(stored)
    except DecodeError as error:
        raise ValueError("its graph is damaged") from error
    graph = Graph.of(model)
    graph.arrays |= {name: array.astype(np.float32) for name, array in weights.items()}
    graph.add("Conv", [FEATURES, "head.weight", "head.bias"], LOGITS)
    _fold_normalisation(graph)
    return graph.to_onnx()


def _fold_normalisation(graph: Graph) -> None:
    producers = {node.output[0]: node for node in graph.nodes}
    uses = Counter(name for node in graph.nodes for name in node.input)
    kept = []
    for node in graph.nodes:
        conv = producers[node.input[0]] if node.op_type == "BatchNormalization" else None
        if conv is None or conv.op_type != "Conv" or len(conv.input) > 2 or uses[node.input[0]] > 1:
            kept.append(node)
            continue
        gain, bias, mean, variance = (graph.arrays[name] for name in node.input[1:])
        gain = gain / np.sqrt(variance + helper.get_node_attr_value(node, "epsilon"))
        graph.arrays[conv.input[1]] = graph.arrays[conv.input[1]] * gain[:, None, None, None]
        graph.arrays[node.input[2]] = bias - mean * gain
        conv.input.append(node.input[2])
        conv.output[0] = node.output[0]
    graph.nodes = kept
