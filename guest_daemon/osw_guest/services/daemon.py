"""DaemonService."""

import platform
from pathlib import Path

import grpc

from osw.errors import InvalidArgumentError
from osw.rpc import tokens
from osw.v1 import daemon_pb2, daemon_pb2_grpc
from osw.v1.geometry_pb2 import Size
from osw.version import GUEST_PROTOCOL, __version__
from osw_guest import system
from osw_guest.input.devices import Devices
from osw_guest.state import DaemonState
from osw_guest.x11.windows import Windows

_SESSION_START_SECONDS = 120


class DaemonServicer(daemon_pb2_grpc.DaemonServiceServicer):
    def __init__(self, state: DaemonState, devices: Devices, windows: Windows, *, set_clock: bool) -> None:
        self._state = state
        self._devices = devices
        self._windows = windows
        self._set_clock = set_clock

    def Initialize(
        self, request: daemon_pb2.InitializeRequest, context: grpc.ServicerContext
    ) -> daemon_pb2.InitializeResponse:
        if not request.token:
            raise InvalidArgumentError("Initialize needs the token that other calls are to carry.")
        if self._set_clock and request.unix_time > 0:
            system.set_clock(request.unix_time)
        digest = tokens.digest(request.token)
        if digest != self._state.token_digest:
            self._windows.await_manager(_SESSION_START_SECONDS)
        self._state.initialize(digest, request.epoch)
        return daemon_pb2.InitializeResponse(version=__version__, protocol=GUEST_PROTOCOL)

    def ReleaseInput(
        self, request: daemon_pb2.ReleaseInputRequest, context: grpc.ServicerContext
    ) -> daemon_pb2.ReleaseInputResponse:
        self._devices.release_all()
        return daemon_pb2.ReleaseInputResponse()

    def GetInfo(
        self, request: daemon_pb2.GetInfoRequest, context: grpc.ServicerContext
    ) -> daemon_pb2.GetInfoResponse:
        with self._devices.x.locked():
            width, height = self._devices.pointer.screen_size()
        return daemon_pb2.GetInfoResponse(
            screen=Size(width=width, height=height),
            architecture=platform.machine(),
            home=str(Path.home()),
            system=system.name(),
            applications=system.applications(),
            session=system.session(),
            alterations=system.alterations(),
        )
