"""The packages are listed by hand in pyproject.toml, so a new folder could be left out."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
FOLDERS = ("app", "engine", "training", "resources")


def test_the_wheel_holds_every_source_file():
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for file in ("pyproject.toml", "README.md", "LICENSE", "NOTICE.md"):
        shutil.copy(ROOT / file, file)
    sources = [path.as_posix() for folder in FOLDERS for path in Path(folder).rglob("*") if path.is_file()]
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation"], check=True, capture_output=True)
    with zipfile.ZipFile(next(Path("dist").glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if name.startswith("overflight/")}
    assert packed == {f"overflight/{path.removeprefix('app/api/')}" for path in sources}
