"""Forwards the guest's and the evaluator's calls as bytes, whatever their messages hold."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import grpc

from osw.errors import UnavailableError
from osw.rpc.server import metadata_of
from osw.scope import current_scope
from osw.v1.routing_pb2 import HANDLING_OUTLIVES_REVERT, HANDLING_PACES_STREAM
from osw_host.api.watchers import Watchers
from osw_host.desktops.admission import Admission, Target
from osw_host.desktops.routes import FORWARDED, GUEST_METHODS, Method
from osw_host.episodes.evaluator_link import Evaluator


class Forwarder(grpc.GenericRpcHandler):
    def __init__(self, admission: Admission, evaluator: Evaluator) -> None:
        self._admission = admission
        self._evaluator = evaluator
        self._watchers = Watchers()

    def service(self, handler_call_details: Any) -> Any:
        method = FORWARDED.get(handler_call_details.method)
        if method is None:
            return None
        forward = self._to_evaluator
        if method.path in GUEST_METHODS:
            forward = self._stream_from_guest if method.response_streaming else self._to_guest
        make_handler = getattr(grpc, f"{method.kind}_rpc_method_handler")
        return make_handler(lambda request, context: forward(method, request, context))

    def _to_evaluator(self, method: Method, request: Any, context: grpc.ServicerContext) -> Any:
        return self._evaluator.channel().stub(method)(request)

    @contextmanager
    def _admitted(
        self, method: Method, context: grpc.ServicerContext
    ) -> Iterator[tuple[Target, list[tuple[str, str]]]]:
        """Admit the call, and yield its desktop and the extra metadata to send to the daemon."""
        metadata = metadata_of(context)
        by_holder = self._admission.is_holder(metadata)
        with (
            self._admission.target(metadata, method.effect) as target,
            self._watchers.admit(target.desktop, method, by_holder=by_holder) as extra,
        ):
            yield target, extra

    def _to_guest(self, method: Method, request: Any, context: grpc.ServicerContext) -> Any:
        with self._admitted(method, context) as (target, extra):
            paces_stream = method.handling == HANDLING_PACES_STREAM
            channel = target.desktop.next_channel() if paces_stream else target.link().channel()
            return channel.with_metadata(*extra).stub(method)(request)

    def _stream_from_guest(
        self, method: Method, request: Any, context: grpc.ServicerContext
    ) -> Iterator[bytes]:
        with self._admitted(method, context) as (target, extra):
            channel = target.link().channel()
            while True:
                try:
                    yield from channel.with_metadata(*extra).stub(method)(request)
                    return
                except UnavailableError:
                    if method.handling != HANDLING_OUTLIVES_REVERT:
                        raise
                current_scope().sleep(0.01)
                channel = target.desktop.next_channel()
