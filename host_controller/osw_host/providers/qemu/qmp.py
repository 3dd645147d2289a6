"""A client for QEMU's control socket that waits within the current scope."""

import json
import socket
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from osw.errors import DeadlineError, OswError, PreconditionError
from osw.scope import current_scope, holding, time_limit

REPLY_SECONDS = 60
_POLL_SECONDS = 0.1


def connect(path: Path) -> socket.socket | None:
    """A connection to a socket of QEMU's, or None if it is not listening yet."""
    connection = socket.socket(socket.AF_UNIX)
    if connection.connect_ex(str(path)) == 0:
        return connection
    connection.close()
    return None


def receive(connection: socket.socket) -> bytes:
    """The next bytes, or none at the end."""
    connection.settimeout(_POLL_SECONDS)
    while True:
        current_scope().check()
        try:
            return connection.recv(2**20)
        except TimeoutError:
            continue


class Qmp:
    def __init__(self, connection: socket.socket, ended: Callable[[], OswError]) -> None:
        """`ended` makes the error for a QEMU that has gone."""
        self._connection = connection
        self._ended = ended
        self._unread = b""
        self._calls = 0
        self._lock = threading.Lock()

    def __call__(self, command: str, arguments: dict[str, Any] | None = None) -> Any:
        """Run a command and return its result."""
        try:
            with time_limit(REPLY_SECONDS), holding(self._lock):
                self._calls += 1
                request = {"execute": command, "arguments": arguments or {}, "id": self._calls}
                self._connection.sendall(json.dumps(request).encode())
                # Events, and replies to calls that were given up, come in between.
                while (reply := self._read()).get("id") != self._calls:
                    pass
        except ConnectionError:
            raise self._ended() from None
        except DeadlineError:
            current_scope().check()
            raise DeadlineError(f"QEMU did not answer `{command}` in time; revert the desktop.") from None
        if "error" in reply:
            raise PreconditionError(f"QEMU refused `{command}`: {reply['error']['desc']}.")
        return reply["return"]

    def _read(self) -> Any:
        while b"\n" not in self._unread:
            if not (data := receive(self._connection)):
                raise ConnectionError
            self._unread += data
        line, _, self._unread = self._unread.partition(b"\n")
        return json.loads(line)
