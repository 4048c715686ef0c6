"""What someone else's ONNX graph has to pass before a runtime gets it: it reads no other file, ends, and fits."""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from math import prod
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, SparseTensorProto, TensorProto
from onnx.external_data_helper import load_external_data_for_tensor

from ..storage.stored import MOST_UNPACKED_BYTES, check_size
from .graph import PIXELS

_MOST_NODES = 100_000
_MOST_TRIAL_BYTES = 8 * 2**30
# A loop need never end, and a context holds compiled code.
_BARRED = ("Loop", "EPContext")
_FATAL_ONLY = 4


class Unfit(ValueError):
    """Its text ends a sentence about the model."""


def parse_graph(content: bytes) -> ModelProto:
    try:
        return onnx.load_from_string(content)
    except DecodeError as error:
        raise ValueError("its graph is damaged") from error


def check_graph(model: ModelProto, file: Path | None = None) -> None:
    """With the ``file`` that it came from, it gets the weights that lie beside that. Without, it may name none."""
    parts = list(_parts(model))
    if barred := next((each.op_type for each in parts if isinstance(each, NodeProto) and each.op_type in _BARRED), ""):
        raise Unfit(f"it has the operator {barred}")
    if _count_nodes(model) > _MOST_NODES:
        raise Unfit(f"it has more than {_MOST_NODES:,} operators, which is the limit")
    outside = [each for each in parts if isinstance(each, TensorProto) and each.data_location == TensorProto.EXTERNAL]
    if outside and file is None:
        raise Unfit("its graph takes weights from another file")
    size = sum(8 * abs(prod(each.dims)) for each in parts if isinstance(each, SparseTensorProto))
    if file:
        size += file.stat().st_size + sum(_external_bytes(each, file.parent) for each in outside)
    check_size(file.name if file else "The graph", size, MOST_UNPACKED_BYTES, "a model")
    for tensor in outside if file else ():
        try:
            load_external_data_for_tensor(tensor, str(file and file.parent))
        except onnx.checker.ValidationError as error:
            raise Unfit("its weights are not in plain files beside it") from error
        tensor.data_location = TensorProto.DEFAULT
        del tensor.external_data[:]


def run_trial(model: ModelProto, pictures: Sequence[NDArray[np.uint8]]) -> list[NDArray[Any]]:
    """The first output for each picture, worked out within a bounded memory."""
    import onnxruntime

    _register_bounded_memory()
    options, running = onnxruntime.SessionOptions(), onnxruntime.RunOptions()
    options.log_severity_level = running.log_severity_level = _FATAL_ONLY
    options.add_session_config_entry("session.use_env_allocators", "1")
    running.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    try:
        # Constants would be folded outside that memory.
        session = onnxruntime.InferenceSession(
            model.SerializeToString(),
            options,
            ["CPUExecutionProvider"],
            disabled_optimizers=["ConstantFolding"],
            enable_fallback=False,
        )
        return [np.array(session.run(None, {PIXELS: picture[None]}, running)[0]) for picture in pictures]
    except Exception as error:  # Its errors have no common base.
        if "Available memory" in str(error):
            raise Unfit(f"it needs more than {_MOST_TRIAL_BYTES >> 30} GB for a tile, which is the limit") from error
        raise Unfit(f"it fails on an image ({str(error).partition(chr(10))[0][:160]})") from error


@cache
def _register_bounded_memory() -> None:
    """Only sessions that ask for it use it."""
    import onnxruntime as runtime

    kind = runtime.OrtMemoryInfo("Cpu", runtime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, runtime.OrtMemType.DEFAULT)
    as_requested = 1
    settings = {"max_mem": _MOST_TRIAL_BYTES, "arena_extend_strategy": as_requested}
    runtime.create_and_register_allocator(kind, runtime.OrtArenaCfg(settings))


def _parts(message: Any) -> Iterator[Any]:
    """Every node and tensor, however deep in branches, functions and attributes."""
    yield message
    if not isinstance(message, TensorProto):
        for field, value in message.ListFields():
            if field.message_type and field.message_type.name != "ValueInfoProto":
                for each in value if isinstance(value, Sequence) else [value]:
                    yield from _parts(each)


def _count_nodes(model: ModelProto) -> int:
    """Once its functions are written out."""
    functions = [((each.domain, each.name), each) for each in model.functions]

    def count(part: Any) -> int:
        return sum(called(each.domain, each.op_type) for each in _parts(part) if isinstance(each, NodeProto))

    @cache
    def called(*key: str) -> int:
        return 1 + sum(count(function) for name, function in functions if name == key)

    try:
        return count(model.graph)
    except RecursionError as error:
        raise Unfit("its functions call themselves") from error


def _external_bytes(tensor: TensorProto, folder: Path) -> int:
    stated = {each.key: each.value for each in tensor.external_data}
    name = PureWindowsPath(stated.get("location", ""))
    steps = [folder.joinpath(*name.parts[: count + 1]) for count in range(len(name.parts))]
    if name.anchor or ".." in name.parts or any(map(os.path.islink, steps)):
        raise Unfit("its weights are not in plain files beside it")
    if not (steps and steps[-1].is_file()):
        raise Unfit(f"its weights, {name.name}, are missing beside it")
    size, length = steps[-1].stat().st_size, int(stated.get("length", 0))
    return length if length > 0 else size
