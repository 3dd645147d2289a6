"""A lock between threads, processes and homes that honours the current scope."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from osw._core.file_lock import holding_file
from osw._core.home import cache_dir


@contextmanager
def exclusively(subject: Path) -> Iterator[None]:
    """Wait until nobody else is working on this file or folder."""
    name = hashlib.sha256(bytes(subject.resolve())).hexdigest()[:16]
    with holding_file(cache_dir() / "locks" / name):
        yield
