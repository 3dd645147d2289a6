"""A lock between threads, processes and homes that honours the current scope."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from osw.home import cache_dir
from osw.scope import current_scope


@contextmanager
def exclusively(subject: Path) -> Iterator[None]:
    """Wait until nobody else is working on this file or folder."""
    name = hashlib.sha256(bytes(subject.resolve())).hexdigest()[:16]
    lock = FileLock(cache_dir() / "locks" / name)
    while not lock.is_locked:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            current_scope().sleep(0.02)
    try:
        yield
    finally:
        lock.release()
