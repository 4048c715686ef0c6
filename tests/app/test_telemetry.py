"""On every way in, telemetry is switched off by the time that a library which has it is imported."""

import json
import os
import subprocess
import sys
from importlib.metadata import entry_points
from pathlib import Path

import pytest
from toys import COLOURS, patchwork, write_raster

from overflight.app.gui.launch import why_no_window
from overflight.engine.maps.project import Project

SWITCHES = ("ORT_DISABLE_TELEMETRY", "OPENVINO_TELEMETRY_OPTOUT", "HF_HUB_DISABLE_TELEMETRY")
MODEL = str(Path(__file__).parents[1] / "fixtures/format-1/colours.ofmodel")

# Every Python that the test starts runs this first. It ends the process at the import, so the library never loads.
TRIPWIRE = f"""
import json, multiprocessing, os, sys
from importlib.machinery import ModuleSpec

class Tripwire:
    def find_spec(self, name, *_):
        if name in ("onnxruntime", "openvino", "openvino_telemetry", "nncf", "huggingface_hub", "transformers"):
            return ModuleSpec(name, self)

    def create_module(self, spec):
        child = multiprocessing.parent_process() is not None
        with open(os.environ["TRIPPED"], "a") as log:
            print(json.dumps([spec.name, child, [os.environ.get(each) for each in {SWITCHES}]]), file=log)
        os._exit(0)

    exec_module = create_module

sys.meta_path.insert(0, Tripwire())
"""
CHILD = f"""
import os
from pathlib import Path
from overflight.app.gui.child_process import in_child_process
from overflight.engine.models.catalogue import open_model
from overflight.engine.models.model import write_graph
for each in {SWITCHES}:
    os.environ.pop(each, None)
in_child_process(write_graph, (open_model({MODEL!r}), "float", Path("graph.onnx")), lambda share: None)
"""
# The worker starts before Overflight is imported, so like one on another machine it inherits nothing.
WORKER = f"""
import distributed
with distributed.LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
    import overflight
    overflight.segment("in.tif", "map.tif", model={MODEL!r}, scheduler=cluster.scheduler_address)
"""


def at_the_import(*arguments):
    """The library, whether a child process asked for it, and the switches."""
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text(TRIPWIRE)
    write_raster("in.tif", COLOURS[patchwork(64, 64)])
    environment = {name: value for name, value in os.environ.items() if name not in SWITCHES}
    places = {"PYTHONPATH": "site", "TRIPPED": "tripped", "OVERFLIGHT_CACHE": "cache"}
    environment |= {name: str(Path(place).absolute()) for name, place in places.items()}
    ended = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True, timeout=120)
    assert Path("tripped").exists(), ended.stderr
    (line,) = Path("tripped").read_text().splitlines()
    return json.loads(line)


def test_the_tripwire_sees_an_unguarded_import():
    assert at_the_import("-c", "import onnxruntime") == ["onnxruntime", False, [None] * 3]


def test_the_console_script():
    (script,) = entry_points(group="console_scripts", name="overflight")
    start = f"from {script.module} import {script.attr} as main; main()"
    assert at_the_import("-c", start, "models") == ["huggingface_hub", False, ["1"] * 3]


def test_the_module():
    assert at_the_import("-m", "overflight", "segment", "in.tif", "-o", "map.tif")[1:] == [False, ["1"] * 3]


def test_importing_overflight_is_enough():
    assert at_the_import("-c", "import overflight, openvino") == ["openvino", False, ["1"] * 3]


@pytest.mark.skipif(bool(why_no_window()), reason="needs Qt's libraries")
def test_the_window(toy):
    with Project.create(Path("site.overflight"), [Path("in.tif")]) as project:
        project.manifest.model = str(toy)
        project.save()
    assert at_the_import("-m", "overflight", "site.overflight")[1:] == [False, ["1"] * 3]


@pytest.mark.parametrize("script", [CHILD, WORKER], ids=["the window's child", "a Dask worker"])
def test_another_process_that_inherits_no_switch(script):
    assert at_the_import("-c", script)[1:] == [True, ["1"] * 3]
