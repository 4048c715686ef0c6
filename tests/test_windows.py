"""What Windows does otherwise, as far as it can be imitated here."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import windows_rules
from toys import write_raster

from overflight.engine.storage.outputs import staged


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_replacing_an_open_file_is_noticed():
    path = Path("open.txt")
    with path.open("wb"), staged(path, overwrite=True) as draft:
        draft.touch()
    assert f"os.rename while {path.resolve()} is open" in windows_rules.breaches
    windows_rules.breaches.clear()


def test_any_class_name_can_be_printed_into_a_pipe_with_a_legacy_code_page():
    write_raster("map.tif", np.zeros((8, 8), np.uint8), names=["洪水"])
    command = [sys.executable, "-m", "overflight", "evaluate", "map.tif", "map.tif"]
    result = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True)
    assert "洪水".encode() in result.stdout, result.stderr
