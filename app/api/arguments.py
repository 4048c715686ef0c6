"""The kinds of argument that the API's functions share."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Literal

File = str | PathLike[str]
Device = Literal["auto", "cpu", "cuda"]


def optional_path(file: File | None) -> Path | None:
    return None if file is None else Path(file)


def several_paths(files: File | Sequence[File]) -> list[Path]:
    return [Path(files)] if isinstance(files, str | PathLike) else [Path(file) for file in files]
