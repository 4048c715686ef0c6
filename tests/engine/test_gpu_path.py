"""The path for an NVIDIA card, on the card if there is one, and else on torch's CPU device."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event
from time import sleep

import numpy as np
import pytest
import torch
from fields import PARENT, fields
from hypothesis import given
from hypothesis import strategies as st

from overflight.engine.box import Box
from overflight.engine.imagery.raster import Imagery
from overflight.engine.models.catalogue import bundled_names, open_model
from overflight.engine.models.model import Tiling
from overflight.engine.runtimes.gpu.batching import Batcher
from overflight.engine.runtimes.gpu.runtime import GpuRuntime
from overflight.engine.runtimes.gpu.stitcher import TorchStitcher
from overflight.engine.runtimes.onnx_runtime import OnnxRuntime
from overflight.engine.segmentation.scale import WorkingScale
from overflight.engine.segmentation.stitching import ON_CPU, Scores
from overflight.engine.segmentation.stream import BlockStream

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@pytest.mark.parametrize("step", [1, 1.4])
def test_batches_stitched_on_the_device_give_the_map_of_the_cpu(step):
    fields("fields.tif", 500)
    model = open_model(PARENT)
    with Imagery(Path("fields.tif")) as imagery:
        stream = BlockStream(imagery, WorkingScale((step, step)), Tiling((192, 192)))
        runtimes = OnnxRuntime(model.graph_file("float")), GpuRuntime(model, DEVICE, torch.float32)
        for expected, block in zip(*(list(stream.blocks(runtime)) for runtime in runtimes), strict=True):
            assert block.box == expected.box and np.mean(block.classes == expected.classes) > 0.999
            assert np.mean(abs(block.confidence_percent.astype(int) - expected.confidence_percent) <= 1) > 0.99


@pytest.mark.parametrize("name", [name for name in bundled_names() if not open_model(name).card.backbone_download])
def test_bundled_models_fit_in_fp16(name):
    model = open_model(name)
    assert model.probe.error(GpuRuntime(model, DEVICE)(model.probe.pixels)) < 0.02


@given(st.integers(1, 70), st.integers(1, 70), st.integers(0, 40), st.sampled_from([1, 1.3, 1.9]))
def test_classes_are_chosen_as_on_the_cpu(width, height, start, scale):
    box = Box(start, start, start + width, start + height)
    cells = box.scaled(1 / scale / 4, 1 / scale / 4).grown(1)
    logits = np.random.default_rng(width).normal(0, 3, (3, *cells.shape)).astype(np.float32)
    # Every class wins somewhere in each row, or the CPU would skip it.
    logits[range(3), :, range(3)] += 20
    stitcher = TorchStitcher(torch.device(DEVICE))
    classes, _ = stitcher.choose(box, (scale, scale), Scores(cells, 4, stitcher.placed(logits)))
    assert np.sum(classes != ON_CPU.choose(box, (scale, scale), Scores(cells, 4, logits))[0]) <= 1 + width * height / 50


def test_a_batch_that_is_too_large_is_halved_and_kinds_are_not_mixed():
    sizes, all_waiting = [], Event()

    def run(items):
        all_waiting.wait()
        if len(items) > 2 or 13 in items:
            raise MemoryError
        assert len({item % 2 for item in items}) == 1
        sizes.append(len(items))
        return [-item for item in items]

    batcher = Batcher(run, 8, MemoryError)
    with ThreadPoolExecutor(12) as pool:
        answers = [pool.submit(batcher, item % 2, item) for item in range(12)]
        while len(batcher._waiting) < 12:
            sleep(0.001)
        all_waiting.set()
    assert [each.result() for each in answers] == [-item for item in range(12)] and batcher.size < 3
    with pytest.raises(MemoryError):
        batcher(1, 13)
