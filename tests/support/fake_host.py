"""The real host controller's services in this process, over a real channel, with the fake provider."""

import os
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from unittest import mock

from osw.client.connection import Client
from osw.rpc.channel import Channel
from osw.rpc.server import Server
from osw.rpc.tokens import new_token
from osw.v1.desktop_pb2_grpc import add_DesktopServiceServicer_to_server
from osw.v1.episode_pb2_grpc import add_EpisodeServiceServicer_to_server
from osw.v1.snapshot_pb2_grpc import add_SnapshotServiceServicer_to_server
from osw_host.api.desktops import DesktopService
from osw_host.api.episodes import EpisodeService
from osw_host.api.forwarding import Forwarder
from osw_host.api.snapshots import SnapshotService
from osw_host.desktops.admission import Admission
from osw_host.desktops.manager import DesktopManager
from osw_host.episodes.evaluator_link import RemoteEvaluator
from osw_host.episodes.lifecycle import Episodes
from tests.support.fake_provider import DESKTOP_MB, FakeProvider, Gates


@dataclass
class FakeHost:
    client: Client
    manager: DesktopManager
    gates: Gates

    @property
    def provider(self):
        """That of the default pool."""
        return self.manager.pool().provider


@contextmanager
def fake_host(home, *, memory_mb=40 * DESKTOP_MB, evaluator=None):
    """Serve with `home` as OSW_HOME. Without an `evaluator` to connect to, no episode can start."""
    with mock.patch.dict(os.environ, OSW_HOME=str(home)), ExitStack() as cleanup:
        token, gates = new_token(), Gates()
        manager = DesktopManager(home, partial(FakeProvider, gates=gates), lambda: memory_mb)
        admission = Admission(manager, token)
        server = Server(admission.authorize)
        address = f"127.0.0.1:{server.listen('127.0.0.1:0')}"
        # By default the host's own server answers the evaluator's health check, and nothing more.
        evaluator = evaluator or RemoteEvaluator(address, token)
        episodes = Episodes(admission, evaluator, address)
        add_DesktopServiceServicer_to_server(
            DesktopService(manager, evaluator, threading.Event()), server.grpc
        )
        add_SnapshotServiceServicer_to_server(SnapshotService(admission), server.grpc)
        add_EpisodeServiceServicer_to_server(EpisodeService(manager, episodes), server.grpc)
        server.grpc.add_generic_rpc_handlers([Forwarder(admission, evaluator)])
        server.start([])
        cleanup.callback(manager.close)
        cleanup.callback(evaluator.close)
        cleanup.callback(server.stop)
        yield FakeHost(cleanup.enter_context(Client(Channel(address, token), is_local=True)), manager, gates)
