"""A port inside a desktop, as a port on this machine."""

import os
import selectors
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from osw.client.guest import Guest
from osw.errors import InvalidArgumentError, OswError
from osw.scope import Scope
from osw.v1.tunnel_pb2 import ConnectRequest
from osw.v1.tunnel_pb2_grpc import TunnelServiceStub

_LOOPBACK = "127.0.0.1"
_PIECE_BYTES = 2**18


@contextmanager
def forward_port(guest: Guest, port: int) -> Iterator[int]:
    """Yield a port on 127.0.0.1 that leads to `port` in the desktop, until the block ends.

    Only this user's programs may connect, since a browser's debugging port gives control of the desktop.
    While nothing listens there, connections are closed at once. Raises InvalidArgumentError for a bad port.
    """
    if not 0 < port < 2**16:
        raise InvalidArgumentError(f"A port is a number from 1 to 65535, not {port}.")
    scope = Scope()
    stop, stopped = socket.socketpair()
    with socket.create_server((_LOOPBACK, 0)) as listener, stopped:
        acceptor = threading.Thread(target=_accept, args=(listener, stopped, guest, port, scope), daemon=True)
        acceptor.start()
        try:
            yield listener.getsockname()[1]
        finally:
            stop.close()
            scope.cancel()
            acceptor.join()


def _accept(listener: socket.socket, stopped: socket.socket, guest: Guest, port: int, scope: Scope) -> None:
    listener.setblocking(False)
    with selectors.DefaultSelector() as selector:
        selector.register(listener, selectors.EVENT_READ)
        selector.register(stopped, selectors.EVENT_READ)
        while all(key.fileobj is listener for key, _ in selector.select()):
            with suppress(OSError):
                connection, _ = listener.accept()
                threading.Thread(target=_relay, args=(connection, guest, port, scope), daemon=True).start()


def _relay(connection: socket.socket, guest: Guest, port: int, scope: Scope) -> None:
    def requests() -> Iterator[ConnectRequest]:
        yield ConnectRequest(port=port)
        with suppress(OSError):
            while data := connection.recv(_PIECE_BYTES):
                yield ConnectRequest(data=data)

    def hang_up() -> None:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)

    with connection, scope.entered(), scope.on_cancel(hang_up):
        with suppress(OSError, OswError):
            if _is_this_user(connection.getpeername()[1], connection.getsockname()[1]):
                connection.setblocking(True)
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                for reply in guest.channel.stub(TunnelServiceStub).Connect(requests()):
                    connection.sendall(reply.data)
        hang_up()


def _is_this_user(their_port: int, our_port: int) -> bool:
    """Return whether the loopback connection between these ports was made by the user that we run as."""
    if sys.platform == "linux":
        loopback = f"{int.from_bytes(socket.inet_aton(_LOOPBACK), sys.byteorder):08X}"
        ends = f"{loopback}:{their_port:04X}", f"{loopback}:{our_port:04X}"
        tables = (Path("/proc/net", name) for name in ("tcp", "tcp6"))
        rows = (line.split() for table in tables if table.exists() for line in table.read_text().splitlines())
        # A socket that its owner has closed has no inode, and is listed as root's.
        return any(
            (row[1][-13:], row[2][-13:]) == ends and int(row[7]) == os.geteuid() and row[9] != "0"
            for row in rows
        )
    else:  # noqa: RET505  (mypy follows the platform only through an else)
        import psutil

        user = psutil.Process().username()
        return any(
            each.raddr and (each.laddr.port, each.raddr.port) == (their_port, our_port)
            for process in psutil.process_iter(["username"])
            if process.info["username"] == user
            for each in process.as_dict(["net_connections"], ad_value=[])["net_connections"]
        )
