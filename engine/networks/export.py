"""A torch network as the graph and the weights that a model file stores."""

import io
import warnings
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ..models.graph import FEATURES, OPSET, PIXELS
from ..models.ofmodel import PUBLISHED_PREFIX
from .network import Network


def stored_weights(network: Network) -> dict[str, NDArray[Any]]:
    """Convolutions in fp16. The last layer and the small vectors, whose range fp16 may not hold, stay in fp32."""
    return {
        name: np.ascontiguousarray(
            tensor.cpu().numpy(), np.float16 if tensor.ndim > 1 and not name.startswith("head.") else np.float32
        )
        for name, tensor in network.state_dict().items()
        if tensor.is_floating_point() and not name.startswith(PUBLISHED_PREFIX)
    }


class _UpToFeatures(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> Tensor:
        return self.network.decode(self.network.encode(pixels))


def stored_graph(network: Network) -> bytes:
    """The ONNX graph from pixels of any size to the features. It names its weights as torch does, and holds none."""
    import onnx

    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            _UpToFeatures(network).eval(),
            (torch.zeros(1, 64, 96, 3, dtype=torch.uint8),),
            file,  # type: ignore[arg-type]
            dynamo=False,
            export_params=False,
            do_constant_folding=False,
            opset_version=OPSET,
            input_names=[PIXELS],
            output_names=[FEATURES],
            dynamic_axes={PIXELS: {1: "height", 2: "width"}},
        )
    model = onnx.load_from_string(file.getvalue())
    for node in model.graph.node:
        node.input[:] = [name.removeprefix("network.") for name in node.input]
        node.doc_string = ""
    del model.graph.input[1:]
    return model.SerializeToString()
