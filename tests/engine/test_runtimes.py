"""Which runtime is picked, and that a fall back is never silent. No test here needs a GPU."""

import subprocess
import sys
from dataclasses import replace
from functools import partial

import pytest
import torch

from overflight import OverflightError
from overflight.engine.models.catalogue import open_model
from overflight.engine.models.ofmodel import OfModel
from overflight.engine.runtimes import choice
from overflight.engine.runtimes.gpu import runtime

without_cuda = pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine whose GPU cannot be used")


@without_cuda
def test_a_card_that_cannot_be_used_is_named_with_the_remedy(monkeypatch):
    monkeypatch.setattr(choice, "has_nvidia_card", lambda: True)
    chosen = choice.open_runtime(open_model())
    assert "CPU" in chosen.name and "NVIDIA card is not in use" in chosen.notes[0]
    with pytest.raises(OverflightError, match="GPU cannot be used"):
        choice.open_runtime(open_model(), "cuda")


def test_with_a_card_auto_picks_torch_in_fp16(monkeypatch):
    """The CUDA path's own code, on torch's CPU device."""
    monkeypatch.setattr(choice, "has_nvidia_card", lambda: True)
    monkeypatch.setattr(runtime, "GpuRuntime", partial(runtime.GpuRuntime, device="cpu"))
    assert choice.open_runtime(open_model()).name.startswith("torch fp16")
    assert "torch" not in choice.open_runtime(open_model(), "cpu").name


def test_int8_that_is_further_from_the_reference_than_it_should_be_is_not_used(monkeypatch):
    strict = replace(open_model().probe, int8_error=0.0)
    monkeypatch.setattr(OfModel, "probe", strict)
    chosen = choice.open_runtime(open_model(), "cpu")
    assert "int8" not in chosen.name and "off the reference" in chosen.notes[0]


def test_segmenting_on_a_cpu_needs_no_torch_no_qt_and_no_network(village):
    script = (
        "import sys, socket; sys.modules.update(torch=None, PySide6=None); socket.socket.connect = None;"
        f"import overflight, os; overflight.segment({str(village[0])!r}, 'out.gpkg', device='cpu');"
        "assert os.environ['ORT_DISABLE_TELEMETRY'] == os.environ['OPENVINO_TELEMETRY_OPTOUT'] == '1'"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
