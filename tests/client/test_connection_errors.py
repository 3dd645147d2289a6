"""A broken connection is told from a service's own error, whatever that error says."""

import pytest

from osw.errors import ConnectionLostError, UnavailableError
from osw.rpc.channel import Channel
from osw.rpc.server import Server
from osw.v1.daemon_pb2 import GetInfoRequest
from osw.v1.daemon_pb2_grpc import (
    DaemonServiceServicer,
    DaemonServiceStub,
    add_DaemonServiceServicer_to_server,
)


class Refusing(DaemonServiceServicer):
    def GetInfo(self, request, context):
        raise UnavailableError("Socket closed by the accessibility bus.")


def test_only_a_broken_connection_is_a_connection_lost_error():
    server = Server(lambda method, token: None)
    add_DaemonServiceServicer_to_server(Refusing(), server.grpc)
    with Channel(f"127.0.0.1:{server.listen('127.0.0.1:0')}", "token") as channel:
        server.start([])
        with pytest.raises(UnavailableError, match=r"^Socket closed by") as own:
            channel.stub(DaemonServiceStub).GetInfo(GetInfoRequest())
        assert not isinstance(own.value, ConnectionLostError)
        server.stop()
        with pytest.raises(ConnectionLostError):
            channel.stub(DaemonServiceStub).GetInfo(GetInfoRequest())
