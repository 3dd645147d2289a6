"""A lock between threads and processes. Waiting for it stops when the current scope ends."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from osw._core.home import cache_dir
from osw.scope import current_scope


@contextmanager
def holding_file(path: Path) -> Iterator[None]:
    """Hold the lock file for the block, which may end in another thread than it began in."""
    lock = FileLock(path, thread_local=False)
    while not lock.is_locked:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            current_scope().sleep(0.02)
    try:
        yield
    finally:
        lock.release()


@contextmanager
def exclusively(subject: Path) -> Iterator[None]:
    """Wait until nobody else is working on this file or folder."""
    name = hashlib.sha256(bytes(subject.resolve())).hexdigest()[:16]
    with holding_file(cache_dir() / "locks" / name):
        yield
