"""Writing a file so that a crash leaves the old one or the new one, never a part."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

PARTIAL_SUFFIX = ".osw-partial"


@contextmanager
def atomic_writer(path: Path, mode: int = 0o666, *, durable: bool = True) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` if the block ends without an error.

    `durable` also waits for the disk, so that the file survives a power cut.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}{PARTIAL_SUFFIX}")
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes | str, mode: int = 0o666) -> None:
    """Replace `path` with `data`; text is written as UTF-8."""
    with atomic_writer(path, mode) as file:
        file.write(data.encode() if isinstance(data, str) else data)


@contextmanager
def output_writer(path: Path) -> Iterator[BinaryIO]:
    """Write to a path that the user named: through a link, into a pipe or a device, or else atomically.

    A file that is there keeps its mode.
    """
    mode = path.stat().st_mode if path.exists() else None
    if mode is None:
        with atomic_writer(Path(os.path.realpath(path)), durable=False) as file:
            yield file
    elif stat.S_ISREG(mode):
        with atomic_writer(path.resolve(), 0o600, durable=False) as file:
            yield file
            Path(file.name).chmod(mode & 0o777)
    else:
        with path.open("wb") as file:
            yield file
