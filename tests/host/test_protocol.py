"""What every method does with a wrong token, wrong bytes or too many of them."""

import pytest
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from osw.errors import (
    InvalidArgumentError,
    LimitError,
    UnauthenticatedError,
    UnavailableError,
    UnimplementedError,
)
from osw.rpc import MAX_MESSAGE_BYTES
from osw.rpc.health import is_serving
from osw.rpc.server import Server
from osw_host.desktops.routes import METHODS, PUBLIC


def call(channel, method, payload):
    reply = channel.stub(method)(iter([payload]) if method.request_streaming else payload, timeout=60)
    return list(reply) if method.response_streaming else reply


@pytest.mark.parametrize("token", ["", "wrong"])
def test_every_method_wants_the_token(client, token):
    channel = client.channel.with_token(token)
    for method in METHODS:
        with pytest.raises(UnauthenticatedError):
            call(channel, method, b"")
    assert not is_serving(channel)
    assert is_serving(client.channel)


def test_every_method_refuses_bytes_that_are_no_request(desktop):
    for method in PUBLIC:
        with pytest.raises(InvalidArgumentError, match="not a request"):
            call(desktop.channel, method, b"\xff\xff\xff")


def test_every_method_refuses_an_oversized_request(desktop):
    payload = bytes(MAX_MESSAGE_BYTES + 1)
    for method in PUBLIC:
        with pytest.raises(LimitError):
            call(desktop.channel, method, payload)
    assert desktop.run(["true"]).code == 0


def test_a_client_cannot_make_the_hosts_own_calls(desktop):
    private = [method for method in METHODS if method not in PUBLIC]
    assert {method.name for method in private} == {"Initialize", "DescribeTask", "SetUpTask", "EvaluateTask"}
    for method in private:
        with pytest.raises(UnimplementedError):
            call(desktop.channel, method, b"")


def test_reflection_lists_the_forwarded_services_too(client):
    database = ProtoReflectionDescriptorDatabase(client.channel)
    assert {method.service for method in PUBLIC} <= set(database.get_services())
    assert database.FindFileContainingSymbol("osw.v1.ScreenService").name == "osw/v1/screen.proto"


def test_a_second_server_on_the_same_port_fails(client):
    with pytest.raises(UnavailableError, match="Cannot listen"):
        Server(lambda *_: None).listen(client.channel.address)
