"""Forwards the guest's and the evaluator's calls as bytes, whatever their messages hold."""

from collections.abc import Iterator
from typing import Any

import grpc

from osw.errors import UnavailableError
from osw.rpc.server import metadata_of
from osw.scope import current_scope
from osw_host.access import Access
from osw_host.evaluator import Evaluator
from osw_host.routes import FORWARDED, GUEST_METHODS, Method


class Forwarder(grpc.GenericRpcHandler):
    def __init__(self, access: Access, evaluator: Evaluator) -> None:
        self._access = access
        self._evaluator = evaluator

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

    def _to_guest(self, method: Method, request: Any, context: grpc.ServicerContext) -> Any:
        with self._access.target(metadata_of(context), method.effect) as target:
            channel = target.desktop.next_channel() if method.paces_a_stream else target.link().channel()
            return channel.stub(method)(request)

    def _stream_from_guest(
        self, method: Method, request: Any, context: grpc.ServicerContext
    ) -> Iterator[bytes]:
        with self._access.target(metadata_of(context), method.effect) as target:
            channel = target.link().channel()
            while True:
                try:
                    yield from channel.stub(method)(request)
                    return
                except UnavailableError:
                    if not method.outlives_revert:
                        raise
                current_scope().sleep(0.01)
                channel = target.desktop.next_channel()
