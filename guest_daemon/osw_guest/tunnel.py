"""A connection to a TCP port on the desktop's loopback."""

import socket
from collections.abc import Iterable, Iterator
from contextlib import suppress

from osw.errors import PreconditionError
from osw.scope import current_scope
from osw_guest.threads import background

_PIECE_BYTES = 2**18


def relay(port: int, incoming: Iterable[bytes]) -> Iterator[bytes]:
    """Send `incoming` to the port and yield what it answers, starting with b"" once it has accepted."""
    with _connect(port) as connection:

        def hang_up(how: int = socket.SHUT_RDWR) -> None:
            with suppress(OSError):
                connection.shutdown(how)

        def send() -> None:
            # Whatever breaks the caller's stream also ends the call, which reports it.
            with suppress(Exception):
                for data in incoming:
                    connection.sendall(data)
            hang_up(socket.SHUT_WR)

        background.submit(send)
        try:
            with current_scope().on_cancel(hang_up), suppress(ConnectionError):
                yield b""
                while data := connection.recv(_PIECE_BYTES):
                    yield data
        finally:
            hang_up()


def _connect(port: int) -> socket.socket:
    for host in ("127.0.0.1", "::1"):
        with suppress(OSError):
            connection = socket.create_connection((host, port), 10)
            connection.settimeout(None)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return connection
    raise PreconditionError(f"Nothing listens on port {port} in the desktop; start its program first.")
