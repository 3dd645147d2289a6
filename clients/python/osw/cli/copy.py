"""`osw-ctl cp`."""

import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path, PurePath

from osw.cli.common import DesktopName, Json, Timeout, emit, open_desktop
from osw.errors import InvalidArgumentError, LimitError, NotFoundError, PreconditionError
from osw.guest import Guest
from osw.v1.file_pb2 import StatFileResponse

MAX_DEPTH = 32
# A single letter before the colon is a Windows drive.
_IN_DESKTOP = re.compile(r"(|[A-Za-z0-9][\w.-]+):(.*)", re.DOTALL)


def _is_folder(guest: Guest, path: str) -> bool:
    try:
        return path.endswith("/") or guest.stat(path).info.directory
    except NotFoundError:
        return False


def _copy_in(guest: Guest, source: Path, path: str) -> Iterator[str]:
    if not source.is_dir():
        guest.upload(source, path, executable=os.name == "posix" and os.access(source, os.X_OK))
        yield path
        return
    guest.run(["mkdir", "-p", "--", path.removeprefix("~/")])
    for entry in sorted(source.iterdir()):
        yield from _copy_in(guest, entry, posixpath.join(path, entry.name))


def _copy_out(
    guest: Guest, path: str, found: StatFileResponse, destination: Path, depth: int = 0
) -> Iterator[str]:
    if not found.info.directory:
        guest.download(path, destination)
        yield str(destination)
        return
    if depth > MAX_DEPTH:
        raise LimitError(
            f"{path} is over {MAX_DEPTH} folders deep; look for a link that leads back to itself."
        )
    destination.mkdir(parents=True, exist_ok=True)
    for entry in found.entries:
        if entry.name in ("", "..") or PurePath(entry.name).name != entry.name:
            raise InvalidArgumentError(
                f"The desktop lists {entry.name!r} in {path}, which cannot name a file here."
            )
        if (destination / entry.name).is_symlink():  # The desktop chose this name, not the user.
            raise PreconditionError(
                f"{destination / entry.name} is a link, which could lead the copy out of its folder; "
                "remove it, or copy to another place."
            )
        inner = posixpath.join(path, entry.name)
        described = guest.stat(inner) if entry.directory else StatFileResponse(info=entry)
        yield from _copy_out(guest, inner, described, destination / entry.name, depth + 1)


def copy(
    source: str,
    destination: str,
    desktop: DesktopName = "",
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Copy a file or a folder into or out of a desktop.

    The desktop's side starts with a colon, `guest:` or the desktop's name and a colon:
    `osw-ctl cp report.odt :Documents/` and `osw-ctl cp guest:/home/user/report.odt .`
    """
    outward, inward = _IN_DESKTOP.fullmatch(source), _IN_DESKTOP.fullmatch(destination)
    if not (inside := outward or inward) or (outward and inward):
        raise InvalidArgumentError(
            "Mark one side as the desktop's with a colon, as in `osw-ctl cp a.txt :Desktop/`."
        )
    name, path = inside[1] if inside[1] not in ("", "guest") else desktop, inside[2] or "~/"
    if inward and not Path(source).exists():
        raise NotFoundError(f"There is no file {source}; check the path.")
    with open_desktop(name, timeout) as opened:
        if inward:
            target = posixpath.join(path, Path(source).resolve().name) if _is_folder(opened, path) else path
            copied = list(_copy_in(opened, Path(source), target))
        else:
            here, last = Path(destination), posixpath.basename(posixpath.normpath(path))
            if (here.is_dir() or destination.endswith(("/", os.sep))) and last not in ("~", ".."):
                here /= last
            copied = list(_copy_out(opened, path, opened.stat(path), here))
    emit(
        as_json,
        {"files": copied},
        f"Copied to {copied[0]}." if len(copied) == 1 else f"Copied {len(copied)} files.",
    )
