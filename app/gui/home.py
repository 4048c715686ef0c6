"""The user's own folder: settings, the log, and projects that have no name yet."""

import os
from pathlib import Path

from platformdirs import user_data_path
from PySide6.QtCore import QSettings

_MOST_RECENT = 12


def home() -> Path:
    folder = Path(os.environ.get("OVERFLIGHT_HOME") or user_data_path("overflight", appauthor=False)).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def log_path() -> Path:
    return home() / "overflight.log"


def unnamed_projects() -> Path:
    return home() / "projects"


def settings() -> QSettings:
    return QSettings(str(home() / "settings.ini"), QSettings.Format.IniFormat)


def recent_projects() -> list[Path]:
    lines = str(settings().value("recent", "")).splitlines()
    return [path for path in map(Path, lines) if path.is_dir()]


def remember_project(folder: Path) -> None:
    folders = [folder, *(each for each in recent_projects() if each != folder)]
    settings().setValue("recent", "\n".join(map(str, folders[:_MOST_RECENT])))
