"""The standard gRPC health service, from the caller's side."""

from typing import Any

from grpc_health.v1.health_pb2 import HealthCheckRequest
from grpc_health.v1.health_pb2_grpc import HealthStub

from osw.errors import OswError
from osw.rpc.channel import Channel


def is_serving(channel: Channel, timeout: float = 5) -> bool:
    stub: Any = channel.stub(HealthStub)
    try:
        stub.Check(HealthCheckRequest(), timeout=timeout)
    except OswError:
        return False
    return True


def wait_until_lost(channel: Channel) -> None:
    """Return when the connection breaks, or the current scope ends."""
    stub: Any = channel.failing_fast().stub(HealthStub)
    try:
        for _ in stub.Watch(HealthCheckRequest()):
            pass
    except OswError:
        return
