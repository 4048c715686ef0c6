"""Checks that every dependency, with the extras, has a wheel for each system and Python that Overflight supports.

It needs uv and the package index, and installs nothing.
"""

import os
import subprocess
import sys
from itertools import product
from pathlib import Path

from uv import find_uv_bin

PYTHONS = ("3.11", "3.12", "3.13", "3.14")
SYSTEMS = {
    "Windows on x86-64": "x86_64-pc-windows-msvc",
    "macOS 14 on Apple silicon": "aarch64-apple-darwin",
    "Linux on x86-64, glibc 2.28": "x86_64-manylinux_2_28",
    "Linux on Arm, glibc 2.39": "aarch64-manylinux_2_39",
}
_PROJECT = Path(__file__).parents[1] / "pyproject.toml"


def why_unresolved(system: str, python: str) -> str | None:
    wanted = [str(_PROJECT), "--extra=gpu", "--extra=dask", f"--python-platform={system}", f"--python-version={python}"]
    manner = ["--only-binary=:all:", "--no-python-downloads", "--system-certs", "--quiet"]
    result = subprocess.run(
        [find_uv_bin(), "pip", "compile", *wanted, *manner],
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"},
        capture_output=True,
        encoding="utf-8",
    )
    return result.stderr if result.returncode else None


def main() -> int:
    failed = False
    for (title, system), python in product(SYSTEMS.items(), PYTHONS):
        problem = why_unresolved(system, python)
        print(f"{title}, Python {python}: {problem or 'resolves'}", flush=True)
        failed |= problem is not None
    return failed


if __name__ == "__main__":
    sys.exit(main())
