"""Steps that put files in the desktop."""

import base64
import json
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from osw.errors import InvalidArgumentError, PermissionDeniedError, PreconditionError
from osw_evaluator.context import Context
from osw_evaluator.judgement import MissingError, TaskError
from osw_evaluator.parameters import LocalPath, Url
from osw_evaluator.registry import step

GuestPath = Annotated[str, Field(min_length=1)]


class Download(BaseModel):
    url: Url
    path: GuestPath


class Upload(BaseModel):
    local_path: LocalPath
    path: GuestPath


@step
def download(context: Context, *, files: list[Download]) -> None:
    """Downloads files, through the evaluator's cache, to paths in the desktop."""
    for file in files:
        _put(context, context.download(file.url, file.path), file.path)


@step
def upload_file(context: Context, *, files: list[Upload]) -> None:
    """Copies files or folders of the task's to paths in the desktop."""
    for file in files:
        copyfile_from_host_to_guest(context, src=file.local_path, dest=file.path)


@step
def copyfile_from_host_to_guest(
    context: Context, *, src: LocalPath, dest: GuestPath, json_encode: bool = False
) -> None:
    """Copies one file or folder of the task's. `json_encode` writes each value of a JSON object in base64."""
    if json_encode:
        try:
            values = json.loads(context.local_file(src).read_bytes())
            encoded = {key: base64.b64encode(str(each).encode()).decode() for key, each in values.items()}
        except (ValueError, AttributeError):
            raise TaskError(f"{src} is not a JSON object, which `json_encode` needs.") from None
        context.guest.write(dest, json.dumps(encoded))
        return
    for name, file in context.local_files(src).items():
        _put(context, file, f"{dest}/{name}" if name else dest)


def _put(context: Context, file: Path, path: str) -> None:
    try:
        context.guest.upload(file, path)
    except (InvalidArgumentError, PermissionDeniedError, PreconditionError) as error:
        # Going on would run whatever the agent has put there in the place of the task's file.
        raise (MissingError if context.scoring else TaskError)(f"{path} cannot be written: {error}") from None
