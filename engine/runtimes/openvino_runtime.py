"""OpenVINO on the CPU, the fastest there."""

from functools import cache
from pathlib import Path
from queue import LifoQueue
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from .runtime import Runtime, Unavailable, usable_cores

if TYPE_CHECKING:
    import openvino

# A tile per core scales best, but each stream has its own activations, so more cores share a few streams.
_MOST_STREAMS = 4


class OpenVinoRuntime(Runtime):
    """What is not int8 in the graph runs in bf16, if ``bf16`` is set and the processor has it."""

    def __init__(self, graph: Path, *, int8: bool = False, bf16: bool = True) -> None:
        core = _core()
        bf16 = bf16 and "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        self.name = f"OpenVINO {'int8' if int8 else 'bf16' if bf16 else 'fp32'} on the CPU"
        self.streams = min(usable_cores(), _MOST_STREAMS)
        settings = {
            "NUM_STREAMS": self.streams,
            "INFERENCE_NUM_THREADS": usable_cores(),
            "INFERENCE_PRECISION_HINT": "bf16" if bf16 else "f32",
            "ENABLE_CPU_PINNING": False,
        }
        try:
            self._compiled = core.compile_model(graph, "CPU", settings)
        except RuntimeError as error:
            raise Unavailable("OpenVINO cannot read this model") from error
        self._requests: LifoQueue[openvino.InferRequest] = LifoQueue()
        for _ in range(self.streams):
            self._requests.put(self._compiled.create_infer_request())

    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        request = self._requests.get()
        try:
            return request.infer(np.ascontiguousarray(pixels)[None], share_inputs=True)[0][0]
        finally:
            self._requests.put(request)

    def rest(self) -> None:
        self._compiled.release_memory()


@cache
def _core() -> "openvino.Core":
    """One for the process. Each gives its thread a signal stack, and Ctrl-C crashes once another thread frees that."""
    import openvino

    return openvino.Core()
