"""Annotations that tell the evaluator more about a parameter than its type does."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, ValidationInfo

from osw._core.operands import inside
from osw.errors import InvalidArgumentError


@dataclass
class Resources:
    """The local files and the URLs that a task's parameters name. Validation fills it in."""

    local_paths: list[str] = field(default_factory=list)
    urls: list[str] = field(default_factory=list)


def _local_path(path: str, info: ValidationInfo) -> str:
    if not path or "\0" in path:
        raise ValueError(f"{path!r} is not a path")
    if isinstance(info.context, Resources):
        info.context.local_paths.append(path)
    return path


def _url(url: str, info: ValidationInfo) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError(f"{url!r} is not an http or https URL")
    if isinstance(info.context, Resources):
        info.context.urls.append(url)
    return url


def _file_name(name: str) -> str:
    try:
        return inside(Path(), name).as_posix()
    except InvalidArgumentError as error:
        raise ValueError(str(error).rstrip(".")) from None


LocalPath = Annotated[str, AfterValidator(_local_path)]
"""A parameter that names a file or folder that comes with the task. Read it with `Context.local_file`."""
Url = Annotated[str, AfterValidator(_url)]
"""A parameter that names a file to download, with `Context.download`. `osw-ctl task fetch` caches it."""
FileName = Annotated[str, AfterValidator(_file_name)]
"""A parameter that names a file in `Context.folder`. A name that leads outside it is refused."""
