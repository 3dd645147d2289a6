"""The guest daemon's services, as plain methods. The evaluator and the host controller use them too."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import BinaryIO, TypeVar

from osw._core.atomic import output_writer
from osw.errors import LimitError, OswError, UnavailableError
from osw.folders.packing import Entry, pack, walk
from osw.folders.unpacking import Copied, Progress, Unpacker
from osw.rpc import CHUNK_BYTES, MAX_MESSAGE_BYTES
from osw.rpc.channel import Channel
from osw.v1 import (
    accessibility_pb2,
    clipboard_pb2,
    daemon_pb2,
    file_pb2,
    input_pb2,
    process_pb2,
    step_pb2,
    window_pb2,
)
from osw.v1.accessibility_pb2_grpc import AccessibilityServiceStub
from osw.v1.clipboard_pb2_grpc import ClipboardServiceStub
from osw.v1.daemon_pb2_grpc import DaemonServiceStub
from osw.v1.file_pb2_grpc import FileServiceStub
from osw.v1.input_pb2_grpc import InputServiceStub
from osw.v1.process_pb2_grpc import ProcessServiceStub
from osw.v1.screen_pb2 import Image, ImageOptions, ScreenshotRequest
from osw.v1.screen_pb2_grpc import ScreenServiceStub
from osw.v1.step_pb2_grpc import StepServiceStub
from osw.v1.window_pb2_grpc import WindowServiceStub

DEFAULT_MAX_OUTPUT = 16 * 2**20
_MAX_WHOLE_INPUT = MAX_MESSAGE_BYTES - 4 * 2**20  # The rest of the message is for the command.

T = TypeVar("T")


@dataclass(frozen=True)
class CommandResult:
    """How a program in the desktop ended, and what it printed. `truncated` says that it printed too much."""

    code: int
    stdout: bytes
    stderr: bytes
    timed_out: bool
    truncated: bool

    @property
    def text(self) -> str:
        """The standard output, decoded as UTF-8."""
        return self.stdout.decode(errors="replace")


class Guest:
    """Observes and acts on one desktop. A path in it is absolute, or relative to the user's home.

    Besides the errors that it names, any method may raise InvalidArgumentError for a bad argument, LimitError
    past a limit, UnavailableError if the desktop does not answer, and DeadlineError if time runs out (see
    `osw.time_limit`). One that changes the desktop raises PreconditionError if another client has leased it.
    Those for files raise PermissionDeniedError where the desktop's user has no access.
    """

    def __init__(self, channel: Channel) -> None:
        self.channel = channel

    def info(self) -> daemon_pb2.GetInfoResponse:
        """Return the screen's size, facts about the system, and the applications' versions."""
        return self.channel.stub(DaemonServiceStub).GetInfo(daemon_pb2.GetInfoRequest())

    def screenshot(self, options: ImageOptions | None = None) -> Image:
        """Return the screen as it is now: by default all of it, as a PNG with the cursor."""
        return self.channel.stub(ScreenServiceStub).Screenshot(ScreenshotRequest(options=options)).image

    def tree(self, *, full: bool = False, fresh: bool = False) -> accessibility_pb2.Tree:
        """Return the accessibility tree of what is showing, or of everything with `full`.

        `fresh` reads every node again instead of using the daemon's cache. Raises PreconditionError if the
        accessibility bus does not answer.
        """
        options = accessibility_pb2.TreeOptions(full=full, fresh=fresh)
        request = accessibility_pb2.GetTreeRequest(options=options)
        return self.channel.stub(AccessibilityServiceStub).GetTree(request).tree

    def terminal_text(self) -> str | None:
        """Return the text of the focused terminal, or None if no terminal has the focus."""
        request = accessibility_pb2.GetTerminalTextRequest()
        reply = self.channel.stub(AccessibilityServiceStub).GetTerminalText(request)
        return reply.text if reply.HasField("text") else None

    def clipboard(self) -> str:
        """Return the clipboard's text. Raises DeadlineError if the program that owns it does not answer."""
        return self.channel.stub(ClipboardServiceStub).GetClipboard(clipboard_pb2.GetClipboardRequest()).text

    def set_clipboard(self, text: str) -> None:
        """Put text on the clipboard, and return once it can be pasted."""
        self.channel.stub(ClipboardServiceStub).SetClipboard(clipboard_pb2.SetClipboardRequest(text=text))

    def act(self, *actions: input_pb2.Action) -> input_pb2.ActResponse:
        """Perform actions without waiting for the desktop to settle. A failure sets the reply's `error`."""
        return self.channel.stub(InputServiceStub).Act(input_pb2.ActRequest(actions=actions))

    def step(
        self,
        *actions: input_pb2.Action,
        observe: step_pb2.ObservationOptions | None = None,
        settle: step_pb2.SettleOptions | None = None,
    ) -> step_pb2.StepResponse:
        """Perform actions, let the desktop settle, and observe it. A failure sets `result.error`."""
        request = step_pb2.StepRequest(actions=actions, settle=settle, observe=observe)
        return self.channel.stub(StepServiceStub).Step(request)

    def observe(
        self, observe: step_pb2.ObservationOptions | None = None, settle: step_pb2.SettleOptions | None = None
    ) -> step_pb2.Observation:
        """Return an observation, after waiting for the desktop to settle if `settle` is given."""
        request = step_pb2.ObserveRequest(settle=settle, observe=observe)
        return self.channel.stub(StepServiceStub).Observe(request).observation

    def settle(self, max_seconds: float = 0) -> bool:
        """Wait until the desktop has settled, and return whether it did. 0 means the default limit."""
        return self.observe(settle=step_pb2.SettleOptions(max_seconds=max_seconds)).settled

    def stream(
        self,
        argv: Sequence[str],
        *,
        stdin: bytes | Iterable[bytes] = b"",
        cwd: str = "",
        env: Mapping[str, str] | None = None,
        timeout: float = 120,
        max_output: int = DEFAULT_MAX_OUTPUT,
    ) -> Iterator[process_pb2.RunResponse]:
        """Run a program as `run` does, but yield its output as it comes, and then its exit."""
        request = process_pb2.RunRequest(
            command=process_pb2.Command(argv=argv, cwd=cwd, env=env),
            timeout_seconds=timeout,
            max_output_bytes=max_output,
        )
        received = 0
        for event in self._events(request, stdin, timeout + 30 if timeout else None):
            received += len(event.stdout) + len(event.stderr)
            if received > max_output:
                raise LimitError(f"The desktop sent more than the {max_output} bytes of output allowed.")
            yield event

    def run(
        self,
        argv: Sequence[str],
        *,
        stdin: bytes | Iterable[bytes] = b"",
        cwd: str = "",
        env: Mapping[str, str] | None = None,
        timeout: float = 120,
        max_output: int = DEFAULT_MAX_OUTPUT,
    ) -> CommandResult:
        """Run a program to its end and return the result, even if it failed or timed out.

        A `timeout` of 0 sets no limit. `stdin` may be of any size, and if it is given in pieces, the program
        gets each as it comes. Raises NotFoundError if the program is not installed.
        """
        stdout, stderr = bytearray(), bytearray()
        for event in self.stream(argv, stdin=stdin, cwd=cwd, env=env, timeout=timeout, max_output=max_output):
            stdout += event.stdout
            stderr += event.stderr
            if event.HasField("exit"):
                end = event.exit
                return CommandResult(end.code, bytes(stdout), bytes(stderr), end.timed_out, end.truncated)
        raise UnavailableError(f"The desktop never said how {argv[0]} ended; revert it.")

    def launch(
        self, argv: Sequence[str], *, cwd: str = "", env: Mapping[str, str] | None = None, wait: float = 0
    ) -> int:
        """Start a program, wait up to `wait` seconds for its window, and return its process id.

        Raises NotFoundError if the program is not installed.
        """
        command = process_pb2.Command(argv=argv, cwd=cwd, env=env)
        request = process_pb2.LaunchRequest(command=command, wait_seconds=wait)
        return self.channel.stub(ProcessServiceStub).Launch(request).pid

    def wait_until_idle(
        self, pids: Iterable[int], *, leaving: Iterable[int] = (), wait: float = 60
    ) -> "process_pb2.WaitUntilIdleResponse.Outcome.ValueType":
        """Wait until these processes and their descendants have no work left, and `leaving` have ended.

        Returns OUTCOME_IDLE, OUTCOME_BUSY after `wait` seconds, or OUTCOME_STOPPED if one stays stopped.
        Raises InvalidArgumentError for the id 0.
        """
        request = process_pb2.WaitUntilIdleRequest(pids=pids, leaving_pids=leaving, wait_seconds=wait)
        return self.channel.stub(ProcessServiceStub).WaitUntilIdle(request, timeout=wait + 60).outcome

    def stat(self, path: str) -> file_pb2.StatFileResponse:
        """Return facts about a file, or a folder and its entries. Raises NotFoundError if there is none."""
        return self.channel.stub(FileServiceStub).StatFile(file_pb2.StatFileRequest(path=path))

    def read(self, path: str, max_bytes: int = 2**30) -> bytes:
        """Return a file's contents. Raises NotFoundError if it is missing, LimitError past `max_bytes`."""
        return b"".join(self._chunks(path, max_bytes))

    def download(self, path: str, destination: Path, max_bytes: int = 2**36) -> None:
        """Copy a file out of the desktop. It appears only when it is whole. Raises as `read` does."""
        with output_writer(destination) as file:
            file.writelines(self._chunks(path, max_bytes))

    def write(self, path: str, data: bytes | str, *, executable: bool = False) -> None:
        """Write a file and make its folders. Text is saved as UTF-8. Raises LimitError on a full disk."""
        content = data.encode() if isinstance(data, str) else data
        self._send(io.BytesIO(content), len(content), path, executable)

    def upload(self, source: Path, path: str, *, executable: bool = False) -> None:
        """Copy a file into the desktop, as `write` does. Raises OSError if `source` cannot be read."""
        with source.open("rb") as file:
            self._send(file, source.stat().st_size, path, executable)

    def download_folder(
        self, path: str, destination: Path, max_bytes: int = 2**36, progress: Progress | None = None
    ) -> Copied:
        """Copy the contents of a folder in the desktop into `destination`, and return what was copied.

        Nothing is written outside `destination`, and a link that would lead out of it is left out. Raises
        NotFoundError if there is no such folder, and LimitError past `max_bytes`.
        """
        replies = self.channel.stub(FileServiceStub).ReadFolder(file_pb2.ReadFolderRequest(path=path))
        first = next(replies, file_pb2.ReadFolderResponse())  # A missing folder makes no destination.
        unpacker = Unpacker(destination, trusted=False, max_bytes=max_bytes, progress=progress)
        return unpacker.unpack(piece for reply in chain([first], replies) for piece in reply.pieces)

    def upload_folder(
        self, source: Path | Iterable[Entry], path: str, progress: Progress | None = None
    ) -> Copied:
        """Copy the contents of a folder, or these entries, into a folder in the desktop.

        Returns what was copied. Raises OSError if something on this machine cannot be read.
        """
        entries = walk(source, follow_folders=True) if isinstance(source, Path) else source
        copied = Copied()

        def requests() -> Iterator[file_pb2.WriteFolderRequest]:
            size = 0
            for pieces in pack(entries):
                yield file_pb2.WriteFolderRequest(path=path, pieces=pieces)
                for piece in pieces:
                    size += len(piece.data)
                    if not piece.more and piece.kind != piece.KIND_FOLDER:
                        names = copied.left_out if piece.kind == piece.KIND_OTHER else copied.files
                        names.append(os.fsdecode(piece.path))
                if progress:
                    progress(len(copied.files), size)

        with _sending(requests()) as stream:
            self.channel.stub(FileServiceStub).WriteFolder(stream)
        return copied

    def windows(self) -> Sequence[window_pb2.Window]:
        """Return the top-level windows, oldest first."""
        return self.channel.stub(WindowServiceStub).ListWindows(window_pb2.ListWindowsRequest()).windows

    def wait_for_window(
        self, name: str, *, strict: bool = False, by_class: bool = False, wait: float = 30
    ) -> window_pb2.Window:
        """Return a window whose title contains `name`. Raises NotFoundError if none comes in `wait` seconds.

        `by_class` looks at the window's class instead of its title, and `strict` requires an exact match.
        """
        query = window_pb2.WindowQuery(name=name, strict=strict, by_class=by_class, wait_seconds=wait)
        request = window_pb2.WaitForWindowRequest(query=query)
        return self.channel.stub(WindowServiceStub).WaitForWindow(request).window

    def activate_window(
        self, name: str, *, strict: bool = False, by_class: bool = False, wait: float = 0
    ) -> window_pb2.Window:
        """Find a window as `wait_for_window` does, bring it to the front, focus it, and return it."""
        query = window_pb2.WindowQuery(name=name, strict=strict, by_class=by_class, wait_seconds=wait)
        request = window_pb2.ActivateWindowRequest(query=query)
        return self.channel.stub(WindowServiceStub).ActivateWindow(request).window

    def close_window(
        self, name: str, *, strict: bool = False, by_class: bool = False, wait: float = 0
    ) -> None:
        """Find a window as `wait_for_window` does, and ask it to close."""
        query = window_pb2.WindowQuery(name=name, strict=strict, by_class=by_class, wait_seconds=wait)
        self.channel.stub(WindowServiceStub).CloseWindow(window_pb2.CloseWindowRequest(query=query))

    def open(self, path: str) -> window_pb2.Window:
        """Open a file in its application, and return the window that shows it.

        Raises NotFoundError if the file is missing, and PreconditionError if no application opens it.
        """
        return self.channel.stub(WindowServiceStub).OpenFile(window_pb2.OpenFileRequest(path=path)).window

    def _events(
        self, request: process_pb2.RunRequest, stdin: bytes | Iterable[bytes], timeout: float | None
    ) -> Iterator[process_pb2.RunResponse]:
        stub = self.channel.stub(ProcessServiceStub)
        if isinstance(stdin, bytes) and len(stdin) <= _MAX_WHOLE_INPUT:
            request.stdin = stdin
            yield from stub.Run(request, timeout=timeout)
            return
        rest = (
            process_pb2.PipeRequest(stdin=piece[start : start + CHUNK_BYTES])
            for piece in ([stdin] if isinstance(stdin, bytes) else stdin)
            for start in range(0, len(piece), CHUNK_BYTES)
        )
        with _sending(chain([process_pb2.PipeRequest(run=request)], rest)) as stream:
            for reply in stub.Pipe(stream, timeout=timeout):
                yield reply.event

    def _chunks(self, path: str, max_bytes: int) -> Iterator[bytes]:
        received = 0
        for piece in self.channel.stub(FileServiceStub).ReadFile(file_pb2.ReadFileRequest(path=path)):
            data = piece.data
            received += len(data)
            if received > max_bytes:
                raise LimitError(f"{path} is larger than the limit of {max_bytes:,} bytes.")
            yield data

    def _send(self, file: BinaryIO, size: int, path: str, executable: bool) -> None:
        def pieces() -> Iterator[file_pb2.WriteFileRequest]:
            yield file_pb2.WriteFileRequest(path=path, size=size, executable=executable)
            while data := file.read(CHUNK_BYTES):
                yield file_pb2.WriteFileRequest(data=data)

        self.channel.stub(FileServiceStub).WriteFile(pieces())


@contextmanager
def _sending(requests: Iterable[T]) -> Iterator[Iterator[T]]:
    """Yield the requests for a call in the block. If making one fails, the block raises that error.

    gRPC makes them on a thread of its own, and would say only that something went wrong.
    """
    failures: list[Exception] = []

    def stream() -> Iterator[T]:
        try:
            yield from requests
        except Exception as error:
            failures.append(error)
            raise

    try:
        yield stream()
    except OswError:
        if failures:
            raise failures[0] from None
        raise
