"""The desktop's files, read and written in pieces."""

import errno
import math
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from osw import errors
from osw._core.atomic import atomic_writer
from osw.folders.packing import pack, walk
from osw.folders.unpacking import Unpacker
from osw.rpc import CHUNK_BYTES
from osw.v1.file_pb2 import FileInfo, FolderPiece

MAX_ENTRIES = 100_000

_ERRORS: dict[int | None, type[errors.OswError]] = {
    errno.ENOENT: errors.NotFoundError,
    errno.ENOTDIR: errors.NotFoundError,
    errno.EACCES: errors.PermissionDeniedError,
    errno.EPERM: errors.PermissionDeniedError,
    errno.EROFS: errors.PermissionDeniedError,
    errno.ENOSPC: errors.LimitError,
    errno.EDQUOT: errors.LimitError,
    errno.EFBIG: errors.LimitError,
    errno.ENAMETOOLONG: errors.InvalidArgumentError,
}


def resolve(path: str) -> Path:
    """The absolute form of a path that may start from the user's home."""
    if not path or "\0" in path:
        raise errors.InvalidArgumentError(f"{path!r} is not a path; name a file in the desktop.")
    return Path.home() / os.path.expanduser(path)  # noqa: PTH111  (Path's raises for "~lock.docx")


def read(path: str) -> Iterator[bytes]:
    # Without O_NONBLOCK, opening a named pipe would wait for a writer.
    with (
        _reported("read", path) as target,
        open(target, "rb", 0, opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file,
    ):
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            raise errors.PreconditionError(f"{target} is a device or a pipe, not a file.")
        while piece := file.read(CHUNK_BYTES):
            yield piece


def write(path: str, pieces: Iterable[bytes], size: int, *, executable: bool) -> None:
    """Make or replace a file, or the file that a link points to. One that is replaced keeps its mode."""
    with _reported("write", path) as given:
        target = Path(os.path.realpath(given))
        if target.exists() and not target.is_file():
            raise errors.PreconditionError(f"{given} is a folder or a device; give the file's own path.")
        with atomic_writer(target, 0o777 if executable else 0o666, durable=False) as file:
            with suppress(FileNotFoundError):
                os.fchmod(file.fileno(), stat.S_IMODE(target.stat().st_mode) | (0o111 if executable else 0))
            for piece in pieces:
                file.write(piece)
                if file.tell() > size:
                    break
            if file.tell() != size:
                raise errors.InvalidArgumentError(
                    f"{given} was to have {size:,} bytes but {file.tell():,} came, so it was not written."
                )


def read_folder(path: str) -> Iterator[list[FolderPiece]]:
    """Yield all that a folder holds, a message's worth at a time."""
    with _reported("read", path, name_the_entry=True) as folder:
        yield from pack(walk(folder, follow_folders=False))


def write_folder(path: str, pieces: Iterable[FolderPiece]) -> None:
    """Add entries to a folder, which is made if it is not there."""
    with _reported("write", path, name_the_entry=True) as folder:
        Unpacker(folder, trusted=True, max_bytes=math.inf).unpack(pieces)


def describe(path: str) -> FileInfo:
    with _reported("find", path) as target:
        return _info(target.name, target.stat())


def entries(path: str) -> list[FileInfo]:
    """A folder's entries, by name. A link is described by its target, and a broken one by itself."""
    with _reported("list", path) as folder, os.scandir(folder) as listing:
        found = sorted(islice(listing, MAX_ENTRIES + 1), key=lambda entry: entry.name)
    if len(found) > MAX_ENTRIES:
        raise errors.LimitError(f"{folder} has more than {MAX_ENTRIES:,} entries, too many to list.")
    described = []
    for entry in found:
        with suppress(OSError):
            resolves = os.path.exists(entry)  # noqa: PTH110
            described.append(_info(entry.name, entry.stat(follow_symlinks=resolves)))
    return described


def _info(name: str, status: os.stat_result) -> FileInfo:
    return FileInfo(
        name=os.fsencode(name).decode(errors="replace"),
        directory=stat.S_ISDIR(status.st_mode),
        size=status.st_size,
        modified_time=status.st_mtime,
        executable=stat.S_ISREG(status.st_mode) and bool(status.st_mode & stat.S_IXUSR),
    )


@contextmanager
def _reported(verb: str, path: str, *, name_the_entry: bool = False) -> Iterator[Path]:
    target = resolve(path)
    try:
        yield target
    except OSError as error:
        kind = _ERRORS.get(error.errno, errors.PreconditionError)
        culprit = (name_the_entry and error.filename) or target
        raise kind(f"Cannot {verb} {culprit} in the desktop: {error.strerror}.") from None
