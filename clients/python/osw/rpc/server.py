"""The server end of every connection: tokens, scopes, status codes, health and reflection."""

import errno
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, cast

import grpc
import structlog
from google.protobuf.message import DecodeError
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from osw import errors
from osw.rpc import MAX_MESSAGE_BYTES, SERVICE_ERROR_KEY
from osw.scope import Scope

# Given the method's path and the bearer token, raises UnauthenticatedError or PermissionDeniedError.
Authorize = Callable[[str, str], None]

_OPTIONS = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.so_reuseport", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.keepalive_time_ms", 60_000),
]
_MAX_DETAIL_BYTES = 2000  # Status details travel percent-encoded in metadata, which clients cap at 8 KiB.
_NO_DEADLINE = 1e9
_HANDLERS: dict[tuple[bool, bool], tuple[str, Any]] = {
    (False, False): ("unary_unary", grpc.unary_unary_rpc_method_handler),
    (False, True): ("unary_stream", grpc.unary_stream_rpc_method_handler),
    (True, False): ("stream_unary", grpc.stream_unary_rpc_method_handler),
    (True, True): ("stream_stream", grpc.stream_stream_rpc_method_handler),
}
log = structlog.get_logger()


def metadata_of(context: grpc.ServicerContext) -> Mapping[str, str]:
    return cast(dict[str, str], dict(cast(Any, context.invocation_metadata())))


def bearer_token(metadata: Mapping[str, str]) -> str:
    return metadata.get("authorization", "").removeprefix("Bearer ")


class Server:
    """A gRPC server. A servicer raises OswError, and finds its call's scope in `current_scope()`."""

    def __init__(self, authorize: Authorize, max_calls: int = 256, threads: Executor | None = None) -> None:
        self.grpc = grpc.server(
            cast(ThreadPoolExecutor, threads or ThreadPoolExecutor(max_calls, "rpc")),
            interceptors=[_Interceptor(authorize)],
            options=_OPTIONS,
            maximum_concurrent_rpcs=max_calls,
        )

    def listen(self, address: str, credentials: grpc.ServerCredentials | None = None) -> int:
        """Bind an address and return its port."""
        try:
            if credentials:
                return self.grpc.add_secure_port(address, credentials)
            return self.grpc.add_insecure_port(address)
        except RuntimeError:
            raise errors.UnavailableError(
                f"Cannot listen on {address}; stop the program that is using it, or choose another address."
            ) from None

    def start(self, services: Iterable[str]) -> None:
        """Serve, and announce these services (full names) through health and reflection."""
        names = list(services)
        # In its default mode, a watch that begins as another ends deadlocks the whole server.
        checker = health.HealthServicer(experimental_non_blocking=False)
        for name in names:
            checker.set(name, health_pb2.HealthCheckResponse.SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(checker, self.grpc)
        reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], self.grpc)
        self.grpc.start()

    def stop(self, grace: float | None = None) -> None:
        self.grpc.stop(grace).wait()


class _Interceptor(grpc.ServerInterceptor):
    def __init__(self, authorize: Authorize) -> None:
        self._authorize = authorize

    def intercept_service(self, continuation: Any, handler_call_details: Any) -> Any:
        method = handler_call_details.method
        try:
            self._authorize(method, bearer_token(dict(handler_call_details.invocation_metadata)))
        except errors.OswError as error:
            # A streaming handler runs before any request is read, so a refused caller cannot send us data.
            return grpc.stream_stream_rpc_method_handler(lambda _, context, why=error: _abort(context, why))
        handler = continuation(handler_call_details)
        return handler if handler is None or method.startswith("/grpc.") else _wrap(method, handler)


def _abort(context: grpc.ServicerContext, error: errors.OswError) -> Any:
    details = str(error).encode(errors="replace")[:_MAX_DETAIL_BYTES].decode(errors="ignore")
    context.set_trailing_metadata(((SERVICE_ERROR_KEY, type(error).__name__),))
    context.abort(grpc.StatusCode[error.code], details)


def _wrap(method: str, handler: Any) -> Any:
    kind, make_handler = _HANDLERS[handler.request_streaming, handler.response_streaming]
    behaviour, parse = getattr(handler, kind), handler.request_deserializer

    def invoke(request: Any, context: grpc.ServicerContext) -> Any:
        if parse:
            request = map(parse, request) if handler.request_streaming else parse(request)
        return behaviour(request, context)

    def one_reply(request: Any, context: grpc.ServicerContext) -> Any:
        with _serving(method, context):
            return invoke(request, context)

    def many_replies(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
        with _serving(method, context):
            yield from invoke(request, context)

    wrapped = many_replies if handler.response_streaming else one_reply
    return make_handler(wrapped, response_serializer=handler.response_serializer)


@contextmanager
def _serving(method: str, context: grpc.ServicerContext) -> Iterator[None]:
    remaining = context.time_remaining()
    scope = Scope(remaining if remaining < _NO_DEADLINE else None)
    if not context.add_callback(scope.cancel):
        scope.cancel()
    try:
        with scope.entered():
            yield
    except errors.OswError as error:
        _abort(context, error)
    except grpc.RpcError:
        _abort(context, errors.CancelledError("The caller's stream broke off."))
    except DecodeError:
        _abort(context, errors.InvalidArgumentError(f"The bytes sent are not a request for {method}."))
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            _abort(context, errors.LimitError("The disk is full; free some space and try again."))
        log.exception("call failed", method=method)
        message = f"{method} failed ({type(error).__name__}: {error}); the service's log has the trace."
        _abort(context, errors.InternalError(message))
