"""Turns the pieces of a stream, which may come from a hostile desktop, into a folder on disk."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from osw._core.atomic import output_writer
from osw.errors import InvalidArgumentError, LimitError, PreconditionError
from osw.folders.packing import stays_inside
from osw.v1.file_pb2 import FolderPiece

MAX_ENTRIES = 1_000_000
MAX_NAME_BYTES = 128 * 2**20  # This is for all paths and links together, which are held in memory.
MAX_PATH_BYTES = 4096

Progress = Callable[[int, int], object]
"""It is called with how many files and how many bytes have been copied so far."""


@dataclass
class Copied:
    """What became of a folder's entries, by their paths within it."""

    files: list[str] = field(default_factory=list)
    """The files and links that were made."""
    left_out: list[str] = field(default_factory=list)
    """Devices, pipes and sockets, and links that may not or cannot be made."""


class Unpacker:
    """Adds a stream's entries to a folder. If the stream breaks off, no part of a file is left."""

    def __init__(self, folder: Path, *, trusted: bool, max_bytes: float, progress: Progress | None = None):
        """Unless the stream is `trusted`, it follows no link, and makes none that leaves the folder."""
        self._root = str(folder)
        self._trusted = trusted
        self._max_bytes = max_bytes
        self._progress = progress
        self._folders = {""}
        self._copied = Copied()
        self._entries = self._name_bytes = self._bytes = 0

    def unpack(self, pieces: Iterable[FolderPiece]) -> Copied:
        """Make the entries. Raises OSError, or an OswError for a stream that is unsafe or past a limit."""
        Path(self._root).mkdir(parents=True, exist_ok=True)
        links: dict[str, str] = {}
        stream = iter(pieces)
        for piece in stream:
            name = self._text(piece.path)
            if not all(map(_is_name, name.split("/"))):
                raise InvalidArgumentError(f"The folder holds {name!r}, which cannot name a file here.")
            self._make_folders(name if piece.kind == FolderPiece.KIND_FOLDER else name.rpartition("/")[0])
            if piece.kind == FolderPiece.KIND_FILE:
                self._write(name, piece, stream)
            elif piece.kind == FolderPiece.KIND_LINK:
                links[name] = self._text(piece.data)
            elif piece.kind != FolderPiece.KIND_FOLDER:
                self._copied.left_out.append(name)
        for name, link in links.items():  # They come last, so that nothing is written through one.
            (self._copied.files if self._link(name, link) else self._copied.left_out).append(name)
        return self._copied

    def _text(self, raw: bytes) -> str:
        self._count(len(raw))
        try:
            if raw and len(raw) <= MAX_PATH_BYTES and b"\0" not in raw:
                return os.fsdecode(raw)
        except UnicodeDecodeError:
            pass
        raise InvalidArgumentError(f"The folder holds {raw[:200]!r}, which cannot name a file here.")

    def _count(self, name_bytes: int) -> None:
        self._entries += 1
        self._name_bytes += name_bytes
        if self._entries > MAX_ENTRIES or self._name_bytes > MAX_NAME_BYTES:
            raise LimitError(
                f"The folder has over {MAX_ENTRIES:,} entries, or over {MAX_NAME_BYTES:,} bytes of paths; "
                "copy it in parts."
            )

    def _make_folders(self, name: str) -> None:
        missing = []
        while name not in self._folders:
            missing.append(name)
            name = name.rpartition("/")[0]
        for index, each in enumerate(reversed(missing), 1):
            if index < len(missing):  # A parent that had no entry of its own is not counted yet.
                self._count(len(each))
            self._checked_path(each).mkdir(exist_ok=True)
            self._folders.add(each)

    def _checked_path(self, name: str) -> Path:
        path = Path(self._root, name)
        if not self._trusted and path.resolve() != path.parent.resolve() / path.name:
            raise PreconditionError(
                f"{path} is a link, which could lead the copy out of its folder; "
                "remove it, or copy to another place."
            )
        return path

    def _write(self, name: str, piece: FolderPiece, stream: Iterator[FolderPiece]) -> None:
        with self._created(name, piece.executable) as file:
            while True:
                data = piece.data
                self._bytes += len(data)
                if self._bytes > self._max_bytes:
                    raise LimitError(f"The folder is larger than the limit of {self._max_bytes:,} bytes.")
                file.write(data)
                if self._progress:
                    self._progress(len(self._copied.files) + (not piece.more), self._bytes)
                if not piece.more:
                    break
                following = next(stream, None)
                if following is None or following.path != piece.path or not len(data):
                    raise InvalidArgumentError(f"Only a part of {name!r} came, so it was not written.")
                piece = following
        self._copied.files.append(name)

    @contextmanager
    def _created(self, name: str, executable: bool) -> Iterator[BinaryIO]:
        """A new file is written in place, which is quick. One that is there is replaced only when whole."""
        place, mode = f"{self._root}/{name}", 0o777 if executable else 0o666
        if os.path.lexists(place):
            path = self._checked_path(name)
            if path.exists() and not path.is_file():
                raise PreconditionError(f"{path} is a folder or a device, so no file can take its place.")
            with output_writer(path) as replacement:
                yield replacement
            if executable:
                path.chmod(stat.S_IMODE(path.stat().st_mode) | 0o111)
            return
        file = open(place, "xb", opener=lambda path, flags: os.open(path, flags, mode))  # noqa: SIM115
        try:
            with file:
                yield file
        except BaseException:
            Path(place).unlink()
            raise

    def _link(self, name: str, link: str) -> bool:
        """Make a link, and return whether that could be done."""
        path = Path(self._root, name)
        if not self._trusted:
            # The second test is for the links that were in the folder before.
            target, root = Path(os.path.realpath(path.parent / link)), os.path.realpath(self._root)
            if not (stays_inside(name, link) and target.is_relative_to(root)):
                return False
        try:
            path.unlink(missing_ok=True)
            path.symlink_to(link)
        except OSError:
            if self._trusted:
                raise
            return False  # Windows lets few users make links, and some file systems have none.
        return True


def _is_name(part: str) -> bool:
    if os.name == "nt" and ("\\" in part or ":" in part or PureWindowsPath(part).is_reserved()):
        return False
    return bool(part.strip(". ")) if os.name == "nt" else part not in ("", ".", "..")
