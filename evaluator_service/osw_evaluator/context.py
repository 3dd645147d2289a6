"""The object through which a step or a getter reaches the desktop and the task's files."""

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
    """Call a reader, and return its MissingError. A worker would report a raised one as a crash."""
    try:
        return reader(*arguments)
    except (MissingError, UnreadableError) as error:
        return MissingError(str(error))


@dataclass(frozen=True)
class Obstacle:
    """Something in the desktop that got in the way of the scoring."""

    text: str
    caused_by_agent: bool = False
    """True if no fault of the host could have caused it."""


class Context:
    """The first argument of every step and getter.

    One context lasts for one phase of an episode: the setup, or the postconfig and the scoring.
    """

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
        """True after the agent's turn, when anything wrong in the desktop may be the agent's doing."""
        self.notes: list[str] = []
        self.outputs: dict[str, bytes] = {}
        """What commands printed, under the names that their `stdout` and `stderr` gave."""
        self.folder = scratch
        """The folder for the current getter's files. Each getter starts with an empty one."""
        self.obstacle: Obstacle | None = None
        """The first thing in the desktop that got in the way of the scoring."""
        self.failed_commands = 0
        self.target_window_missing = False
        """True if the last `activate_window` step failed, so that keystrokes reach some other window."""
        self.opened: Window | None = None
        """The window that the latest step opened a file in."""
        self.programs_before: set[str] = set()
        """While scoring, the names of the programs that the desktop had before the agent's turn."""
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
        """The episode's desktop. Raises TaskError when evidence is rescored, since there is then none."""
        if self._guest is None:
            raise TaskError("This needs a desktop, and there is none when a run is scored again.")
        return self._guest

    @cached_property
    def info(self) -> GetInfoResponse:
        """The desktop's screen size, home folder, architecture and applications."""
        return self.guest.info()

    def note(self, text: str) -> None:
        """Add a note to the verdict, about something unusual that does not stop the episode."""
        if text not in self.notes:
            self.notes.append(text)

    def obstruct(self, text: str, *, caused_by_agent: bool = False) -> None:
        """Record what got in the way of the scoring. The first one joins the reason for a score below 1."""
        self.obstacle = self.obstacle or Obstacle(text.rstrip("."), caused_by_agent)

    def shared(self, opener: Callable[["Context"], AbstractContextManager[T]]) -> T:
        """Return the value of `opener(self)`, which is entered on first use and left when the phase ends."""
        if opener not in self._shared:
            self._shared[opener] = self._cleanup.enter_context(opener(self))
        return cast(T, self._shared[opener])

    def fetch(self, path: str, name: str = "") -> Path:
        """Copy a file from the desktop into `folder`, as `name` if that is given, and return the copy.

        Raises MissingError if the file does not exist, cannot be read or is too large.
        """
        destination = self.folder / (name or PurePosixPath(path).name or "file")
        try:
            self.guest.download(path, destination, MAX_FILE_BYTES)
        except NotFoundError:
            raise MissingError(f"{path} does not exist") from None
        except (InvalidArgumentError, LimitError, PermissionDeniedError, PreconditionError) as error:
            raise MissingError(f"{path} cannot be read: {error}") from None
        return destination

    def parse(self, reader: Callable[..., T], file: Path, *arguments: object) -> T:
        """Return `reader(file, *arguments)`, called in a metric worker, with its limits on time and memory.

        `reader` must be a module's top-level function. Raises MissingError if the file is unreadable or too
        large for those limits, and WorkerError if the worker crashes.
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
        """Write `content` to a file called `name` in `folder`, and return its path."""
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        return file

    def put(self, content: Path | bytes | list[Entry], path: str, *, executable: bool = False) -> None:
        """Write a file, some bytes or a folder's entries to `path` in the desktop.

        If `path` cannot be written, raises TaskError in the setup and MissingError after the agent's turn.
        """
        try:
            if isinstance(content, list):
                self.guest.upload_folder(content, path)
            elif isinstance(content, Path):
                self.guest.upload(content, path, executable=executable)
            else:
                self.guest.write(path, content, executable=executable)
        except (InvalidArgumentError, NotFoundError, PermissionDeniedError, PreconditionError) as error:
            # We must not go on: a later step would run what the agent put in place of the task's file.
            raise (MissingError if self.scoring else TaskError)(
                f"{path} cannot be written: {error}"
            ) from None

    def local_files(self, path: str) -> dict[str, Path]:
        """Return the files under a `LocalPath`, by their paths within it. A single file has the path "".

        Do not change the files. Raises TaskError if the task has no such file or folder.
        """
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
        """Return the file of a `LocalPath`; do not change it. Raises TaskError unless it is a file."""
        if file := self.local_files(path).get(""):
            return file
        raise TaskError(f"The task's {path} is a folder; name a file.")

    def download(self, url: str, name: str = "") -> Path:
        """Return the cached file of a `Url`; do not change it. Raises TaskError if the download fails.

        The suffix of `name` says what kind of file is wanted, so that an error page is not taken for it.
        """
        return self._download(url, name)
