"""TunnelService."""

from collections.abc import Iterator
from itertools import chain

import grpc

from osw.errors import InvalidArgumentError
from osw.v1 import tunnel_pb2, tunnel_pb2_grpc
from osw_guest import tunnel


class TunnelServicer(tunnel_pb2_grpc.TunnelServiceServicer):
    def Connect(
        self, request_iterator: Iterator[tunnel_pb2.ConnectRequest], context: grpc.ServicerContext
    ) -> Iterator[tunnel_pb2.ConnectResponse]:
        first = next(request_iterator, tunnel_pb2.ConnectRequest())
        if not 0 < first.port < 2**16:
            raise InvalidArgumentError(f"The first message needs a port from 1 to 65535, not {first.port}.")
        incoming = (request.data for request in chain([first], request_iterator))
        for data in tunnel.relay(first.port, incoming):
            yield tunnel_pb2.ConnectResponse(data=data)
