"""Every edit of a project, in order and on disk. Undo only moves a mark, so it works after a restart too."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import shapely

from ..errors import OverflightError
from ..storage.stored import decode
from ..vectors.wkb import read_shapes
from .corrections import Corrections, DefineClass, Edit, Merge, Paint, Reshape
from .database import Database

_SCHEMA = """CREATE TABLE IF NOT EXISTS steps (
    number INTEGER PRIMARY KEY, title TEXT NOT NULL, edits TEXT NOT NULL, undone INTEGER NOT NULL DEFAULT 0)"""
_FARTHEST_PX = 1e12


def _shape_from_hex(kind: type, text: Any) -> Any:
    return read_shapes([bytes.fromhex(text)])[0]


def _check(edits: Sequence[Edit]) -> None:
    """Every edit, undone or not, builds only on those before it."""
    classes, merged, paints = set[str](), set[str](), set[tuple[str, str]]()
    for edit in edits:
        if isinstance(edit, DefineClass):
            sound = bool(re.fullmatch("#[0-9a-fA-F]{6}", edit.colour))
            classes.add(edit.class_id)
        elif isinstance(edit, Merge):
            merged.add(edit.class_id)
            sound = edit.class_id in classes and edit.into in classes and edit.into not in merged
        elif isinstance(edit, Paint):
            sound = edit.class_id is None or edit.class_id in classes
            paints.add((edit.image, edit.id))
        else:
            sound = (edit.image, edit.paint_id) in paints
        if not sound:
            raise ValueError("an edit does not fit those before it")
    corners = shapely.get_coordinates([edit.shape for edit in edits if isinstance(edit, Paint | Reshape)])
    if not (np.abs(corners) < _FARTHEST_PX).all():
        raise ValueError("a shape lies nowhere")


class Journal:
    """A step is what one Undo takes back. Nothing changes in memory unless it is saved."""

    def __init__(self, path: Path) -> None:
        self._database = Database(path, _SCHEMA, durable=True)
        with self._database.transaction() as connection:
            rows = connection.execute("SELECT number, title, edits, undone FROM steps ORDER BY number").fetchall()
        try:
            if [row[0] for row in rows] != list(range(len(rows))):
                raise ValueError("a step is missing")
            self._steps: list[tuple[str, Sequence[Edit]]] = [
                (str(title), decode(edits, list[Edit], _shape_from_hex)) for _, title, edits, _ in rows
            ]
            _check([edit for _, edits in self._steps for edit in edits])
            self._move_to(sum(not undone for *_, undone in rows))
        except ValueError as error:
            self._database.close()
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
