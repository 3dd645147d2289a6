"""Tasks as a client holds them: the JSON, and the local files that go with it to the evaluator."""

import dataclasses
import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from osw._core.operands import MAX_FILES
from osw.errors import InvalidArgumentError
from osw.folders.packing import Entry, walk
from osw.rpc import blobs
from osw.rpc.channel import Connected
from osw.tasks.discovery import StrPath, find_task_files, read_json
from osw.v1.file_pb2 import FolderPiece
from osw.v1.task_pb2 import TaskBundle, TaskEntry, TaskFile
from osw.v1.task_service_pb2 import CheckTaskRequest, CheckTaskResponse
from osw.v1.task_service_pb2_grpc import TaskServiceStub

# An id becomes the name of a folder of results, so it must be a valid name on every system.
_ID = re.compile(r'(?![. ])[^\x00-\x1f\x7f\ud800-\udfff/\\:*?"<>|]+(?<![. ])')
_MAX_ID_BYTES = 200


@dataclass(frozen=True)
class Task:
    """A task in OSWorld's format. Its local files are looked for beside `path` and under `assets`."""

    config: dict[str, Any] = field(repr=False)
    id: str
    domain: str
    path: Path | None
    assets: Path
    _packed_files: dict[str, bytes] | None = field(default=None, repr=False)
    _packed_solution: list[str] | None = field(default=None, repr=False)
    _packed_layout: bytes = field(default=b"", repr=False)  # A serialized bundle, which can be pickled.

    @property
    def instruction(self) -> str:
        """What the agent is asked to do."""
        return str(self.config.get("instruction", ""))

    @property
    def json(self) -> str:
        """The task, as JSON text."""
        return json.dumps(self.config)

    def solution(self, folder: StrPath | None = None) -> list[str] | None:
        """Return the lines of the task's `.solution` file, from `folder` or beside the task, or None."""
        if self._packed_files is not None:
            return self._packed_solution
        name = f"{self.path.stem if self.path else self.id}.solution"
        for place in (folder, self.path and self.path.parent):
            if place and (file := Path(place, name)).is_file():
                try:
                    lines = [line.strip() for line in file.read_text("utf-8-sig").split("\n")]
                except UnicodeDecodeError:
                    raise InvalidArgumentError(f"{file} is not UTF-8 text; save it as UTF-8.") from None
                return [line for line in lines if line and not line.startswith("#")]
        return None

    def check(self, client: Connected) -> CheckTaskResponse:
        """Return the evaluator's findings on the task: its problems, its needs and the files it names."""
        return client.channel.stub(TaskServiceStub).CheckTask(CheckTaskRequest(json=self.json))

    def bundle(self, client: Connected) -> TaskBundle:
        """Upload the task's files that the evaluator lacks, and return the message that starts an episode.

        A file that cannot be found is left out, and the episode ends as a task error that names it.
        """
        contents, layout = self._local(client)
        files = [
            TaskFile(path=path, sha256=sha256) for path, sha256 in blobs.upload(client, contents).items()
        ]
        return TaskBundle(json=self.json, files=files, layout=layout)

    def digest(self, client: Connected) -> str:
        """Return a hash that changes with the JSON and with the contents of any local file."""
        hashes = {path: blobs.sha256_of(content) for path, content in self._local(client)[0].items()}
        return task_digest(self.config, hashes)

    def packed(self, client: Connected, solutions: StrPath | None = None) -> Self:
        """Return a copy that holds its files and its solution, so that it can go to another machine."""
        files, layout = self._local(client)
        contents = {
            path: each if isinstance(each, bytes) else each.read_bytes() for path, each in files.items()
        }
        return dataclasses.replace(
            self,
            _packed_files=contents,
            _packed_solution=self.solution(solutions),
            _packed_layout=TaskBundle(layout=layout).SerializeToString(),
        )

    def entries(self, written: str) -> list[Entry]:
        """Return the file, or the folder and its contents, at a local path that the task names, if any.

        Raises InvalidArgumentError if any of it leads outside the task's folder and `assets`.
        """
        roots = [root.resolve() for root in (self.path and self.path.parent, self.assets) if root]
        outside = InvalidArgumentError(
            f"The task {self.id} names {written}, which leads outside its folder and {self.assets}; "
            "move it, or give --assets a folder that holds it."
        )

        def allowed(path: StrPath) -> bool:
            return any(Path(os.path.realpath(path)).is_relative_to(root) for root in roots)

        def listing(place: Path) -> list[Entry]:
            entries = []
            for entry in _walk(written, place):
                # Only the text of a link is sent, so it may point anywhere.
                if entry.kind != FolderPiece.KIND_LINK and not allowed(entry.source):
                    raise outside
                entries.append(entry)
            return entries

        places = [root / written.replace("\\", "/") for root in roots]
        found = [place for place in places if os.path.exists(place)]  # noqa: PTH110 (never raises)
        listings = [listing(place) for place in found if allowed(place)]
        if found and not listings:
            raise outside
        if len(listings) == 2 and not _same_files(*map(_files_of, listings)):
            raise InvalidArgumentError(
                f"The task {self.id} names {written}, and {found[0]} differs from {found[1]}; remove one."
            )
        return listings[0] if listings else []

    def _local(self, client: Connected) -> tuple[Mapping[str, blobs.Content], list[TaskEntry]]:
        """Return the task's local files, and the layout of its folders."""
        if self._packed_files is not None:
            return self._packed_files, list(TaskBundle.FromString(self._packed_layout).layout)
        written = [each.text for each in self.check(client).local_paths]
        entries = [entry for each in written for entry in self.entries(each)]
        return _files_of(entries), list(_layout_of(entries))


def task_digest(config: Mapping[str, Any], file_hashes: Mapping[str, str]) -> str:
    return hashlib.sha256(json.dumps([config, file_hashes], sort_keys=True).encode()).hexdigest()


def load_task(task: StrPath | Mapping[str, Any], assets: StrPath | None = None) -> Task:
    """Return the task in a file, or in parsed JSON. `assets` is the current folder by default.

    Raises NotFoundError if the file is missing, and InvalidArgumentError if it is not a task.
    """
    if assets is not None and not Path(assets).is_dir():
        raise InvalidArgumentError(f"There is no folder {assets} to take the tasks' files from.")
    path = None if isinstance(task, Mapping) else Path(os.path.abspath(task))  # noqa: PTH100 (keeps links)
    config = read_json(path) if path else _plain(task)
    source = path or "The task"
    if not isinstance(config, dict) or not isinstance(task_id := config.get("id"), str):
        raise InvalidArgumentError(f"{source} is not a task: it must be a JSON object with a text `id`.")
    if not _ID.fullmatch(task_id) or len(task_id.encode()) > _MAX_ID_BYTES:
        raise InvalidArgumentError(
            f"{source} has the id {task_id[:80]!r}, which cannot name a folder; use letters and digits."
        )
    return Task(config, task_id, _domain(path, task_id), path, Path(assets or ".").absolute())


def load_tasks(paths: StrPath | Iterable[StrPath], assets: StrPath | None = None) -> list[Task]:
    """Return the tasks in these files, folders, lists (such as `test_all.json`) or `@examples`.

    Raises as `load_task` does, and InvalidArgumentError if two tasks have the same id.
    """
    tasks: dict[str, Task] = {}
    for file in find_task_files([paths] if isinstance(paths, str | os.PathLike) else paths):
        add_unique(tasks, load_task(file, assets))
    return list(tasks.values())


def add_unique(tasks: dict[str, Task], task: Task) -> None:
    """Add a task, or raise if its id is taken. Case is ignored, as some file systems ignore it."""
    first = tasks.setdefault(task.id.casefold(), task)
    if first is not task:
        raise InvalidArgumentError(f"{first.path} and {task.path} both have the id {task.id}; change one.")


def _plain(config: Any) -> Any:
    try:
        return json.loads(json.dumps(dict(config), default=os.fspath))
    except (TypeError, ValueError) as error:
        raise InvalidArgumentError(f"The task is not JSON data ({error}).") from None


def _domain(path: Path | None, task_id: str) -> str:
    """Return the name of the task's folder, or of the one above if the task has a folder to itself."""
    if path is None:
        return "tasks"
    folder = path.parent.parent if path.parent.name in (task_id, path.stem) else path.parent
    return folder.name or "tasks"


def _walk(written: str, place: Path) -> Iterator[Entry]:
    if place.is_file():
        yield Entry(written, FolderPiece.KIND_FILE, str(place))
    elif place.is_dir():
        top, files = written.rstrip("/"), 0
        yield Entry(top, FolderPiece.KIND_FOLDER, str(place))
        try:
            for count, entry in enumerate(walk(place, follow_folders=True)):
                files += entry.kind == FolderPiece.KIND_FILE
                if max(files, count - files) > MAX_FILES:
                    raise InvalidArgumentError(
                        f"{place} holds more than the limit of {MAX_FILES:,} files, or of folders and links."
                    )
                yield entry._replace(name=f"{top}/{entry.name}")
        except OSError as error:
            raise InvalidArgumentError(f"Cannot read {error.filename} ({error.strerror}).") from None


def _files_of(entries: Iterable[Entry]) -> dict[str, Path]:
    """Return the files among the entries. A link to a file counts, since getters read it as one."""
    return {entry.name: Path(entry.source) for entry in entries if os.path.isfile(entry.source)}  # noqa: PTH113 (never raises)


def _layout_of(entries: Iterable[Entry]) -> Iterator[TaskEntry]:
    for entry in entries:
        if entry.kind == FolderPiece.KIND_FOLDER:
            yield TaskEntry(path=entry.name, folder=True)
        elif entry.kind == FolderPiece.KIND_LINK:
            yield TaskEntry(path=entry.name, link=entry.link)
        elif entry.executable:
            yield TaskEntry(path=entry.name, executable=True)


def _same_files(first: Mapping[str, Path], second: Mapping[str, Path]) -> bool:
    return first.keys() == second.keys() and all(
        file.samefile(second[name]) or blobs.sha256_of(file) == blobs.sha256_of(second[name])
        for name, file in first.items()
    )
