"""Reading zip files within limits: workbooks, documents, decks, books and plain archives."""

import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import BinaryIO
from zipfile import BadZipFile, ZipFile

from osw_evaluator.judgement import UnreadableError

MAX_MEMBERS = 20_000
MAX_UNPACKED_BYTES = 512 * 2**20

# What zipfile raises for a damaged archive or member.
_DAMAGE = (BadZipFile, zlib.error, lzma.LZMAError, EOFError, UnicodeDecodeError, NotImplementedError)


@contextmanager
def open_zip(path: Path, kind: str = "a zip archive") -> Iterator[ZipFile]:
    """Open a container whose members are within the limits; `kind` is what it should be, such as "a deck".

    Damage that only shows when a member is read inside the block is an UnreadableError too. The
    limits rest on the declared sizes, which is enough: zipfile never unpacks more than is declared.
    """
    with path.open("rb") as file, damage_as_unreadable(path):
        yield _checked_archive(path, file, kind)


class Container:
    """A zip file that is within the limits, held in memory so that its members can be read at any time."""

    def __init__(self, path: Path, kind: str) -> None:
        if path.stat().st_size > MAX_UNPACKED_BYTES:
            raise UnreadableError(path, f"is larger than {MAX_UNPACKED_BYTES // 2**20} MiB")
        self.path = path
        self.kind = kind
        self.content = path.read_bytes()
        self._archive = _checked_archive(path, BytesIO(self.content), kind)
        self._spellings = {_folded(name): name for name in self._archive.namelist()}

    def __contains__(self, name: str) -> bool:
        return name in self._archive.NameToInfo

    def spelling(self, name: str) -> str | None:
        """The name of the member that is called this, though perhaps in another case or with backslashes."""
        return name if name in self else self._spellings.get(_folded(name))

    def read(self, name: str) -> bytes:
        if name not in self:
            raise UnreadableError(self.path, f"is not {self.kind}: it has no {name}")
        with damage_as_unreadable(self.path):
            return self._archive.read(name)


def _folded(name: str) -> str:
    return name.lower().replace("\\", "/")


@contextmanager
def damage_as_unreadable(path: Path) -> Iterator[None]:
    """Turn the damage that zipfile meets inside the block into an UnreadableError."""
    try:
        yield
    except (*_DAMAGE, OSError) as error:
        if isinstance(error, OSError) and error.errno:  # A real disk error; bzip2's OSError has no errno.
            raise
        raise UnreadableError(path, f"is damaged ({error})") from error


def _checked_archive(path: Path, file: BinaryIO, kind: str) -> ZipFile:
    try:
        archive = ZipFile(file)
    except (*_DAMAGE, ValueError) as error:
        problem = "is empty" if path.stat().st_size == 0 else f"is not {kind}, or is cut short"
        raise UnreadableError(path, problem) from error
    _check_members(path, archive)
    return archive


def _check_members(path: Path, archive: ZipFile) -> None:
    members = archive.infolist()
    if len(members) > MAX_MEMBERS:
        raise UnreadableError(path, f"has more than {MAX_MEMBERS:,} members")
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise UnreadableError(path, f"unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MiB")
    if any(member.flag_bits & 1 for member in members):
        raise UnreadableError(path, "is protected by a password")
    if any(member.header_offset < 0 for member in members):
        raise UnreadableError(path, "is damaged (a member lies outside the file)")
