"""Zip and tar archives. A member's name is never used as a path."""

import lzma
import posixpath
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from osw_evaluator.formats.zipped import MAX_MEMBERS, MAX_UNPACKED_BYTES, open_zip
from osw_evaluator.judgement import UnreadableError


@contextmanager
def unpacked(path: Path) -> Iterator[dict[str, Path]]:
    """The archive's files by name, each copied to a temporary file until the block ends."""
    with path.open("rb") as file:
        members = _zip_members if file.read(2) == b"PK" else _tar_members
    with tempfile.TemporaryDirectory() as folder:
        files = {}
        for number, (name, content) in enumerate(members(path)):
            suffix = posixpath.splitext(name)[1]
            copy = Path(folder, f"{number}{suffix[:10] if suffix[1:].isalnum() else ''}")
            copy.write_bytes(content)
            files[posixpath.normpath(name)] = copy
        yield files


def _zip_members(path: Path) -> Iterator[tuple[str, bytes]]:
    with open_zip(path) as archive:
        for member in archive.infolist():
            if not member.is_dir():
                yield member.filename, archive.read(member)


def _tar_members(path: Path) -> Iterator[tuple[str, bytes]]:
    try:
        with tarfile.open(path) as archive:
            total = 0
            for count, member in enumerate(archive, 1):
                total += member.size
                if count > MAX_MEMBERS:
                    raise UnreadableError(path, f"has more than {MAX_MEMBERS:,} members")
                if total > MAX_UNPACKED_BYTES:
                    raise UnreadableError(path, f"unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MiB")
                if not member.isdir():
                    # A link is not followed; it counts as an empty file.
                    content = archive.extractfile(member) if member.isfile() else None
                    yield member.name, content.read() if content else b""
    except (tarfile.TarError, EOFError, OSError, ValueError, zlib.error, lzma.LZMAError) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        problem = "is not a zip or tar archive, or is cut short" if path.stat().st_size else "is empty"
        raise UnreadableError(path, problem) from error
