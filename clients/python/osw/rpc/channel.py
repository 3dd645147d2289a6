"""The client end of every connection: it adds the token and a deadline, and raises OswError."""

import copy
import math
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, Protocol, Self, TypeVar, cast

import grpc

from osw import errors
from osw.rpc import MAX_MESSAGE_BYTES, SERVICE_ERROR_KEY
from osw.rpc.transport import open_channel
from osw.scope import UNBOUNDED, Scope, current_scope

Stub = TypeVar("Stub")

DEFAULT_TIMEOUT = 300.0

_OPTIONS: list[tuple[str, Any]] = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.enable_http_proxy", 0),
    # A shared connection may be one that a snapshot restore has silently killed.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 250),
    ("grpc.keepalive_time_ms", 20_000),
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
    # Left to itself, gRPC takes in some 70 MB of each stream that nobody is reading.
    ("grpc.http2.bdp_probe", 0),
    ("grpc.http2.lookahead_bytes", 4 * 2**20),
]
_grpc_pid: int | None = None


def _refuse_after_fork() -> None:
    """Raise PreconditionError if gRPC was first used in another process, from which this one was forked."""
    global _grpc_pid
    if _grpc_pid is None:
        _grpc_pid = os.getpid()
    elif _grpc_pid != os.getpid():
        raise errors.PreconditionError(
            "osw was used before this process was forked, and gRPC does not survive a fork; "
            "use multiprocessing's 'spawn' start method, or connect only in the children."
        )


class Channel(AbstractContextManager["Channel"]):
    """A connection to one service. Calls made in a `Scope` end with it."""

    def __init__(
        self,
        address: str,
        token: str,
        *,
        peer: str = "The host controller",
        timeout: float = DEFAULT_TIMEOUT,
        wait_for_ready: bool = False,
    ) -> None:
        """`peer` names the other end in errors. `timeout` is the default for calls with a single reply."""
        _refuse_after_fork()
        self.address = address
        self.token = token
        self._peer = peer
        self._timeout = timeout
        self._wait_for_ready = wait_for_ready
        self._extra: tuple[tuple[str, str], ...] = ()
        self._stubs: dict[object, Any] = {}
        self._closed = threading.Event()
        self._grpc = open_channel(address, _OPTIONS)

    def stub(self, kind: Callable[[grpc.Channel], Stub]) -> Stub:
        """Return a generated stub that calls through this channel."""
        if kind not in self._stubs:
            self._stubs[kind] = kind(cast(grpc.Channel, self))
        return cast(Stub, self._stubs[kind])

    def with_metadata(self, *pairs: tuple[str, str]) -> Self:
        """Return a view of this connection that sends these pairs with every call."""
        view = copy.copy(self)
        view._extra, view._stubs = (*self._extra, *pairs), {}
        return view

    def with_token(self, token: str) -> Self:
        """Return a view of this connection that sends another token."""
        view = self.with_metadata()
        view.token = token
        return view

    def failing_fast(self) -> Self:
        """Return a view of this connection whose calls fail at once if the other end is not there."""
        view = self.with_metadata()
        view._wait_for_ready = False
        return view

    @property
    def closed(self) -> bool:
        return self._closed.is_set()

    def close(self) -> None:
        self._closed.set()
        if _grpc_pid == os.getpid():
            self._grpc.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    # Generated stubs call these four.

    def unary_unary(self, *args: Any, **kwargs: Any) -> Callable[..., Any]:
        return self._one_reply(self._grpc.unary_unary(*args, **kwargs), self._timeout)

    def stream_unary(self, *args: Any, **kwargs: Any) -> Callable[..., Any]:
        return self._one_reply(self._grpc.stream_unary(*args, **kwargs), math.inf)

    def unary_stream(self, *args: Any, **kwargs: Any) -> Callable[..., Any]:
        return self._many_replies(self._grpc.unary_stream(*args, **kwargs))

    def stream_stream(self, *args: Any, **kwargs: Any) -> Callable[..., Any]:
        return self._many_replies(self._grpc.stream_stream(*args, **kwargs))

    def _one_reply(self, method: Any, default_timeout: float) -> Callable[..., Any]:
        def call(request: Any, timeout: float | None = None) -> Any:
            scope = current_scope()
            if timeout is None and scope.remaining() == math.inf:
                timeout = default_timeout
            try:
                if scope is UNBOUNDED:
                    return self._start(method, request, timeout)
                future = self._start(method.future, request, timeout)
                with scope.on_cancel(future.cancel):
                    return future.result()
            except (grpc.RpcError, grpc.FutureCancelledError) as error:
                raise self._translate(error, scope) from None

        return call

    def _many_replies(self, method: Any) -> Callable[..., Any]:
        def call(request: Any, timeout: float | None = None) -> Iterator[Any]:
            """The call starts at the first `next`, and is cancelled when the generator is closed."""
            replies, scope = None, current_scope()
            try:
                replies = self._start(method, request, timeout)
                with scope.on_cancel(replies.cancel):
                    yield from replies
            except grpc.RpcError as error:
                raise self._translate(error, scope) from None
            finally:
                if replies is not None:
                    replies.cancel()

        return call

    def _start(self, method: Any, request: Any, timeout: float | None) -> Any:
        _refuse_after_fork()
        scope = current_scope()
        scope.check()
        seconds = min(math.inf if timeout is None else timeout, scope.remaining())
        try:
            return method(
                request,
                timeout=None if seconds == math.inf else seconds,
                metadata=(("authorization", f"Bearer {self.token}"), *self._extra),
                wait_for_ready=self._wait_for_ready,
            )
        except ValueError:
            if not self.closed:
                raise
            raise errors.ConnectionLostError(f"{self._peer} is no longer connected.") from None

    def _translate(self, error: Any, scope: Scope) -> errors.OswError:
        """Return the service's own error if it sent one, or else an error that says what went wrong."""
        if isinstance(error, grpc.FutureCancelledError):
            return errors.CancelledError("The call was cancelled.")
        code, details = error.code().name, error.details() or ""
        if SERVICE_ERROR_KEY in dict(error.trailing_metadata() or ()):
            return errors.from_status(code, details)
        if code == "CANCELLED" and scope.cancelled:
            return errors.CancelledError("The call was cancelled.")
        if code in ("UNAVAILABLE", "CANCELLED"):
            cause = details.rpartition(": ")[2]
            where = "" if self.address.startswith("unix:") else f" at {self.address}"
            return errors.ConnectionLostError(
                f"{self._peer}{where} does not answer ({cause}); `osw-ctl doctor` says what to check."
            )
        if code == "DEADLINE_EXCEEDED":
            details = f"{self._peer} did not finish in time; allow longer, or see `osw-ctl status`."
        return errors.from_status(code, details)


class Connected(Protocol):
    """What the modules below `osw.client` need of a `Client`, which they cannot import."""

    channel: Channel
