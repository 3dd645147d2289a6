"""Runs pyautogui source in the desktop's own `python`. `hook/osw_worker.py` is the other end."""

import json
import os
import select
import socket
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from osw.errors import InvalidArgumentError, UnavailableError
from osw.scope import current_scope, wait_for
from osw_guest import processes

_WORKER = Path(__file__).parents[1] / "hook" / "osw_worker.py"
_START_SECONDS = 60
_POLL_SECONDS = 0.05


class Interpreter:
    def __init__(self) -> None:
        self._control: socket.socket | None = None
        self._worker: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def warm_up(self) -> socket.socket:
        """Start the worker if it is not running, without waiting for it."""
        with self._lock:
            if self._control is None:
                self._control, theirs = socket.socketpair()
                with theirs:
                    # -u: what the source printed is not lost if it is killed.
                    self._worker = processes.spawn(["python", "-u", str(_WORKER)], stdin=theirs, stderr=None)
                processes.reap_later(self._worker)
            return self._control

    def run(self, source: str, seconds: float, printed: Callable[[bytes], object]) -> None:
        """Run source to its end, or raise InvalidArgumentError with what went wrong in it."""
        # A worker that was killed is noticed only now. It has not begun the source, so trying again is safe.
        for _ in range(2):
            job, theirs = socket.socketpair()
            output, writer = os.pipe()
            try:
                with theirs, os.fdopen(writer, "wb"), suppress(ConnectionError):
                    socket.send_fds(self.warm_up(), [b"."], [theirs.fileno(), writer])
                if pid := _started(job):
                    return _supervise(pid, job, output, source, seconds, printed)
            finally:
                job.close()
                processes.abandon(output)
            self._discard_worker()
        raise UnavailableError("The desktop's `python` cannot run pyautogui; the daemon's log says why.")

    def _discard_worker(self) -> None:
        with self._lock:
            if self._control and self._worker:
                self._control.close()
                self._worker.kill()
            self._control = None


def _started(job: socket.socket) -> int:
    """The process id of the child that took the job, or 0 if none did."""
    if not wait_for(lambda: select.select([job], [], [], _POLL_SECONDS)[0], _START_SECONDS, 0):
        return 0
    return int(job.recv(32) or 0)


def _supervise(
    pid: int, job: socket.socket, output: int, source: str, seconds: float, printed: Callable[[bytes], object]
) -> None:
    verdict = b""
    current_scope().check()
    try:
        with suppress(ConnectionError):
            job.sendall(json.dumps(source).encode() + b"\n")
            for _, data in processes.read_until(job.fileno(), [output], seconds):
                printed(data)
            verdict = job.recv(2**16)
    except TimeoutError:
        raise InvalidArgumentError(
            f"The source had not ended after {seconds:g} s, and was stopped."
        ) from None
    finally:
        if not verdict:
            processes.kill_group(pid)
    if error := json.loads(verdict) if verdict else "The source's interpreter exited or was killed.":
        raise InvalidArgumentError(error.encode(errors="replace").decode())
