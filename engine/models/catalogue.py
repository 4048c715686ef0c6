"""Models by name or by file."""

import os
from pathlib import Path

from ...resources import FOLDER
from ..errors import OverflightError
from ..storage.servers import note_server
from .model import Model
from .ofmodel import OfModel

DEFAULT_MODEL = "land-cover"
MODEL_ENDINGS = (".ofmodel", ".onnx")


def bundled_names() -> list[str]:
    """The default comes first."""
    names = (path.stem for path in (FOLDER / "models").glob("*.ofmodel"))
    return sorted(names, key=lambda name: (not name.startswith(DEFAULT_MODEL), name))


def is_model(path: Path) -> bool:
    return path.suffix.lower() in MODEL_ENDINGS or (str(path).lower() in bundled_names() and not path.exists())


def open_model(name: str | Path = DEFAULT_MODEL) -> Model:
    """A bundled model by name, an ``.ofmodel`` file or an ``.onnx`` file."""
    if (key := str(name).lower()) in bundled_names():
        return OfModel(FOLDER / "models" / f"{key}.ofmodel")
    path = Path(name)
    if not os.path.isfile(path):  # noqa: PTH113 - it also takes text that is no name
        raise OverflightError(f"There is no model '{name}'; give a file or one of {', '.join(bundled_names())}.")
    if path.suffix.lower() not in MODEL_ENDINGS:
        raise OverflightError(f"{path.name} is not a model; Overflight opens .ofmodel and .onnx files.")
    note_server(path.absolute())
    if path.suffix.lower() == ".onnx":
        from .onnx_import import OnnxModel

        return OnnxModel(path)
    return OfModel(path)
