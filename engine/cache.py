"""Where derived files are kept. Everything there can be deleted and is made again when needed."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("OVERFLIGHT_CACHE") or user_cache_path("overflight", appauthor=False)) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
