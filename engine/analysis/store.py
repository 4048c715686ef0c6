"""The analyses of one image of a project, in the project's folder ``analysis/IMAGE``."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import structs

from ..errors import OverflightError
from ..storage.outputs import staged
from ..storage.servers import note_server, withheld
from ..storage.stored import decode, read_bounded
from .result import RESULT_ENDING, Result, load_result
from .shift import Shift
from .verdicts import Verdict

Stored = TypeVar("Stored")

_MOST_BYTES = 128 * 2**20


def _as_path(_: type, text: Any) -> Path:
    if not isinstance(text, str) or "\0" in text:
        raise ValueError("it is no path")
    return Path(withheld(text))


def _as_text(path: Path) -> str:
    return note_server(os.fspath(path))


@dataclass(frozen=True)
class Store:
    project: Path
    image: str

    def path(self, name: str) -> Path:
        if not self.image.replace("-", "").isalnum():
            raise OverflightError(f"{self.project.name} is damaged (an image's id is not a plain name).")
        return self.project / "analysis" / self.image / (name if name.endswith(RESULT_ENDING) else f"{name}.json")

    def read(self, name: str, kind: type[Stored]) -> Stored | None:
        path = self.path(name)
        if not path.is_file():
            return None
        try:
            return decode(read_bounded(path, _MOST_BYTES, "an analysis's settings"), kind, _as_path)
        except ValueError as error:
            raise OverflightError(f"{path} is damaged; restore it from a backup, or delete it.") from error

    def write(self, name: str, value: Any) -> None:
        """None removes it."""
        if value is None:
            self.path(name).unlink(missing_ok=True)
            return
        with staged(self.path(name), overwrite=True) as draft, draft.open("wb") as file:
            file.write(msgspec.json.encode(value, enc_hook=_as_text))
            file.flush()
            os.fsync(file.fileno())

    @property
    def shift(self) -> Shift | None:
        return self.read("shift", Shift)

    def verdicts(self, kind: str) -> list[Verdict]:
        return self.read(f"{kind}-verdicts", list[Verdict]) or []

    def add_verdict(self, kind: str, verdict: Verdict) -> None:
        others = [each for each in self.verdicts(kind) if (each.x, each.y) != (verdict.x, verdict.y)]
        self.write(f"{kind}-verdicts", [*others, verdict])

    def keep(self, kind: str, result: Result) -> None:
        """Inputs inside the project are noted relative to it, so that it can be moved."""
        inputs = [
            structs.replace(each, path=Path(each.path).relative_to(self.project).as_posix())
            if Path(each.path).is_relative_to(self.project)
            else each
            for each in result.inputs
        ]
        structs.replace(result, inputs=inputs).save(self.path(kind + RESULT_ENDING), overwrite=True)

    def has_result(self, kind: str) -> bool:
        return self.path(kind + RESULT_ENDING).is_file()

    def kept(self, kind: str) -> Result | None:
        if not self.has_result(kind):
            return None
        result = load_result(self.path(kind + RESULT_ENDING))
        result.inputs = [structs.replace(each, path=str(self.project / each.path)) for each in result.inputs]
        return result
