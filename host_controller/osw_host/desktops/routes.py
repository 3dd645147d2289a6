"""Where each of the protocol's methods is served, read from the protos."""

import enum
import pkgutil
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from google.protobuf.descriptor_pb2 import MethodOptions

import osw.v1

HOST_SERVICES = ("osw.v1.DesktopService", "osw.v1.EpisodeService", "osw.v1.SnapshotService")
EVALUATOR_SERVICES = (
    "osw.v1.BlobService",
    "osw.v1.ScorerService",
    "osw.v1.ScoringService",
    "osw.v1.TaskService",
)
# Only the host controller itself makes these calls.
_PRIVATE = ("/osw.v1.TaskRunnerService/", "/osw.v1.DaemonService/Initialize")


class Effect(enum.Enum):
    """What a call does to a desktop, which decides who may make it."""

    OBSERVES = enum.auto()
    """Anyone with the token."""
    MANAGES = enum.auto()
    """Only the lease, if there is one."""
    ACTS = enum.auto()
    """Only the lease, and only while it is the agent's turn."""


@dataclass(frozen=True)
class Method:
    service: str
    name: str
    request_streaming: bool
    response_streaming: bool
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

    @property
    def outlives_revert(self) -> bool:
        return self.effect is Effect.OBSERVES and self.name.startswith("Watch")

    @property
    def paces_a_stream(self) -> bool:
        """Such a call starts no desktop: its stream ended when the desktop stopped."""
        return self.name == "RequestFrame"

    def __call__(self, channel: Any) -> Any:
        """This method on a channel, with bytes in and bytes out: a stub, for `Channel.stub`."""
        return getattr(channel, self.kind)(self.path)


def _effect(method: Any) -> Effect:
    if method.GetOptions().idempotency_level == MethodOptions.NO_SIDE_EFFECTS:
        return Effect.OBSERVES
    return Effect.MANAGES if method.containing_service.name == "RecordingService" else Effect.ACTS


def all_methods() -> Iterator[Method]:
    for module in pkgutil.iter_modules(osw.v1.__path__, "osw.v1."):
        if module.name.endswith("_pb2"):
            for service in import_module(module.name).DESCRIPTOR.services_by_name.values():
                for m in service.methods:
                    yield Method(
                        service.full_name, m.name, m.client_streaming, m.server_streaming, _effect(m)
                    )


FORWARDED = {
    m.path: m for m in all_methods() if m.service not in HOST_SERVICES and not m.path.startswith(_PRIVATE)
}
GUEST_METHODS = {path for path, method in FORWARDED.items() if method.service not in EVALUATOR_SERVICES}
