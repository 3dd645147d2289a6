"""`osw-ctl cp`."""

import os
import posixpath
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from osw._core.terminal import printable, progress
from osw.cli.common import DesktopName, Json, Timeout, emit, open_desktop
from osw.client.guest import Guest
from osw.errors import InvalidArgumentError, NotFoundError
from osw.folders.unpacking import Progress

_REDRAW_SECONDS = 0.1
# A single letter before the colon is a Windows drive.
_IN_DESKTOP = re.compile(r"(|[A-Za-z0-9][\w.-]+):(.*)", re.DOTALL)


def _is_folder(guest: Guest, path: str) -> bool:
    try:
        return path.endswith("/") or guest.stat(path).info.directory
    except NotFoundError:
        return False


@contextmanager
def _progress_line() -> Iterator[Progress | None]:
    """On a terminal, show a line that counts what has been copied, and erase it at the end."""
    if not sys.stderr.isatty():
        yield None
        return
    due, line = 0.0, ""

    def show(files: int, size: int) -> None:
        nonlocal due, line
        if time.monotonic() >= due:
            due, line = time.monotonic() + _REDRAW_SECONDS, f"Copying: {files:,} files, {size / 1e6:,.1f} MB"
            print(f"\r{line}", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)


def _copy_in(guest: Guest, source: Path, path: str, show: Progress | None) -> tuple[list[str], list[str]]:
    """Return the paths of the files that were made, and the names of the entries that were left out."""
    if not source.is_dir():
        guest.upload(source, path, executable=os.name == "posix" and os.access(source, os.X_OK))
        return [path], []
    copied = guest.upload_folder(source, path, show)
    return [posixpath.join(path, name) for name in copied.files], copied.left_out


def _copy_out(guest: Guest, path: str, here: Path, show: Progress | None) -> tuple[list[str], list[str]]:
    if not guest.stat(path).info.directory:
        guest.download(path, here)
        return [str(here)], []
    copied = guest.download_folder(path, here, progress=show)
    return [str(here / name) for name in copied.files], copied.left_out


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
    with open_desktop(name, timeout) as opened, _progress_line() as show:
        if inward:
            target = posixpath.join(path, Path(source).resolve().name) if _is_folder(opened, path) else path
            copied, left_out = _copy_in(opened, Path(source), target, show)
        else:
            here, last = Path(destination), posixpath.basename(posixpath.normpath(path))
            if (here.is_dir() or destination.endswith(("/", os.sep))) and last not in ("~", ".."):
                here /= last
            copied, left_out = _copy_out(opened, path, here, show)
    for entry in left_out:
        progress(f"osw-ctl: left out {printable(entry)}, a special file or a link that cannot be made here.")
    emit(
        as_json,
        {"files": copied, "left_out": left_out},
        f"Copied to {printable(copied[0])}." if len(copied) == 1 else f"Copied {len(copied)} files.",
    )
