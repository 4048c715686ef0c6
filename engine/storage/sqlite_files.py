"""What an SQLite file from someone else can do besides holding data, and the checks against that."""

import os
import sqlite3
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import IO

from ..errors import OverflightError

JOURNAL_ENDING = "-journal"
_MARK = bytes.fromhex("d9d505f920a163d7")


def check_journal(name: str, journal: IO[bytes]) -> None:
    """A journal may end with the name of any other file, which SQLite then deletes. One left by a crash does not."""
    journal.seek(max(journal.seek(0, os.SEEK_END) - len(_MARK), 0))
    if journal.read() == _MARK:
        raise OverflightError(f"{name} would make SQLite delete another file; remove it and try again.")


def check_journal_of(database: Path) -> None:
    """Before the database is opened."""
    with suppress(FileNotFoundError), Path(f"{database}{JOURNAL_ENDING}").open("rb") as journal:
        check_journal(journal.name, journal)


def has_only(connection: sqlite3.Connection, schema: str) -> bool:
    """Views, triggers and computed columns would run the sender's SQL, which need never end."""
    return _definitions(connection) <= _defined_by(schema)


@cache
def _defined_by(schema: str) -> set[str]:
    with closing(sqlite3.connect(":memory:")) as connection:
        # A database browser may have added the tables of statistics.
        connection.executescript(f"{schema}; ANALYZE")
        return _definitions(connection)


def _definitions(connection: sqlite3.Connection) -> set[str]:
    return {" ".join(str(sql).split()) for (sql,) in connection.execute("SELECT sql FROM sqlite_master") if sql}
