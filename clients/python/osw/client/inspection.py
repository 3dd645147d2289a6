"""Facts about a desktop that both OSWorld's controller and its getters report."""

import ast
from collections import deque
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from osw.client.guest import Guest
from osw.errors import (
    InvalidArgumentError,
    LimitError,
    NotFoundError,
    PermissionDeniedError,
    UnavailableError,
)


def wallpaper_path(guest: Guest) -> str:
    """Return the path of GNOME's wallpaper, or "" if none is set. Raises UnavailableError on failure."""
    setting = guest.run(["gsettings", "get", "org.gnome.desktop.background", "picture-uri"])
    if setting.code:
        cause = setting.stderr.decode(errors="replace")
        raise UnavailableError(f"gsettings cannot tell the wallpaper: {cause}")
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if isinstance(address := ast.literal_eval(setting.text[: 2**16].strip()), str):
            return unquote(address.removeprefix("file://"))
    return ""


def directory_tree(guest: Guest, path: str, max_folders: int) -> dict[str, Any] | None:
    """Return a folder as nested dicts with `type`, `name` and `children`, or None if it cannot be listed.

    The nearest `max_folders` folders are listed. The others, and any that is unreadable, have no `children`.
    """
    root: dict[str, Any] = {"type": "directory", "name": PurePosixPath(path).name}
    waiting = deque([(path, root)])
    for _ in range(max_folders):
        if not waiting:
            break
        folder, node = waiting.popleft()
        with suppress(NotFoundError, PermissionDeniedError, InvalidArgumentError, LimitError):
            if (listing := guest.stat(folder)).info.directory:
                node["children"] = []
            for entry in listing.entries:
                child = {"type": "directory" if entry.directory else "file", "name": entry.name}
                node["children"].append(child)
                if entry.directory:
                    waiting.append((f"{folder}/{entry.name}", child))
    return root if "children" in root else None
