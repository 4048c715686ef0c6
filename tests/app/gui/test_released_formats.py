"""What users stored with a release opens, whole, in every later one. Never regenerate these fixtures."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from toys import read_band

import overflight
from overflight.engine.models.catalogue import open_model
from overflight.engine.runtimes.gpu.runtime import GpuRuntime


@pytest.fixture(autouse=True)
def format_1():
    shutil.copytree(Path(__file__).parents[2] / "fixtures" / "format-1", ".", dirs_exist_ok=True)


def test_a_format_1_model_runs_from_its_graph_and_from_its_weights():
    overflight.segment("stripes.tif", "map.tif", model="colours.ofmodel")
    assert np.mean(read_band("map.tif") == read_band("truth.tif")) > 0.97
    model = open_model("colours.ofmodel")
    assert model.probe.error(GpuRuntime(model, "cpu", torch.float32)(model.probe.pixels)) < 0.01


def test_a_format_1_project_opens_whole(gui):
    gui.open("site.overflight")
    assert not gui.problems and gui.workspace.entry.done and gui.workspace.layer("prediction").opacity == 0.3
    assert gui.canvas.viewport.scale == 4 and set(gui.table()) >= {"red", "lawn", "mIoU"}
    points = [(15, 20), (40, 20), (96, 64), (160, 64)]
    assert [gui.class_at(point) for point in points] == ["red", "solar panel", "lawn", "lawn"]
    gui.commands.redo.trigger()
    assert [gui.class_at(point) for point in points] == ["red", "solar panel", "red", "red"]
    for _ in range(7):
        gui.commands.undo.trigger()
    assert [gui.class_at(point) for point in points] == ["red", "red", "green", "blue"]
