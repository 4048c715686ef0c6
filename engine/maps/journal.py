"""Every edit of a project, in order and on disk. Undo only moves a mark, so it works after a restart too."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import shapely

from ..errors import OverflightError
from .corrections import Corrections, Edit
from .database import Database

_SCHEMA = """CREATE TABLE IF NOT EXISTS steps (
    number INTEGER PRIMARY KEY, title TEXT NOT NULL, edits TEXT NOT NULL, undone INTEGER NOT NULL DEFAULT 0)"""


def _shape_from_hex(kind: type, text: Any) -> Any:
    return shapely.from_wkb(text)


class Journal:
    """A step is what one Undo takes back. Nothing changes in memory unless it is saved."""

    def __init__(self, path: Path) -> None:
        self._database = Database(path, _SCHEMA, durable=True)
        with self._database.transaction() as connection:
            rows = connection.execute("SELECT title, edits, undone FROM steps ORDER BY number").fetchall()
        decoder = msgspec.json.Decoder(list[Edit], dec_hook=_shape_from_hex)
        try:
            self._steps: list[tuple[str, Sequence[Edit]]] = [(title, decoder.decode(edits)) for title, edits, _ in rows]
            self._move_to(sum(not undone for *_, undone in rows))
        except (KeyError, ValueError, shapely.errors.ShapelyError) as error:
            raise OverflightError(f"{path} is damaged; restore it from a backup.") from error

    @property
    def empty(self) -> bool:
        return not self._steps

    @property
    def undo_title(self) -> str | None:
        return self._steps[self._done - 1][0] if self._done else None

    @property
    def redo_title(self) -> str | None:
        return self._steps[self._done][0] if self._done < len(self._steps) else None

    def record(self, title: str, edits: Sequence[Edit]) -> None:
        text = msgspec.json.encode(edits, enc_hook=lambda shape: shapely.to_wkb(shape, hex=True)).decode()
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM steps WHERE number >= ?", (self._done,))
            connection.execute("INSERT INTO steps (number, title, edits) VALUES (?, ?, ?)", (self._done, title, text))
        self._steps[self._done :] = [(title, edits)]
        self._move_to(self._done + 1)

    def undo(self) -> None:
        if self.undo_title is not None:
            self._mark(self._done - 1, undone=True)

    def redo(self) -> None:
        if self.redo_title is not None:
            self._mark(self._done, undone=False)

    def close(self) -> None:
        self._database.close()

    def _mark(self, number: int, *, undone: bool) -> None:
        with self._database.transaction() as connection:
            connection.execute("UPDATE steps SET undone = ? WHERE number = ?", (undone, number))
        self._move_to(number + (not undone))

    def _move_to(self, done: int) -> None:
        self._done = done
        self.corrections = Corrections.after(edit for _, edits in self._steps[:done] for edit in edits)
