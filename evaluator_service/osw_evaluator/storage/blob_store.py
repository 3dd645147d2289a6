"""A store of files that are named by their SHA-256, with a limit on its total size."""

import hashlib
import os
import re
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from osw._core.atomic import PARTIAL_SUFFIX, atomic_writer
from osw.errors import InvalidArgumentError, LimitError, NotFoundError
from osw.rpc.blobs import MAX_BLOB_BYTES, sha256_of

CAPACITY_BYTES = 8 * 2**30
# A task's files must outlast its episode, however much evidence other episodes add meanwhile.
TASK_SECONDS = 24 * 3600
_BLOCK = 2**16  # This is added to each blob's size, which limits their number too.


class BlobStore:
    """A blob's modification time is set to its expiry. When space is short, the earliest are deleted."""

    def __init__(self, folder: Path, capacity: int = CAPACITY_BYTES) -> None:
        self._folder = folder
        self._capacity = capacity
        self._lock = threading.Lock()
        self._used: int | None = None
        folder.mkdir(parents=True, exist_ok=True)
        for partial in folder.glob(f".*{PARTIAL_SUFFIX}"):
            partial.unlink()

    def has(self, sha256: str, wanted_for: float = 0) -> bool:
        path = self._path(sha256)
        try:
            until = max(path.stat().st_mtime, time.time() + wanted_for)
            os.utime(path, (until, until))
        except FileNotFoundError:
            return False
        return True

    def get(self, sha256: str, wanted_for: float = 0) -> Path:
        if not self.has(sha256, wanted_for):
            raise NotFoundError(f"The evaluator has no blob {sha256}; upload it through BlobService.")
        return self._path(sha256)

    def write(self, sha256: str, pieces: Iterable[bytes]) -> None:
        path, digest, size = self._path(sha256), hashlib.sha256(), 0
        with atomic_writer(path) as file:
            for piece in pieces:
                size += len(piece)
                if size > MAX_BLOB_BYTES:
                    raise LimitError(f"A blob is at most {MAX_BLOB_BYTES:,} bytes.")
                digest.update(piece)
                file.write(piece)
            if digest.hexdigest() != sha256:
                raise InvalidArgumentError(f"The bytes sent do not have the hash {sha256}; send them again.")
        self._make_room(path, size)

    def adopt(self, file: Path) -> str:
        """Move in a file of the same file system, and return its hash."""
        sha256, size = sha256_of(file), file.stat().st_size
        self._make_room(file.replace(self._path(sha256)), size)
        return sha256

    def _path(self, sha256: str) -> Path:
        if not re.fullmatch("[0-9a-f]{64}", sha256):
            raise InvalidArgumentError(f"{sha256[:80]!r} is not a SHA-256 hash in lower-case hex.")
        return self._folder / sha256

    def _make_room(self, newest: Path, size: int) -> None:
        with self._lock:
            if self._used is not None and self._used + size + _BLOCK <= self._capacity:
                self._used += size + _BLOCK
                return
            blobs = [(path.stat(), path) for path in self._folder.glob("[0-9a-f]*")]
            self._used = sum(stat.st_size + _BLOCK for stat, _ in blobs)
            for stat, path in sorted(blobs, key=lambda blob: blob[0].st_mtime):
                if self._used <= 0.8 * self._capacity:
                    break
                if path != newest:
                    with suppress(PermissionError):  # Windows keeps a file that is being read.
                        path.unlink()
                        self._used -= stat.st_size + _BLOCK
