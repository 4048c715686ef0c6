import os
import threading
import warnings
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from overflight.app.gui.launch import why_no_window

if "PYTEST_XDIST_WORKER" in os.environ:
    # torch's threads would otherwise spin against those of the other workers.
    os.environ["OMP_NUM_THREADS"] = "1"
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
if problem := why_no_window():
    warnings.warn(f"The window's tests are skipped. {problem}", stacklevel=1)
    collect_ignore = ["app/gui"]
else:
    pytest_plugins = ["pytestqt.plugin"]
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["OVERFLIGHT_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OVERFLIGHT_HOME", str(tmp_path_factory.mktemp("home")))
    yield
    assert not [thread.name for thread in threading.enumerate() if thread.name.startswith("overflight")]


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("OVERFLIGHT_DATA"):
        pytest.skip("OVERFLIGHT_DATA does not name the folder of real imagery")
    return Path(os.environ["OVERFLIGHT_DATA"])


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """A model that calls each pixel red, green or blue."""
    from toys import colour_model

    return colour_model(tmp_path_factory.mktemp("toy") / "toy.onnx")


@pytest.fixture(scope="session")
def village(tmp_path_factory):
    import overflight

    return overflight.sample(tmp_path_factory.mktemp("village"))


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    def refused(self, *words):
        """One sentence that holds these words, and exit status 1."""
        lines = self.err.splitlines()
        assert self.status == 1 and len(lines) == 1 and all(word in lines[0] for word in words), self
        return True


@pytest.fixture
def cli(capfd):
    from overflight.app.cli.main import main

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(each) for each in arguments])
        return Outcome(stop.value.code, *capfd.readouterr())

    return run
