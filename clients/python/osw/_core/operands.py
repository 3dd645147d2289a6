"""A metric's operand as JSON: `{"$file": NAME}` is a file, and any other leading `$` is doubled."""

from collections.abc import Callable, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from osw.errors import InvalidArgumentError

FILE_KEY = "$file"
MAX_FILE_BYTES = 512 * 2**20
MAX_FILES = 10_000


def encode(value: Any, name_of: Callable[[Path], str]) -> Any:
    if isinstance(value, Path):
        return {FILE_KEY: name_of(value)}
    if isinstance(value, Mapping):
        return {
            f"${key}" if str(key).startswith("$") else str(key): encode(each, name_of)
            for key, each in value.items()
        }
    if isinstance(value, list | tuple | set | frozenset):
        return [encode(each, name_of) for each in value]
    return value


def decode(data: Any, folder: Path) -> Any:
    """Return the value that `data` encodes, with its files as paths in `folder`."""
    if isinstance(data, dict):
        if FILE_KEY in data:
            return inside(folder, str(data[FILE_KEY]))
        return {key.removeprefix("$"): decode(each, folder) for key, each in data.items()}
    if isinstance(data, list):
        return [decode(each, folder) for each in data]
    return data


def inside(folder: Path, name: str) -> Path:
    """Return the path of `name` in `folder`. Raises InvalidArgumentError if it could lead outside."""
    path = PureWindowsPath(name)  # It knows both separators.
    if not path.parts or path.anchor or ".." in path.parts or "\0" in name:
        raise InvalidArgumentError(f"{name!r} must be a file name, or a relative path with no '..'.")
    return folder.joinpath(*path.parts)


def too_large(file: Path) -> str:
    return f"{file.name} is larger than the limit of {MAX_FILE_BYTES:,} bytes"


def files_under(folder: Path) -> dict[str, Path]:
    """Return a folder's files, by relative path."""
    files = {}
    for path in folder.rglob("*"):
        if path.is_file():
            files[path.relative_to(folder).as_posix()] = path
            if len(files) > MAX_FILES:
                raise InvalidArgumentError(f"{folder} holds more than the limit of {MAX_FILES:,} files.")
    return dict(sorted(files.items()))
