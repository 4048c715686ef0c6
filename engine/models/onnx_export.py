"""Our models as plain ONNX files for Deepness (QGIS) and GeoDeep (WebODM)."""

import json
from math import sqrt
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper

from ..errors import OverflightError
from ..storage.outputs import check_output, staged
from .features import STRIDE
from .graph import LOGITS, PIXELS, Graph
from .model import Model
from .ofmodel import OfModel

_MOST_TILE_PX = 1024
_OVERLAP_PERCENT = 5


def export_onnx(model: Model, output: Path, *, overwrite: bool = False) -> None:
    """RGB in 0 to 1 goes in as ``[1, 3, T, T]``; probabilities come out at the same size."""
    if not isinstance(model, OfModel):
        raise OverflightError(f"{model.path.name} is an ONNX file already.")
    if output.suffix.lower() != ".onnx":
        raise OverflightError(f"A model exports as ONNX, so {output.name} has to end in .onnx.")
    check_output(output, overwrite=overwrite, inputs=[model.path])
    card, side = model.card, min(model.card.tile_px, _MOST_TILE_PX)
    inner = Graph.of(model.derive("float"))
    graph = Graph([], inner.arrays)
    graph.add("Transpose", [graph.add("Mul", ["image", np.array(255, np.float32)], "bytes")], PIXELS, perm=[0, 2, 3, 1])
    graph.nodes += inner.nodes
    scales = np.array([1, 1, STRIDE, STRIDE], np.float32)
    graph.add(
        "Softmax", [graph.add("Resize", [LOGITS, "", scales], "enlarged", mode="linear")], "probabilities", axis=1
    )
    exported = graph.to_onnx(
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, side, side])],
        [helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, [1, len(card.classes), side, side])],
    )
    metadata = {
        "model_type": "Segmentor",
        "class_names": dict(enumerate(card.legend.names)),
        "tiles_overlap": _OVERLAP_PERCENT,
        "tile_size": side,
        "tiles_size": side,
        "seg_thresh": 0,
        "seg_small_segment": 0,
        "licence": card.licence,
    }
    if card.resolution_cm:
        metadata["resolution"] = round(sqrt(card.resolution_cm[0] * card.resolution_cm[1]), 1)
    helper.set_model_props(exported, {key: json.dumps(value) for key, value in metadata.items()})
    with staged(output, overwrite=overwrite) as draft:
        draft.write_bytes(exported.SerializeToString())
