"""onnxruntime, on an NVIDIA card or on processors that OpenVINO does not serve."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .runtime import Runtime, Unavailable, usable_cores

_CUDA, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
_FATAL_ONLY = 4
_NO_CUDA = (
    "onnxruntime cannot start CUDA (its libraries come with Overflight's gpu extra: "
    'pip install ".[gpu]", or on Windows install.cmd -Gpu yes)'
)


class OnnxRuntime(Runtime):
    def __init__(self, graph: Path, *, cuda: bool = False, int8: bool = False) -> None:
        import onnxruntime

        onnxruntime.set_default_logger_severity(_FATAL_ONLY)
        provider = _CUDA if cuda else _CPU
        if provider not in onnxruntime.get_available_providers():
            raise Unavailable("this build of onnxruntime has no CUDA")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = usable_cores()
        # Spinning would take the cores from the threads that read and write.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        settings = {"cudnn_conv_algo_search": "HEURISTIC"} if cuda else {}
        try:
            if cuda:
                onnxruntime.preload_dlls()
            self._session = onnxruntime.InferenceSession(graph, options, [provider], [settings], enable_fallback=False)
        except Exception as error:  # Its errors have no common base.
            raise Unavailable(_NO_CUDA if cuda else f"onnxruntime cannot read this model ({error})") from error
        if self._session.get_providers()[0] != provider:
            raise Unavailable(_NO_CUDA)
        self.name = f"onnxruntime {'int8' if int8 else 'fp32'} on the {'GPU' if cuda else 'CPU'}"
        self.streams = 2

    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        return self._session.run(None, {"pixels": np.ascontiguousarray(pixels)[None]})[0][0]
