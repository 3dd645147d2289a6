"""Runs pyautogui source in the desktop's own `python`. `hook/osw_worker.py` is the other end."""

import json
import os
import select
import socket
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from osw.errors import InvalidArgumentError, OswError, PreconditionError
from osw.scope import current_scope
from osw_guest import processes
from osw_guest.activity import is_stopped, members

_WORKER = Path(__file__).parents[1] / "hook" / "osw_worker.py"
_START_SECONDS = 120
_POLL_SECONDS = 0.05
# Source that is found stopped twice, this far apart, is taken to be stopped for good.
_STOPPED_SECONDS = 1
_LOG_TAIL_BYTES = 500


class _Worker:
    """An interpreter that has imported pyautogui, and its waiting child. They are one process group."""

    def __init__(self) -> None:
        with ExitStack() as opened:
            self._log = opened.enter_context(os.fdopen(os.memfd_create("log"), "w+b"))
            self._control, theirs = socket.socketpair()
            opened.enter_context(self._control)
            with theirs:
                # -u: what the source printed is not lost if it is killed.
                command = ["python", "-u", str(_WORKER)]
                self._process = processes.spawn(command, "/", stdin=theirs, stderr=self._log)
            self._opened = opened.pop_all()
        processes.reap_later(self._process)

    def offer(self, job: socket.socket, output: int) -> None:
        """Ask for a child that talks over `job` and prints to `output`."""
        with suppress(ConnectionError):
            socket.send_fds(self._control, [b"."], [job.fileno(), output])

    def await_child(self, job: socket.socket) -> int:
        """The process id of the child that took the job, or 0 if none will."""
        deadline = time.monotonic() + _START_SECONDS
        while not select.select([job], [], [], _POLL_SECONDS)[0]:
            current_scope().check()
            if time.monotonic() > deadline or any(map(is_stopped, members(self._process.pid))):
                return 0
        return int(job.recv(32) or 0)

    def end(self) -> str:
        """Kill it, and return the last line of its errors."""
        with self._opened:
            processes.kill_group(self._process.pid)
            self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES))
            return self._log.read().decode(errors="replace").strip().rpartition("\n")[2]


class Interpreter:
    def __init__(self) -> None:
        self._worker: _Worker | None = None
        self._lock = threading.Lock()

    def warm_up(self) -> _Worker:
        """Start the worker if it is not running, without waiting for it.

        Raises PreconditionError if `python` cannot be started.
        """
        with self._lock:
            try:
                self._worker = self._worker or _Worker()
            except OswError as error:
                raise _unusable(str(error)) from None
            return self._worker

    def run(self, source: str, seconds: float, printed: Callable[[bytes], object]) -> None:
        """Run source to its end.

        Raises InvalidArgumentError with what went wrong in the source, or PreconditionError with
        the reason why it could not be begun.
        """
        # A worker that was killed or stopped is noticed only now. It has not begun the source, so
        # trying again is safe.
        for _ in range(2):
            worker = self.warm_up()
            job, theirs = socket.socketpair()
            output, writer = os.pipe()
            try:
                with theirs, os.fdopen(writer, "wb"):
                    worker.offer(theirs, writer)
                if pid := worker.await_child(job):
                    return _supervise(pid, job, output, source, seconds, printed)
                with self._lock:
                    self._worker = None
                cause = worker.end()
            finally:
                job.close()
                processes.abandon(output)
        raise _unusable(cause or "It was killed or stopped, or did not start in time.")


def _unusable(cause: str) -> PreconditionError:
    return PreconditionError(f"The desktop's `python` cannot run pyautogui. {cause}")


def _supervise(
    pid: int, job: socket.socket, output: int, source: str, seconds: float, printed: Callable[[bytes], object]
) -> None:
    reply = b""
    current_scope().check()
    try:
        with suppress(ConnectionError):
            job.settimeout(_START_SECONDS)
            job.sendall(json.dumps(source).encode() + b"\n")
            _follow(pid, job, output, seconds, printed)
            reply = job.recv(2**16)
    except TimeoutError:
        raise InvalidArgumentError(
            f"The source had not ended after {seconds:g} s, and was stopped."
        ) from None
    finally:
        if not reply:
            processes.kill_group(pid)
    if error := json.loads(reply) if reply else "The source's interpreter exited or was killed.":
        raise InvalidArgumentError(error.encode(errors="replace").decode())


def _follow(
    pid: int, job: socket.socket, output: int, seconds: float, printed: Callable[[bytes], object]
) -> None:
    """Pass the output on until the source has ended. Raises TimeoutError after `seconds`."""
    deadline, stopped = time.monotonic() + seconds, False
    while (left := deadline - time.monotonic()) > 0:
        with suppress(TimeoutError):
            for _, data in processes.read_until(job.fileno(), [output], min(left, _STOPPED_SECONDS)):
                printed(data)
            return
        was_stopped, stopped = stopped, is_stopped(pid)
        if was_stopped and stopped:
            raise InvalidArgumentError("The source's interpreter was stopped by a signal, and was ended.")
    raise TimeoutError
