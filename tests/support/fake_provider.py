"""A provider with no desktop and no subprocess, for quick tests of the host controller's own rules.

A machine is a stand-in daemon in this process, behind a real gRPC server. Its state is a dictionary of files.
"""

import threading
import time
from contextlib import contextmanager

from osw.errors import NotFoundError, PreconditionError
from osw.local.pools import INIT_STATE
from osw.rpc.server import Server
from osw.scope import current_scope
from osw.v1 import (
    daemon_pb2,
    daemon_pb2_grpc,
    file_pb2,
    file_pb2_grpc,
    input_pb2,
    input_pb2_grpc,
    process_pb2,
    process_pb2_grpc,
    step_pb2,
    step_pb2_grpc,
    window_pb2,
    window_pb2_grpc,
)
from osw.v1.snapshot_pb2 import Snapshot
from osw.version import GUEST_PROTOCOL, __version__
from osw_host.diagnosis import Diagnosis
from osw_host.providers.base import Footprint, Machine, Provider
from osw_host.providers.shared.snapshots import as_tree
from tests.support.waiting import PATIENCE

DESKTOP_MB = 600
TYPED = "typed"
"""The file that holds the text that was last typed."""


class Gates:
    """Lets a test keep a machine in the middle of `restore`, `save`, `alive` or `stop`."""

    def __init__(self):
        self._closed = {}

    @contextmanager
    def closed(self, desktop, operation):
        """Hold that desktop's operation during the block. Yields a function that waits until it is held."""
        reached = self._closed[desktop, operation] = threading.Event()

        def wait_until_reached():
            assert reached.wait(PATIENCE), f"{desktop} never came to {operation}"

        try:
            yield wait_until_reached
        finally:
            del self._closed[desktop, operation]

    def pass_through(self, desktop, operation):
        while reached := self._closed.get((desktop, operation)):
            reached.set()
            current_scope().sleep(0.005)


class FakeDaemon(
    daemon_pb2_grpc.DaemonServiceServicer,
    file_pb2_grpc.FileServiceServicer,
    input_pb2_grpc.InputServiceServicer,
    process_pb2_grpc.ProcessServiceServicer,
    step_pb2_grpc.StepServiceServicer,
    window_pb2_grpc.WindowServiceServicer,
):
    """It reads and writes files, and takes any token. It has no windows or programs, and can only type."""

    def __init__(self, files):
        self.files = dict(files)
        self.server = Server(lambda method, token: None)
        daemon_pb2_grpc.add_DaemonServiceServicer_to_server(self, self.server.grpc)
        file_pb2_grpc.add_FileServiceServicer_to_server(self, self.server.grpc)
        input_pb2_grpc.add_InputServiceServicer_to_server(self, self.server.grpc)
        process_pb2_grpc.add_ProcessServiceServicer_to_server(self, self.server.grpc)
        step_pb2_grpc.add_StepServiceServicer_to_server(self, self.server.grpc)
        window_pb2_grpc.add_WindowServiceServicer_to_server(self, self.server.grpc)
        self.address = f"127.0.0.1:{self.server.listen('127.0.0.1:0')}"
        self.server.start([])

    def Initialize(self, request, context):
        return daemon_pb2.InitializeResponse(version=__version__, protocol=GUEST_PROTOCOL)

    def GetInfo(self, request, context):
        return daemon_pb2.GetInfoResponse(home="/home/user")

    def ReleaseInput(self, request, context):
        return daemon_pb2.ReleaseInputResponse()

    def ReadFile(self, request, context):
        if request.path not in self.files:
            raise NotFoundError(f"There is no {request.path}.")
        yield file_pb2.ReadFileResponse(data=self.files[request.path])

    def StatFile(self, request, context):
        if request.path not in self.files:
            raise NotFoundError(f"There is no {request.path}.")
        return file_pb2.StatFileResponse(info={"size": len(self.files[request.path])})

    def WriteFile(self, requests, context):
        pieces = list(requests)
        self.files[pieces[0].path] = b"".join(piece.data for piece in pieces)
        return file_pb2.WriteFileResponse()

    def Act(self, request, context):
        for action in request.actions:
            if action.HasField("type"):
                self.files[TYPED] = action.type.encode()
        return input_pb2.ActResponse()

    def Run(self, request, context):
        yield process_pb2.RunResponse(exit={"code": 127})

    def Step(self, request, context):
        return step_pb2.StepResponse(result=self.Act(request, context), observation={"settled": True})

    def Observe(self, request, context):
        return step_pb2.ObserveResponse(observation={"settled": True})

    def ListWindows(self, request, context):
        return window_pb2.ListWindowsResponse()


class FakeMachine(Machine):
    key = "key"

    def __init__(self, name, provider):
        self._name = name
        self._provider = provider
        self._daemon = None

    def restore(self, snapshot, before_discard=lambda: None):
        self._provider.gates.pass_through(self._name, "restore")
        if snapshot in self._provider.unrestorable:
            raise PreconditionError(f"Snapshot {snapshot!r} cannot be restored.")
        files = {} if snapshot == INIT_STATE else self._provider.saved[snapshot][1]
        before_discard()
        if self._provider.fails_half_way:
            raise PreconditionError("The revert failed half-way.")
        self.kill()
        self._daemon = FakeDaemon(files)

    def save(self, name, launch, guest):
        self._provider.gates.pass_through(self._name, "save")
        snapshot = Snapshot(name=name, launch=launch, create_time=time.time())
        self._provider.saved[name] = snapshot, dict(self._daemon.files)

    def address(self):
        daemon = self._daemon
        return daemon and daemon.address

    def alive(self):
        self._provider.gates.pass_through(self._name, "alive")
        return self._daemon is not None

    def stop(self):
        self._provider.gates.pass_through(self._name, "stop")
        self.kill()

    def kill(self):
        """End the machine at once, as a fault of the host would."""
        daemon, self._daemon = self._daemon, None
        if daemon:
            daemon.server.stop()


class FakeProvider(Provider):
    """It stands in for whichever provider the pool names, and counts for as much memory as that would."""

    def __init__(self, config, home, gates=None):
        self.snapshot_location = home / config.name
        self.gates = gates or Gates()
        self.machines = {}
        self.saved = {}
        """Each snapshot and its files, by name."""
        self.unrestorable = set()
        self.fails_half_way = False
        self._config = config

    @staticmethod
    def checks(config):
        yield Diagnosis("fake machines", True, "they need nothing")

    def prepare(self, progress):
        pass

    def footprint(self):
        if self._config.provider == "sandbox":
            return Footprint(DESKTOP_MB)
        return Footprint.of_virtual_machine(self._config.memory_mb)

    def machine(self, name, *, main):
        self.machines[name] = FakeMachine(name, self)
        return self.machines[name]

    def image(self):
        return "fake"

    def snapshots(self):
        others = [snapshot for snapshot, _ in list(self.saved.values())]
        return as_tree(Snapshot(name=INIT_STATE, base=True), others)

    def delete_snapshot(self, name):
        del self.saved[name]
