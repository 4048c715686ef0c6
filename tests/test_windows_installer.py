"""The installer's own logic, in PowerShell for Linux, with stand-ins for uv, Python, shortcuts and the registry."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32" or not shutil.which("pwsh"), reason="needs pwsh, off Windows")

ROOT = Path(__file__).parents[1]
PROGRAM = """#!/bin/sh
echo "${PYTHONHOME:-clean} $*" >> "$USERPROFILE/calls"
case "$*" in
*"${FAIL:-never fails}"*) exit 1 ;;
"python install"*) mkdir -p "$5/cpython-3.11.9" && cp "$0" "$5/cpython-3.11.9/python.exe" ;;
"-I -m venv"*) mkdir -p "$5/Scripts" "$5/Lib/site-packages/overflight-1.2.dist-info" && cp "$0" "$5/Scripts" ;;
esac
"""


class Machine:
    def __init__(self):
        self.home = Path("Ñandú [O'Neil]").absolute()
        self.folder = self.home / "Local/Programs/Overflight"
        self.menu = self.home / "Roaming/Microsoft/Windows/Start Menu/Programs/Overflight"
        self.entry = self.home / "Software/Microsoft/Windows/CurrentVersion/Uninstall/Overflight"
        (self.home / "System32").mkdir(parents=True)
        Path("uv.exe").write_text(PROGRAM)
        Path("uv.exe").chmod(0o755)
        with zipfile.ZipFile("uv.zip", "w") as archive:
            archive.write("uv.exe")

    def run(self, *options, script=ROOT / "packaging/windows/install.ps1", fail=""):
        folders = {"USERPROFILE": "", "SystemRoot": "", "LOCALAPPDATA": "Local", "APPDATA": "Roaming"}
        variables = {name: str(self.home / folder) for name, folder in folders.items()}
        variables |= {"UV_ZIP": str(Path("uv.zip").absolute()), "FAIL": fail, "PYTHONHOME": "QGIS"}
        command = ["pwsh", "-NoProfile", "-File", ROOT / "tests/support/pretend_windows.ps1", script, *options]
        result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
        assert bool(result.returncode) == bool(result.stderr)
        return result.stderr

    @property
    def calls(self):
        return (self.home / "calls").read_text()

    def environment(self):
        """The only one, which is what the shortcut and the command start."""
        (found,) = self.folder.glob("env-*")
        shortcut = json.loads((self.menu / "Overflight.lnk").read_text())
        assert (shortcut["TargetPath"], shortcut["Arguments"]) == (f"{found}/Scripts/pythonw.exe", "-I -m overflight")
        assert found.name in (self.folder / "bin/overflight.cmd").read_text()
        return found


def test_install_failed_upgrade_upgrade_and_uninstall():
    machine = Machine()
    assert not machine.run()
    first = machine.environment()
    assert f" {ROOT}[dask] " in machine.calls and "QGIS" not in machine.calls
    assert '{"DisplayVersion":"1.2"}' in machine.entry.read_text()

    assert "doctor" in machine.run(fail="doctor") and machine.environment() == first

    (machine.home / "System32/nvcuda.dll").touch()
    Path("overflight-1.2.whl").touch()
    assert not machine.run("overflight-1.2.whl")
    assert machine.environment() != first and f" {Path.cwd()}/overflight-1.2.whl[dask,gpu] " in machine.calls

    assert not machine.run("-Uninstall", script=machine.folder / "overflight-setup.ps1")
    assert not any(path.exists() for path in (machine.folder, machine.menu, machine.entry))


def test_a_folder_with_other_files_is_neither_used_nor_deleted():
    machine = Machine()
    for options in ([], ["-Uninstall"]):
        assert "did not put there" in machine.run("-Folder", str(machine.home), *options)
    assert "not a checkout" in machine.run("missing.whl") and not machine.folder.exists()
    assert (machine.home / "System32").exists()
