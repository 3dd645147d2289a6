"""Turns a folder on disk into the pieces of a stream."""

import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

from osw.rpc import CHUNK_BYTES
from osw.v1.file_pb2 import FolderPiece

_PIECES_PER_MESSAGE = 256


class Entry(NamedTuple):
    """A file, folder or link in a folder."""

    name: str
    """Its path within the folder, with `/` between the parts."""
    kind: "FolderPiece.Kind.ValueType"
    source: str = ""
    """Where it is on this machine."""
    executable: bool = False
    link: str = ""


def stays_inside(name: str, link: str) -> bool:
    """Return whether a link points inside the folder, provided that all the other links do.

    A `..` may come only at the start, because after another link it would climb from that one's target.
    """
    path = PurePath(link)
    climbs = path.parts.count("..")
    return not path.anchor and ".." not in path.parts[climbs:] and climbs <= name.count("/")


def walk(folder: Path, *, follow_folders: bool) -> Iterator[Entry]:
    """Yield all that a folder holds, each folder before its entries. Raises OSError.

    A link within the folder stays a link, as does a broken one. A link to a file elsewhere would not work in
    the copy, so the file takes its place. `follow_folders` does the same for a link to a folder elsewhere.
    """
    root = Path(os.path.realpath(folder))
    # Each folder to list: its name, its place, and the real folders that led to it through links.
    pending: list[tuple[str, str, tuple[Path, ...]]] = [("", str(root), (root,))]
    while pending:
        prefix, place, above = pending.pop()
        with os.scandir(place) as listing:
            found = sorted(listing, key=lambda each: each.name)
        for each in found:
            name, trail = prefix + each.name, above
            if each.is_symlink():
                target = Path(os.path.realpath(each))
                trail = (*above, Path(os.path.realpath(place)))
                loops = any(earlier.is_relative_to(target) for earlier in trail)
                copied = os.path.isfile(each) or (follow_folders and os.path.isdir(each) and not loops)  # noqa: PTH112, PTH113 (never raise)
                if target.is_relative_to(root) or not copied:
                    yield Entry(name, FolderPiece.KIND_LINK, each.path, link=_link(each.path, name, root))
                    continue
            mode = each.stat().st_mode
            if stat.S_ISDIR(mode):
                yield Entry(name, FolderPiece.KIND_FOLDER, each.path)
                pending.append((f"{name}/", each.path, trail))
            elif stat.S_ISREG(mode):
                yield Entry(name, FolderPiece.KIND_FILE, each.path, os.name == "posix" and bool(mode & 0o100))
            else:
                yield Entry(name, FolderPiece.KIND_OTHER, each.path)


def pack(entries: Iterable[Entry]) -> Iterator[list[FolderPiece]]:
    """Read the entries, and yield their pieces in lists that each fit a message. Raises OSError."""
    pieces: list[FolderPiece] = []
    size = 0
    for entry in entries:
        for piece, length in _pieces(entry):
            pieces.append(piece)
            size += length
            if size >= CHUNK_BYTES or len(pieces) == _PIECES_PER_MESSAGE:
                yield pieces
                pieces, size = [], 0
    yield pieces


def _link(place: str, name: str, root: Path) -> str:
    """Return a link's text, made relative if it points into the folder by a path that leaves it."""
    text, target = str(Path(place).readlink()), Path(os.path.realpath(place))
    moved = Path(os.path.realpath(Path(place).parent)) != (root / name).parent
    if target.is_relative_to(root) and (moved or not stays_inside(name, text)):
        text = os.path.relpath(target, (root / name).parent)
    return text.replace(os.sep, "/")


def _pieces(entry: Entry) -> Iterator[tuple[FolderPiece, int]]:
    path = os.fsencode(entry.name)
    if entry.kind != FolderPiece.KIND_FILE:
        yield FolderPiece(path=path, kind=entry.kind, data=os.fsencode(entry.link)), 0
        return
    with open(entry.source, "rb") as file:  # noqa: PTH123 (a Path for each small file is slow)
        more = True
        while more:
            data = file.read(CHUNK_BYTES)
            more = len(data) == CHUNK_BYTES
            piece = FolderPiece(path=path, kind=entry.kind, executable=entry.executable, data=data, more=more)
            yield piece, len(data)
