"""The SQLite files of a project."""

import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import RLock

from ..errors import OverflightError
from ..storage.sqlite_files import has_only


class Database:
    """One connection that threads take in turn. With ``durable``, a commit also outlives a power cut."""

    def __init__(self, path: Path, schema: str, *, durable: bool) -> None:
        self._path, self._lock = path, RLock()
        try:
            self._connection = sqlite3.connect(path, timeout=20, check_same_thread=False)
        except sqlite3.Error as error:
            raise self._failure(error) from error
        # A connection refers to itself, so it would stay open until a collection, and Windows deletes no open file.
        weakref.finalize(self, self._connection.close)
        try:
            with self.transaction() as connection:
                if not has_only(connection, schema):
                    raise OverflightError(f"{path} is damaged (it holds tables or views that Overflight never makes).")
                connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                connection.executescript(schema)
        except OverflightError:
            self.close()
            raise

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All of it is on disk afterwards, or none."""
        try:
            with self._lock, self._connection:
                yield self._connection
        except sqlite3.Error as error:
            raise self._failure(error) from error

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _failure(self, error: sqlite3.Error) -> OverflightError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        # Text that is not UTF-8 fails in Python, and so has no code.
        undecodable = not code and isinstance(error, sqlite3.OperationalError)
        if undecodable or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return OverflightError(f"{self._path} is damaged; restore it from a backup.")
        if not self._path.parent.is_dir():
            return OverflightError(f"{self._path.parent} is gone; put the folder or its disk back, and try again.")
        return OverflightError(
            f"Could not save to {self._path.parent} ({error}); check that the disk has room and can be written to. "
            "What was saved before is whole."
        )
