"""Steps that put files in the desktop."""

import base64
import json
from typing import Annotated

from pydantic import BaseModel, Field

from osw.folders.packing import Entry
from osw.v1.file_pb2 import FolderPiece
from osw_evaluator import Context, LocalPath, TaskError, Url, step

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
        context.put(context.download(file.url, file.path), file.path)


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
        context.put(json.dumps(encoded).encode(), dest)
        return
    context.put(context.local_files(src).get("") or _entries_of(context, src), dest)


def _entries_of(context: Context, folder: str) -> list[Entry]:
    """All that a folder of the task's holds, with its empty folders, scripts and links."""
    files = context.local_files(folder)
    entries = {name: Entry(name, FolderPiece.KIND_FILE, str(file)) for name, file in files.items()}
    prefix = folder.rstrip("/") + "/"
    for each in context.layout:
        if not each.path.startswith(prefix):
            continue
        name = each.path.removeprefix(prefix)
        if each.folder:
            entries[name] = Entry(name, FolderPiece.KIND_FOLDER)
        elif each.link:
            entries[name] = Entry(name, FolderPiece.KIND_LINK, link=each.link)
        elif name in entries:
            entries[name] = entries[name]._replace(executable=each.executable)
    return list(entries.values())
