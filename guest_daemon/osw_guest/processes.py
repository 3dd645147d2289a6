"""Programs in the desktop's session: starting them, reading their output, and ending them."""

import errno
import fcntl
import math
import os
import select
import shutil
import signal
import subprocess
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

from osw.errors import InvalidArgumentError, LimitError, NotFoundError, OswError, PermissionDeniedError
from osw.scope import current_scope
from osw_guest.files import resolve
from osw_guest.stdin import file_of, pipe_of
from osw_guest.threads import background

_POLL_MILLISECONDS = 50
_DEATH_SECONDS = 5
# These variables configure the daemon itself, so its children do not inherit them.
_PRIVATE_VARIABLES = ("GRPC_ENABLE_FORK_SUPPORT", "GRPC_VERBOSITY", "PYTHONPATH")


@dataclass(frozen=True)
class Output:
    data: bytes
    is_error: bool


@dataclass(frozen=True)
class Ending:
    code: int
    timed_out: bool
    truncated: bool


def spawn(
    argv: Sequence[str],
    cwd: str = "",
    env: Mapping[str, str] | None = None,
    *,
    stdin: Any = subprocess.DEVNULL,
    stdout: Any = subprocess.DEVNULL,
    stderr: Any = subprocess.DEVNULL,
) -> subprocess.Popen[bytes]:
    """Start a program in a session of its own, where it outlives the daemon.

    With no `cwd` it starts in the home, or in / if the home cannot be entered, as a login does.
    Raises NotFoundError if it is not installed, and LimitError if the desktop has no room for it.
    """
    if not argv or not argv[0]:
        raise InvalidArgumentError("The command is empty; name a program.")
    folder = resolve(cwd or "~")
    if not os.access(f"{folder}/.", os.X_OK):
        if cwd:
            raise InvalidArgumentError(f"The working folder {folder} is not in the desktop, or is locked.")
        folder = resolve("/")
    inherited = {name: value for name, value in os.environ.items() if name not in _PRIVATE_VARIABLES}
    variables = {**inherited, **(env or {})}
    try:
        return subprocess.Popen(
            list(argv),
            cwd=folder,
            env=variables,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
    except ValueError as error:
        raise InvalidArgumentError(f"The command cannot be run: {error}.") from None
    except OSError as error:
        # A locked folder on the PATH makes the search for a missing program end in "Permission denied".
        missing = "/" not in argv[0] and not shutil.which(argv[0], os.F_OK, variables.get("PATH"))
        if error.errno in (errno.ENOENT, errno.ENOTDIR) or (error.errno == errno.EACCES and missing):
            raise NotFoundError(f"The program {argv[0]} is not installed in the desktop.") from None
        raise start_error(argv[0], error) from None


def start_error(program: str, error: OSError) -> OswError:
    """The error to raise when the system would not start a program that is installed."""
    kind = PermissionDeniedError if error.errno in (errno.EACCES, errno.ENOEXEC) else LimitError
    cause = "it has reached its limit on processes" if error.errno == errno.EAGAIN else error.strerror
    return kind(f"The desktop cannot run {program[:200]}: {cause}.")


def reap_later(process: subprocess.Popen[bytes]) -> None:
    """Collect the process when it ends. Otherwise it would stay a zombie, which `pgrep` still finds."""
    background.submit(process.wait)


def exit_code(returncode: int) -> int:
    return returncode if returncode >= 0 else 128 - returncode


def kill_group(leader: int) -> None:
    """Kill a process group, and wait until its leader has gone."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)
        gone = os.pidfd_open(leader)
        select.select([gone], [], [], _DEATH_SECONDS)
        os.close(gone)


def read_until(end: int, pipes: Sequence[int], seconds: float) -> Iterator[tuple[int, bytes]]:
    """Yield each pipe's data until `end` is readable. Raises TimeoutError after `seconds`.

    It does not wait for the pipes to close, as a child left in the background holds them open.
    """
    poll = select.poll()
    for descriptor in (end, *pipes):
        poll.register(descriptor, select.POLLIN)
    deadline = time.monotonic() + seconds
    while True:
        current_scope().check()
        ready = [descriptor for descriptor, _ in poll.poll(_POLL_MILLISECONDS)]
        if ended := end in ready:
            # Poll again, since the program may have written more just after a pipe was polled.
            ready = [descriptor for descriptor, _ in poll.poll(0)]
        for pipe in pipes:
            if pipe in ready:
                if data := os.read(pipe, fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ)):
                    yield pipe, data
                else:
                    poll.unregister(pipe)
        if ended:
            return
        if time.monotonic() > deadline:
            raise TimeoutError


def abandon(pipe: int, grace_seconds: float = 0.02) -> None:
    """Close a pipe without breaking it for a background child, which SIGPIPE would kill."""
    poll = select.poll()
    poll.register(pipe, select.POLLHUP)
    if not poll.poll(grace_seconds * 1000):
        with suppress(OswError):
            reap_later(spawn(["cat"], "/", stdin=pipe))
    os.close(pipe)


def run(
    argv: Sequence[str],
    cwd: str = "",
    env: Mapping[str, str] | None = None,
    *,
    stdin: bytes | Iterable[bytes] = b"",
    seconds: float = math.inf,
    max_output: int,
) -> Iterator[Output | Ending]:
    """Yield a program's output and then how it ended. Closing the iterator early kills its group."""
    (stdout, stdout_end), (stderr, stderr_end) = os.pipe(), os.pipe()
    try:
        with ExitStack() as feeding:
            with os.fdopen(stdout_end, "wb"), os.fdopen(stderr_end, "wb"):
                given = feeding.enter_context(file_of(stdin) if isinstance(stdin, bytes) else pipe_of(stdin))
                process = spawn(argv, cwd, env, stdin=given, stdout=stdout_end, stderr=stderr_end)
            yield from _follow(process, stdout, stderr, seconds, max_output)
    finally:
        abandon(stdout)
        abandon(stderr, 0)


def _follow(
    process: subprocess.Popen[bytes], stdout: int, stderr: int, seconds: float, bytes_left: int
) -> Iterator[Output | Ending]:
    finished = timed_out = False
    ended = os.pidfd_open(process.pid)
    try:
        for pipe, data in read_until(ended, [stdout, stderr], seconds):
            if bytes_left:
                yield Output(data[:bytes_left], pipe == stderr)
            bytes_left -= len(data)
            if bytes_left < 0:
                break
        else:
            finished = True
    except TimeoutError:
        timed_out = True
    finally:
        os.close(ended)
        if not finished:
            kill_group(process.pid)
        if process.poll() is None:  # It runs as root, or hangs in the kernel.
            reap_later(process)
    code = exit_code(-signal.SIGKILL if process.returncode is None else process.returncode)
    yield Ending(code, timed_out, bytes_left < 0)
