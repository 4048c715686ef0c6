"""Locks between processes. SQLite's work on every system, and end with the process, however that ends."""

import sqlite3
from contextlib import closing
from pathlib import Path

from .sqlite_files import check_journal_of


def take_lock(path: Path) -> sqlite3.Connection | None:
    """None while another holds it. Closing the result lets go. Raises ``sqlite3.Error`` where nothing can be locked."""
    connection = sqlite3.connect(path, timeout=0, check_same_thread=False)
    try:
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        connection.close()
        if _is_busy(error):
            return None
        raise
    return connection


def is_in_use(database: Path) -> bool:
    """Whether another program is amid a transaction on it, or holds it open with a write-ahead log, as QGIS does."""
    check_journal_of(database)
    try:
        with closing(sqlite3.connect(database, timeout=1)) as connection:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        return _is_busy(error)
    return False


def _is_busy(error: sqlite3.Error) -> bool:
    return error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
