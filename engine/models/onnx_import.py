"""Other people's segmentation models: plain ONNX files, with or without the metadata of Deepness and GeoDeep."""

import hashlib
import json
from enum import IntEnum
from functools import cached_property
from math import log
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import ModelProto, TensorProto, helper, numpy_helper
from safetensors import numpy as safetensors

from ..errors import OverflightError
from ..maps.legend import MOST_CLASSES, Legend
from ..storage.cache import cache_folder
from ..storage.outputs import staged
from ..storage.stored import MOST_UNPACKED_BYTES, read_bounded
from .card import MOST_TILE_PX, RESOLUTIONS_CM, Card, CardClass
from .graph import LOGITS, PIXELS, Graph
from .model import Model, Precision, Tiling
from .probe import Probe, probe_picture
from .vetting import Unfit, check_graph, parse_graph, run_trial

_DEFAULT_TILE_PX = 512
_MOST_BANDS = 16
_FLOOR = np.array(1e-4, np.float32)


class _Output(IntEnum):
    LOGITS = 0
    PROBABILITIES = 1
    CLASS_NUMBERS = 2


class OnnxModel(Model):
    """What the file does not state is read off one trial run, whose outcome is cached."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._source = parse_graph(read_bounded(path, MOST_UNPACKED_BYTES, "a model"))
            check_graph(self._source, path)
        except Unfit as error:
            raise self._refusal(str(error)) from error
        except (OSError, ValueError, TypeError) as error:
            raise OverflightError(f"{path.name} is not a whole ONNX file.") from error
        self._metadata = {each.key: _parsed(each.value) for each in self._source.metadata_props}
        kind = self._metadata.get("model_type", "Segmentor")
        if not str(kind).lower().startswith("segment"):
            raise self._refusal(f"its metadata calls it a {kind}")
        try:
            self._read_input()
            self.card = self._make_card()
        except Unfit as error:
            raise self._refusal(str(error)) from error
        except (AttributeError, ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise OverflightError(f"The metadata of {path.name} cannot be used ({error}).") from error

    @property
    def tiling(self) -> Tiling:
        return Tiling(self._shape, max(64, 32 * round(self._overlap_px / 32)), fixed=True)

    @property
    def probe(self) -> Probe:
        return Probe(probe_picture(self._shape, self.bands), self._trial["logits"])

    def derive(self, precision: Precision) -> ModelProto:
        return self._wrapped(self._trial["shape"].tolist(), _Output(self._trial["output"][0]))

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self._source.SerializeToString()).hexdigest()

    def _refusal(self, reason: str) -> OverflightError:
        return OverflightError(f"{self.path.name} is not a segmentation model that Overflight can run: {reason}.")

    def _read_input(self) -> None:
        constants = {each.name for each in self._source.graph.initializer}
        inputs = [each for each in self._source.graph.input if each.name not in constants]
        if len(inputs) != 1:
            raise self._refusal(f"it takes {len(inputs)} inputs, not one image")
        self._input = inputs[0]
        sizes = [max(each.dim_value, 0) for each in self._input.type.tensor_type.shape.dim]
        if len(sizes) != 4 or sizes[0] > 1:
            raise self._refusal(f"its input has the shape {sizes}, not that of one image")
        self._bands_last = 0 < sizes[3] <= _MOST_BANDS and not 0 < sizes[1] <= _MOST_BANDS
        bands, height, width = (sizes[3], sizes[1], sizes[2]) if self._bands_last else sizes[1:]
        side = int(self._metadata.get("tiles_size") or self._metadata.get("tile_size") or _DEFAULT_TILE_PX)
        self.bands, self._shape = bands or 3, (height or side, width or side)
        self._overlap_px = round(float(self._metadata.get("tiles_overlap") or 0) / 100 * min(self._shape))
        if self.bands > _MOST_BANDS or not all(16 <= each <= MOST_TILE_PX for each in self._shape):
            raise self._refusal(f"it takes {self.bands} bands of {self._shape[1]}×{self._shape[0]} pixels")

    def _make_card(self) -> Card:
        stated = self._metadata.get("class_names") or {}
        names = {
            int(key): str(name) for key, name in (stated.items() if isinstance(stated, dict) else enumerate(stated))
        }
        if len(stated) > MOST_CLASSES:
            raise self._refusal(f"it names {len(stated):,} classes, and the limit is {MOST_CLASSES}")
        count = len(self._trial["logits"])
        if len(names) == 1 and count == 2:
            names = {0: "background", 1: next(iter(names.values()))}
        legend = Legend.of_names(names.get(index, str(index)) for index in range(count))
        resolution_cm = float(self._metadata.get("resolution") or 0)
        if resolution_cm > 0 and not RESOLUTIONS_CM[0] <= resolution_cm <= RESOLUTIONS_CM[1]:
            raise ValueError(f"its resolution is {resolution_cm:g} cm")
        return Card(
            name=self.path.stem,
            network="onnx",
            classes=[CardClass(each.name, each.colour) for each in legend],
            resolution_cm=(resolution_cm, resolution_cm) if resolution_cm > 0 else None,
            tile_px=max(self._shape),
            licence=str(self._metadata.get("licence", "Not stated in the file.")),
        )

    @cached_property
    def _trial(self) -> dict[str, NDArray[Any]]:
        path = cache_folder("graphs") / f"{self.digest[:24]}-trial.safetensors"
        if path.exists():
            return safetensors.load_file(path)
        picture = probe_picture(self._shape, self.bands)
        # Black and white bring out the extremes, which tell logits from probabilities.
        outputs = run_trial(self._wrapped(None, _Output.LOGITS), [picture, 0 * picture, 0 * picture + 255])
        shape = list(outputs[0].shape)
        self._check_output(shape)
        if outputs[0].dtype.kind != "f":
            output = _Output.CLASS_NUMBERS
        elif all(each.min() >= 0 and each.max() <= 1.001 for each in outputs):
            output = _Output.PROBABILITIES
        else:
            output = _Output.LOGITS
        logits = run_trial(self._wrapped(shape, output), [picture])[0][0]
        trial = {
            "shape": np.array(shape),
            "output": np.array([output]),
            "logits": Probe.of(picture, logits).logits,
        }
        with staged(path, overwrite=True) as draft:
            draft.write_bytes(safetensors.save(trial))
        return trial

    def _check_output(self, shape: list[int]) -> None:
        classes, height, width = self._map_sizes(shape) if len(shape) in (3, 4) else (0, 1, 1)
        strides = {self._shape[0] / height, self._shape[1] / width}
        if len(strides) > 1 or strides.pop() not in (1, 2, 4, 8, 16, 32) or not 0 < classes <= MOST_CLASSES:
            raise self._refusal(f"its output has the shape {shape}, not that of a map of class scores")

    def _map_sizes(self, shape: list[int]) -> list[int]:
        if len(shape) == 3:
            return [1, *shape[1:]]
        return [shape[3], shape[1], shape[2]] if self._classes_last(shape) else shape[1:]

    def _classes_last(self, shape: list[int]) -> bool:
        height, width = self._shape
        fits_first, fits_last = shape[2] * width == shape[3] * height, shape[1] * width == shape[2] * height
        return fits_last and (self._bands_last or not fits_first)

    def _wrapped(self, output_shape: list[int] | None, output: _Output) -> ModelProto:
        """With our input, and, once the shape of its output is known, ending in logits."""
        model = onnx.compose.add_prefix(self._source, "model/")
        before, after = Graph([], {}), Graph([], {})
        kind = self._input.type.tensor_type.elem_type
        name = PIXELS
        if kind != TensorProto.UINT8:
            mean, deviation = (
                np.resize(np.array(self._metadata.get(f"standardization_{key}") or default, np.float32), self.bands)
                for key, default in (("mean", 0), ("std", 1))
            )
            name = before.add("Cast", [name], "float", to=TensorProto.FLOAT)
            name = before.add("Div", [before.add("Sub", [name, 255 * mean], "centred"), 255 * deviation], "scaled")
        if not self._bands_last:
            name = before.add("Transpose", [name], "planes", perm=[0, 3, 1, 2])
        before.add("Cast", [name], f"model/{self._input.name}", to=kind)
        if output_shape:
            self._to_logits(after, model.graph.output[0].name, output_shape, output)
            del model.graph.output[:]
            model.graph.output.append(helper.make_tensor_value_info(LOGITS, TensorProto.FLOAT, None))
        nodes = [*before.nodes, *model.graph.node, *after.nodes]
        del model.graph.node[:], model.graph.input[:]
        model.graph.node.extend(nodes)
        model.graph.input.append(
            helper.make_tensor_value_info(PIXELS, TensorProto.UINT8, [1, *self._shape, self.bands])
        )
        model.graph.initializer.extend(
            numpy_helper.from_array(array, name) for name, array in (before.arrays | after.arrays).items()
        )
        model.ir_version = max(model.ir_version, 4)
        return model

    def _to_logits(self, graph: Graph, name: str, shape: list[int], output: _Output) -> None:
        classes, height, width = self._map_sizes(shape)
        name = graph.add("Cast", [name], "scores", to=TensorProto.FLOAT)
        if len(shape) == 3:
            name = graph.add("Reshape", [name, np.array([1, 1, height, width], np.int64)], "one plane")
        elif self._classes_last(shape):
            name = graph.add("Transpose", [name], "class planes", perm=[0, 3, 1, 2])
        fractions = output is not _Output.LOGITS
        if classes == 1 and output is _Output.CLASS_NUMBERS:
            if not self._metadata.get("class_names"):
                raise self._refusal("it gives class numbers, and its metadata does not list the classes")
            numbers = np.arange(max(2, len(self._metadata["class_names"])), dtype=np.float32).reshape(1, -1, 1, 1)
            name = graph.add("Cast", [graph.add("Equal", [name, numbers], "is class")], "votes", to=TensorProto.FLOAT)
        elif classes == 1:
            stated = float(self._metadata.get("seg_thresh") or 0)
            threshold = stated if 0 < stated < 1 else 0.5
            # A background plane that ties with the class exactly at the threshold.
            slope = -threshold / (1 - threshold) if fractions else 0
            level = -slope if fractions else log(threshold / (1 - threshold))
            sloped = graph.add("Mul", [name, np.array(slope, np.float32)], "sloped")
            rest = graph.add("Add", [sloped, np.array(level, np.float32)], "background")
            name = graph.add("Concat", [rest, name], "two planes", axis=1)
        if fractions:
            name = graph.add("Log", [graph.add("Add", [name, _FLOOR], "floored")], "logarithm")
        graph.add("Identity", [name], LOGITS)


def _parsed(text: str) -> Any:
    """Deepness stores JSON; other tools store bare words."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
