"""Where a thorough run keeps its checkpoint: in the cache, under a name that the same run finds again."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import time

from ...engine.storage.cache import cache_folder
from .starts import Start

_KEPT_S = 7 * 24 * 3600


@contextmanager
def run_folder(start: Start, minutes: float) -> Iterator[Path]:
    """It is removed when the run ends well, or a week after it was given up."""
    runs, labelled = cache_folder("training"), start.survey.labelled
    for old in runs.iterdir():
        if old.stat().st_mtime < time() - _KEPT_S:
            shutil.rmtree(old, ignore_errors=True)
    images = [place.key for place in start.survey.places]
    digest = hashlib.sha256(repr((start.card, start.survey.legend, images, minutes)).encode())
    for array in (labelled.labels, labelled.places, labelled.features):
        digest.update(array.tobytes())
    folder = runs / digest.hexdigest()[:24]
    folder.mkdir(exist_ok=True)
    try:
        yield folder
    except BaseException:
        if not any(folder.glob("*.safetensors")):
            shutil.rmtree(folder, ignore_errors=True)
        raise
    shutil.rmtree(folder, ignore_errors=True)
