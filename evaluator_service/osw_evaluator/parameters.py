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
    """What validating a task's parameters has found that it reads."""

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
"""A file or folder of the task's own. It travels in the task's bundle; see `Context.local_file`."""
Url = Annotated[str, AfterValidator(_url)]
"""A file to download, which `osw-ctl task fetch` caches; see `Context.download`."""
FileName = Annotated[str, AfterValidator(_file_name)]
"""A name for a file in the evaluator's scratch folder, which it cannot leave."""
