"""Picks the fastest runtime that works here, and keeps the reasons against the faster ones."""

import ctypes
import sys
from collections.abc import Callable, Iterator
from functools import cache
from importlib.util import find_spec
from typing import Literal, get_args

from ..errors import OverflightError
from ..models.model import Model
from ..models.ofmodel import OfModel
from .onnx_runtime import OnnxRuntime
from .openvino_runtime import OpenVinoRuntime
from .runtime import Runtime

Device = Literal["auto", "cpu", "cuda"]

# How far a 16-bit runtime may be from the float reference; rounding alone gives about a fifth of it.
_FLOAT_TOLERANCE = 0.08
# An int8 runtime may be this many times as far as it was when the model was made. Processors without VNNI saturate.
_INT8_SLACK = 1.5

_Candidate = tuple[Callable[[], Runtime], float]


@cache
def has_nvidia_card() -> bool:
    """Asks the driver, which takes milliseconds; importing torch takes seconds."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int()
    return driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0 and count.value > 0


def open_runtime(model: Model, device: Device = "auto") -> Runtime:
    if device not in get_args(Device):
        raise OverflightError(f"There is no device '{device}'; choose auto, cpu or cuda.")
    notes = []
    if device != "cpu":
        reasons = [] if has_nvidia_card() else ["no NVIDIA card and driver were found"]
        if has_nvidia_card() and (runtime := _first_that_works(model, _on_cuda(model), reasons)):
            return runtime
        if device == "cuda":
            raise OverflightError(f"The GPU cannot be used: {'; '.join(reasons)}.")
        if has_nvidia_card():
            notes.append(f"The NVIDIA card is not in use: {'; '.join(reasons)}.")
    reasons = []
    runtime = _first_that_works(model, _on_cpu(model), reasons)
    if runtime is None:
        raise OverflightError(f"{model.path.name} cannot be run: {reasons[-1]}.")
    runtime.notes = (*notes, *(f"A faster runtime is not in use: {reason}." for reason in dict.fromkeys(reasons)))
    return runtime


def exact_runtime(model: Model) -> Runtime:
    """fp32 on the CPU. OpenVINO is preferred because, unlike onnxruntime, it lets other threads run while it loads."""
    graph = model.graph_file("float")
    return OpenVinoRuntime(graph, bf16=False) if cpu_back_end() is OpenVinoRuntime else OnnxRuntime(graph)


def cpu_back_end() -> type[OpenVinoRuntime | OnnxRuntime]:
    return OpenVinoRuntime if find_spec("openvino") else OnnxRuntime


def _on_cuda(model: Model) -> Iterator[_Candidate]:
    def with_torch() -> Runtime:
        from .gpu.runtime import GpuRuntime

        assert isinstance(model, OfModel)
        return GpuRuntime(model)

    if isinstance(model, OfModel):
        yield with_torch, _FLOAT_TOLERANCE
    yield lambda: OnnxRuntime(model.graph_file("float"), cuda=True), _FLOAT_TOLERANCE


def _on_cpu(model: Model) -> Iterator[_Candidate]:
    back_end = cpu_back_end()
    if model.probe.int8_error is not None:
        yield lambda: back_end(model.graph_file("int8"), int8=True), _INT8_SLACK * model.probe.int8_error + 0.005
    if back_end is OpenVinoRuntime:
        yield lambda: OpenVinoRuntime(model.graph_file("float")), _FLOAT_TOLERANCE
    yield lambda: OnnxRuntime(model.graph_file("float")), _FLOAT_TOLERANCE


def _first_that_works(model: Model, candidates: Iterator[_Candidate], reasons: list[str]) -> Runtime | None:
    for start, tolerance in candidates:
        try:
            runtime = start()
            error = model.probe.error(runtime(model.probe.pixels))
        except OverflightError:
            raise
        except Exception as failure:  # Each back end and driver fails with errors of its own.
            reasons.append(str(failure).strip().splitlines()[0] if str(failure) else repr(failure))
            continue
        if error <= tolerance:
            return runtime
        reasons.append(f"{runtime.name} is {error:.0%} off the reference result here")
    return None
