"""What a step or a getter works with."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, Self, TypeVar, cast

from osw._core.operands import MAX_FILE_BYTES
from osw.client.guest import Guest
from osw.errors import (
    InvalidArgumentError,
    LimitError,
    NotFoundError,
    OswError,
    PermissionDeniedError,
    PreconditionError,
)
from osw.folders.packing import Entry
from osw.v1.daemon_pb2 import GetInfoResponse
from osw.v1.task_pb2 import TaskEntry
from osw.v1.window_pb2 import Window
from osw_evaluator.judgement import MissingError, TaskError, TooSlowError, UnreadableError, WorkerError

T = TypeVar("T")


def _no_downloads(url: str, name: str) -> Path:
    raise TaskError(f"Cannot download {url}: this context has no download cache.")


def _no_workers(name: str, function: Callable[..., T], *arguments: object) -> T:
    return function(*arguments)


def _attempt(reader: Callable[..., T], *arguments: object) -> T | MissingError:
    """A worker takes these errors for a crash if they are raised."""
    try:
        return reader(*arguments)
    except (MissingError, UnreadableError) as error:
        return MissingError(str(error))


@dataclass(frozen=True)
class Obstacle:
    """Something in the desktop that got in the way of the scoring."""

    text: str
    caused_by_agent: bool = False
    """Whether no fault of the host could have caused it."""


class Context:
    """One phase of an episode: its setup, or its postconfig and scoring. Use it in a `with` block."""

    def __init__(
        self,
        guest: Guest | None,
        scratch: Path,
        *,
        password: str = "",
        scoring: bool = False,
        files: Mapping[str, Path] | None = None,
        layout: Sequence[TaskEntry] = (),
        download: Callable[[str, str], Path] = _no_downloads,
        in_worker: Callable[..., Any] = _no_workers,
    ) -> None:
        self._guest = guest
        self.password = password
        self.scoring = scoring
        """Whether the agent has had its turn, so that what is amiss in the desktop may be its doing."""
        self.notes: list[str] = []
        self.outputs: dict[str, bytes] = {}
        """What commands printed, under the names that their `stdout` and `stderr` gave."""
        self.folder = scratch
        """Where a getter puts its files. Each getter has an empty one."""
        self.obstacle: Obstacle | None = None
        """The first thing in the desktop that got in the way of the scoring."""
        self.failed_commands = 0
        self.target_window_missing = False
        """Whether the window that was last to be activated is not there, so that keystrokes go astray."""
        self.opened: Window | None = None
        """The window that the latest step opened a file in."""
        self.verified_needs: set[str] = set()
        """What the desktop had before the agent's turn, in the words of each `Need`."""
        self.layout = layout
        """The folders, scripts and links in the task's local folders."""
        self._files = files or {}
        self._download = download
        self._in_worker = in_worker
        self._shared: dict[object, Any] = {}
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def guest(self) -> Guest:
        if self._guest is None:
            raise TaskError("This needs a desktop, and there is none when a run is scored again.")
        return self._guest

    @cached_property
    def info(self) -> GetInfoResponse:
        """The desktop's screen size, home folder, architecture and applications."""
        return self.guest.info()

    def note(self, text: str) -> None:
        """Record something odd that does not stop the episode."""
        if text not in self.notes:
            self.notes.append(text)

    def obstruct(self, text: str, *, caused_by_agent: bool = False) -> None:
        """Record what got in the way of the scoring. It becomes the reason for a score below 1."""
        self.obstacle = self.obstacle or Obstacle(text.rstrip("."), caused_by_agent)

    def shared(self, opener: Callable[["Context"], AbstractContextManager[T]]) -> T:
        """Enter `opener(self)` on first use, and leave it when the phase ends."""
        if opener not in self._shared:
            self._shared[opener] = self._cleanup.enter_context(opener(self))
        return cast(T, self._shared[opener])

    def fetch(self, path: str, name: str = "") -> Path:
        """Copy a file from the desktop into `folder`. Raises MissingError if there is none to copy."""
        destination = self.folder / (name or PurePosixPath(path).name or "file")
        try:
            self.guest.download(path, destination, MAX_FILE_BYTES)
        except NotFoundError:
            raise MissingError(f"{path} does not exist") from None
        except (InvalidArgumentError, LimitError, PermissionDeniedError, PreconditionError) as error:
            raise MissingError(f"{path} cannot be read: {error}") from None
        return destination

    def parse(self, reader: Callable[..., T], file: Path, *arguments: object) -> T:
        """Call a module's function on a fetched file, within a worker's limits of time and memory.

        Raises MissingError if the file is unreadable, or too large for those limits.
        """
        try:
            outcome = self._in_worker(f"Reading {file.name}", _attempt, reader, file, *arguments)
        except (LimitError, TooSlowError) as error:
            raise MissingError(str(error)) from None
        except OswError as error:
            raise WorkerError(str(error)) from None
        if isinstance(outcome, MissingError):
            raise outcome
        return cast(T, outcome)

    def save(self, name: str, content: bytes) -> Path:
        """Make a file in `folder`."""
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        return file

    def put(self, content: Path | bytes | list[Entry], path: str, *, executable: bool = False) -> None:
        """Write a task's file or folder. While scoring, what is in its way is the agent's doing."""
        try:
            if isinstance(content, list):
                self.guest.upload_folder(content, path)
            elif isinstance(content, Path):
                self.guest.upload(content, path, executable=executable)
            else:
                self.guest.write(path, content, executable=executable)
        except (InvalidArgumentError, NotFoundError, PermissionDeniedError, PreconditionError) as error:
            # Going on would run whatever the agent has put there in the place of the task's file.
            raise (MissingError if self.scoring else TaskError)(
                f"{path} cannot be written: {error}"
            ) from None

    def local_files(self, path: str) -> dict[str, Path]:
        """A `LocalPath`'s files, by their paths within it: just "" if it is a file. Only read them."""
        if path in self._files:
            return {"": self._files[path]}
        prefix = path.rstrip("/") + "/"
        found = {
            name.removeprefix(prefix): file for name, file in self._files.items() if name.startswith(prefix)
        }
        if not found and not any(entry.path == path.rstrip("/") for entry in self.layout):
            raise TaskError(f"The task's file {path} is missing; put it beside the task, or give --assets.")
        return found

    def local_file(self, path: str) -> Path:
        """The file that a `LocalPath` names. Only read it."""
        if file := self.local_files(path).get(""):
            return file
        raise TaskError(f"The task's {path} is a folder; name a file.")

    def download(self, url: str, name: str = "") -> Path:
        """The cached file of a `Url`; `name` says what kind of file is wanted. Only read it."""
        return self._download(url, name)
