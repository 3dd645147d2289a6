"""A D-Bus connection that keeps many calls in flight."""

import os
import select
import socket
import struct
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote

from osw_guest import activity
from osw_guest.tree.dbus import wire

T = TypeVar("T")
Call = tuple[bytes, wire.Method]
# A job yields calls and is sent the bodies of their replies. A failed call has an empty body.
Job = Generator[Sequence[Call], list[bytes], T]
# Given the seconds for which nothing has come, says whether to keep waiting.
KeepWaiting = Callable[[float], bool]

BUS = wire.target("/org/freedesktop/DBus", "org.freedesktop.DBus")
_HELLO = wire.method("org.freedesktop.DBus", "Hello")
_IN_FLIGHT = 256
_PID = struct.Struct("i")  # The first of a peer's credentials.
_POLL_SECONDS = 0.05
# Replies gather for this long. Waking us for each would cost the application a fifth of its time.
_GATHER_SECONDS = 0.0004


class SilenceError(OSError):
    """The other end did not answer in time."""


def within(seconds: float) -> KeepWaiting:
    return lambda silence: silence < seconds


class DBusConnection:
    """A connection to a bus, or straight to one application."""

    def __init__(self, address: str, keep_waiting: KeepWaiting) -> None:
        self.on_signal: Callable[[dict[int, str], bytes], None] = lambda fields, body: None
        self._socket = socket.socket(socket.AF_UNIX)
        self._serial = 0
        self._unsent = self._unread = b""
        self._awaited: dict[int, tuple[_RunningJob, int]] = {}
        self._ready: deque[_RunningJob] = deque()
        try:
            self._socket.setblocking(False)
            self._socket.connect(_socket_path(address))
            self._socket.send(b"\0AUTH EXTERNAL %b\r\n" % str(os.getuid()).encode().hex().encode())
            self._wait(keep_waiting)
            if not self._socket.recv(4096).startswith(b"OK "):
                raise ConnectionRefusedError(f"{address} refused this user")
            self._socket.send(b"BEGIN\r\n")
        except OSError:
            self.close()
            raise

    @classmethod
    def to_bus(cls, address: str, keep_waiting: KeepWaiting) -> "DBusConnection":
        bus = cls(address, keep_waiting)
        bus.ask([(BUS, _HELLO)], keep_waiting)
        return bus

    def fileno(self) -> int:
        return self._socket.fileno()

    def peer_pid(self) -> int:
        """The process at the other end."""
        return int(_PID.unpack(self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _PID.size))[0])

    def close(self) -> None:
        self._socket.close()

    def ask(self, calls: Sequence[Call], keep_waiting: KeepWaiting) -> list[bytes]:
        """Make the calls and return their replies."""
        replies: list[bytes] = []

        def job() -> Job[None]:
            replies.extend((yield calls))

        self.run([job()], keep_waiting)
        return replies

    def start(self, job: Job[Any]) -> None:
        """Add a job to those being run."""
        self._ready.append(_RunningJob(job, None))

    def run(self, jobs: Iterable[Job[Any]], keep_waiting: KeepWaiting) -> None:
        """Run the jobs, and those that they start, to their ends."""
        try:
            for job in jobs:
                self.start(job)
            while True:
                self._advance()
                if not self._awaited:
                    return
                if len(self._awaited) > _IN_FLIGHT // 2:
                    time.sleep(_GATHER_SECONDS)
                self._wait(keep_waiting)
                self.receive()
        finally:
            self._awaited.clear()
            self._ready.clear()

    def receive(self) -> None:
        """Take in what has arrived, without waiting."""
        try:
            arrived = self._socket.recv(2**18)
        except BlockingIOError:
            return
        if not arrived:
            raise ConnectionResetError("the other end has gone")
        data, at = self._unread + arrived, 0
        while at + 16 <= len(data):
            kind, body_length, fields_length = wire.HEADER.unpack_from(data, at)
            body = at + 16 + (fields_length + 7 & ~7)
            end = body + body_length
            if end > len(data):
                break
            if kind == wire.SIGNAL:
                self.on_signal(wire.fields(data[at + 16 : at + 16 + fields_length]), data[body:end])
            elif kind in (wire.RETURN, wire.ERROR):
                (serial,) = wire.UINT.unpack_from(data, data.find(wire.REPLY_SERIAL, at + 16, body) + 4)
                if awaited := self._awaited.pop(serial, None):
                    running, index = awaited
                    if kind == wire.RETURN:
                        running.replies[index] = data[body:end]
                    running.missing -= 1
                    if not running.missing:
                        self._ready.appendleft(running)
            at = end
        self._unread = data[at:]

    def _advance(self) -> None:
        """Resume jobs until enough calls are in flight, and send those."""
        messages = [self._unsent]
        awaited, ready, serial = self._awaited, self._ready, self._serial % 2**31
        try:
            while ready and len(awaited) < _IN_FLIGHT:
                running = ready.popleft()
                try:
                    while not (calls := running.job.send(running.replies)):
                        running.replies = []
                except StopIteration:
                    continue
                running.replies, running.missing = [b""] * len(calls), len(calls)
                for index, (on, what) in enumerate(calls):
                    serial += 1
                    awaited[serial] = running, index
                    messages.append(wire.call(serial, on, what))
        finally:
            self._serial = serial
        self._unsent = b"".join(messages)
        self._send()

    def _send(self) -> None:
        if self._unsent:
            with suppress(BlockingIOError):
                self._unsent = self._unsent[self._socket.send(self._unsent) :]

    def _wait(self, keep_waiting: KeepWaiting) -> None:
        began = time.monotonic()
        while True:
            readable, _, _ = select.select([self], [self] if self._unsent else [], [], _POLL_SECONDS)
            self._send()
            if readable:
                return
            if not keep_waiting(time.monotonic() - began) or activity.is_stopped(self.peer_pid()):
                raise SilenceError("no answer")


class Peer(NamedTuple):
    """How to reach one application's objects."""

    bus_name: str
    connection: DBusConnection
    direct: bool  # Whether the connection is to the application itself, and not to the bus.

    def locate(self, path: str) -> bytes:
        return wire.target(path, "" if self.direct else self.bus_name)

    def own(self, references: bytes) -> list[str]:
        """The paths of those objects in a reply that are this application's."""
        return [path for owner, path in wire.struct_array(references, 2) if owner == self.bus_name]


class _RunningJob:
    __slots__ = ("job", "missing", "replies")

    def __init__(self, job: Job[Any], replies: Any) -> None:
        self.job, self.replies, self.missing = job, replies, 0


def _socket_path(address: str) -> str:
    for option in address.partition(";")[0].removeprefix("unix:").split(","):
        key, _, value = option.partition("=")
        if key in ("path", "abstract"):
            return "\0" * (key == "abstract") + unquote(value)
    raise ConnectionRefusedError(f"{address!r} is not the address of a Unix socket")
