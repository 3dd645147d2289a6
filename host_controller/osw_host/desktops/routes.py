"""The protocol's methods, and how each is routed, as the options of protos/osw/v1/routing.proto say."""

import enum
from dataclasses import dataclass
from typing import Any

from google.protobuf.descriptor_pb2 import MethodOptions

from osw.rpc.routing import services_of
from osw.v1 import routing_pb2 as routing


class Effect(enum.Enum):
    """What a call does to a desktop, which decides who may make it."""

    OBSERVES = enum.auto()
    """Anyone with the token may make the call."""
    MANAGES = enum.auto()
    """If the desktop is leased, only the holder may make the call."""
    ACTS = enum.auto()
    """If the desktop is leased, only the holder may make the call, and only during the agent's turn."""


@dataclass(frozen=True)
class Method:
    service: str
    name: str
    request_streaming: bool
    response_streaming: bool
    server: int
    handling: int
    effect: Effect

    @property
    def path(self) -> str:
        return f"/{self.service}/{self.name}"

    @property
    def kind(self) -> str:
        """gRPC's name for the shape of the call, such as `unary_stream`."""
        return "_".join(
            "stream" if many else "unary" for many in (self.request_streaming, self.response_streaming)
        )

    def __call__(self, channel: Any) -> Any:
        """Return a stub of this method that sends and receives bytes. `Channel.stub` calls this."""
        return getattr(channel, self.kind)(self.path)


def _describe(method: Any, server: int) -> Method:
    options, service = method.GetOptions(), method.containing_service.full_name
    handling = options.Extensions[routing.handling]
    effect = Effect.MANAGES if handling == routing.HANDLING_NOT_AN_ACTION else Effect.ACTS
    if options.idempotency_level == MethodOptions.NO_SIDE_EFFECTS:
        effect = Effect.OBSERVES
    return Method(
        service, method.name, method.client_streaming, method.server_streaming, server, handling, effect
    )


METHODS = [
    _describe(method, server)
    for server in routing.Server.values()
    for service in services_of(server)
    for method in service.methods
]
PUBLIC = [method for method in METHODS if method.handling != routing.HANDLING_PRIVATE]
FORWARDED = {method.path: method for method in PUBLIC if method.server != routing.SERVER_HOST_CONTROLLER}
GUEST_METHODS = {method.path for method in PUBLIC if method.server == routing.SERVER_GUEST_DAEMON}
