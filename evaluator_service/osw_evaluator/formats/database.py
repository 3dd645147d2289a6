"""SQLite databases."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from osw_evaluator.judgement import TaskError, UnreadableError

MAX_ROWS = 1_000_000
MAX_VALUE_BYTES = 16 * 2**20
MAX_SECONDS = 30

_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}


def query(path: Path, sql: str, *, limit: int = MAX_ROWS) -> list[Any]:
    """Up to `limit` rows of a query. Nothing is written, and no other file is opened."""
    if path.stat().st_size == 0:
        raise UnreadableError(path, "is empty")
    # A write-ahead log beside the file holds its newest changes.
    mode = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
    deadline = time.monotonic() + MAX_SECONDS
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)) as database:
        database.text_factory = lambda data: data.decode(errors="replace")
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
        database.set_authorizer(lambda act, *_: sqlite3.SQLITE_OK if act in _READING else sqlite3.SQLITE_DENY)
        database.set_progress_handler(lambda: time.monotonic() > deadline, 100_000)
        try:
            return database.execute(sql).fetchmany(limit)
        except (sqlite3.Error, UnicodeDecodeError) as error:  # A message may quote corrupt bytes.
            if time.monotonic() > deadline:
                raise TimeoutError(f"A query of {path.name} took more than {MAX_SECONDS} s.") from None
            if _is_fault_of_query(error):
                raise TaskError(f"{sql!r} must be one SELECT statement ({error}).") from None
            raise UnreadableError(path, f"is not the expected database ({error})") from None


def _is_fault_of_query(error: Exception) -> bool:
    # Check both code and message: a missing table has bad syntax's code, and a corrupt schema its words.
    if getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_AUTH):
        return any(words in str(error) for words in ("syntax error", "not authorized", "incomplete input"))
    return isinstance(error, sqlite3.ProgrammingError)
