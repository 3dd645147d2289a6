"""Reading trees through the worker process, which is started on first use and replaced if it fails."""

import json
import os
import select
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from osw.errors import PreconditionError
from osw.scope import current_scope, holding
from osw.v1.accessibility_pb2 import GetTerminalTextResponse, Tree, TreeOptions
from osw_guest import processes
from osw_guest.tree.limits import EXIT_BUS_EMPTY, EXIT_BUS_SILENT, MAX_SECONDS
from osw_guest.tree.screen_tracker import ScreenChangeTracker
from osw_guest.x11.windows import Windows

_HUNG_SECONDS = MAX_SECONDS + 10
_POLL_SECONDS = 0.05
_EXIT_SECONDS = 2


class TreeReader:
    """Reads the tree and the terminal's text. Any thread may call it, and reads run one at a time.

    A read raises PreconditionError if the accessibility bus does not answer, and LimitError if the
    desktop has no room for the worker. The next read tries afresh.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tracker, self._windows = ScreenChangeTracker(), Windows()
        self._worker: subprocess.Popen[bytes] | None = None

    def prepare(self) -> None:
        """Start the worker, without waiting for it, because a tree will soon be wanted."""
        if self._lock.acquire(blocking=False):
            try:
                self._started()
            finally:
                self._lock.release()

    def tree(self, options: TreeOptions) -> Tree:
        """The tree as it is now."""
        return Tree.FromString(self.serialized(options))

    def serialized(self, options: TreeOptions) -> bytes:
        """The tree in serialized form. Parsing that straight into a reply is faster than copying a tree."""

        def request() -> dict[str, Any]:
            # A full read does not use the screen's changes, so it leaves them for the next ordinary read.
            screen = self._tracker.layout() if options.full else self._tracker.report()
            return {"screen": screen, "full": options.full, "fresh": options.fresh}

        with holding(self._lock):
            current_scope().check()
            reply = self._ask(request)
            if not options.full:
                self._tracker.update()  # What changed during the read may change back before the next.
        return reply

    def terminal_text(self) -> str | None:
        """The text of the focused terminal, if there is one."""
        with holding(self._lock):
            current_scope().check()
            reply = GetTerminalTextResponse.FromString(self._ask(dict))
        return reply.text if reply.HasField("text") else None

    def close(self) -> None:
        if worker := self._worker:
            self._worker = None
            with suppress(OSError), worker:
                worker.kill()

    def _started(self) -> "subprocess.Popen[bytes]":
        if not self._worker:
            # No module of the user's, or in the current folder, may stand in for one of ours.
            command = [sys.executable, "-I" if sys.flags.isolated else "-P", "-m", "osw_guest.tree.worker"]
            command += [str(window.pid) for window in self._windows.all()]
            try:
                self._worker = subprocess.Popen(
                    command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE
                )
            except OSError as error:
                raise processes.start_error("the reader of the accessibility tree", error) from None
        return self._worker

    def _ask(self, request: Callable[[], dict[str, Any]]) -> bytes:
        """Send the worker a request and return its reply. If it fails, start a new one and ask once more."""
        for _ in range(2):
            worker = self._started()
            try:
                assert worker.stdin and worker.stdout
                worker.stdin.write(json.dumps(request()).encode() + b"\n")
                deadline = time.monotonic() + _HUNG_SECONDS
                length = int.from_bytes(_read(worker.stdout.fileno(), 4, deadline), "little")
                return _read(worker.stdout.fileno(), length, deadline)
            except (BrokenPipeError, EOFError):
                with suppress(subprocess.TimeoutExpired):
                    worker.wait(_EXIT_SECONDS)
                self.close()
                if worker.returncode == EXIT_BUS_SILENT:
                    break
                if worker.returncode == EXIT_BUS_EMPTY:
                    raise PreconditionError(
                        "There is no accessibility tree, because the open applications lost the "
                        "accessibility bus when it ended; start them again, or revert the desktop."
                    ) from None
            except BaseException:
                self.close()  # This also stops the work of a cancelled call.
                raise
        raise PreconditionError(
            "There is no accessibility tree, because the desktop's accessibility bus does not answer; "
            "start it again, or revert the desktop."
        )


def _read(descriptor: int, length: int, deadline: float) -> bytes:
    data, poller = bytearray(), select.poll()
    poller.register(descriptor, select.POLLIN)
    while len(data) < length:
        if poller.poll(_POLL_SECONDS * 1000):
            if not (piece := os.read(descriptor, min(length - len(data), 2**20))):
                raise EOFError
            data += piece
        elif time.monotonic() > deadline:
            raise EOFError
        else:
            current_scope().check()
    return bytes(data)
