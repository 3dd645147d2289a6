"""WindowService."""

import grpc

from osw.errors import InvalidArgumentError
from osw.v1 import window_pb2, window_pb2_grpc
from osw_guest.launcher import Launcher
from osw_guest.services import checked_seconds
from osw_guest.x11.windows import Windows


class WindowServicer(window_pb2_grpc.WindowServiceServicer):
    def __init__(self, windows: Windows, launcher: Launcher) -> None:
        self._windows = windows
        self._launcher = launcher

    def ListWindows(
        self, request: window_pb2.ListWindowsRequest, context: grpc.ServicerContext
    ) -> window_pb2.ListWindowsResponse:
        return window_pb2.ListWindowsResponse(windows=self._windows.all())

    def WaitForWindow(
        self, request: window_pb2.WaitForWindowRequest, context: grpc.ServicerContext
    ) -> window_pb2.WaitForWindowResponse:
        return window_pb2.WaitForWindowResponse(window=self._find(request.query))

    def ActivateWindow(
        self, request: window_pb2.ActivateWindowRequest, context: grpc.ServicerContext
    ) -> window_pb2.ActivateWindowResponse:
        return window_pb2.ActivateWindowResponse(window=self._windows.activate(self._find(request.query)))

    def CloseWindow(
        self, request: window_pb2.CloseWindowRequest, context: grpc.ServicerContext
    ) -> window_pb2.CloseWindowResponse:
        self._windows.close(self._find(request.query))
        return window_pb2.CloseWindowResponse()

    def OpenFile(
        self, request: window_pb2.OpenFileRequest, context: grpc.ServicerContext
    ) -> window_pb2.OpenFileResponse:
        return window_pb2.OpenFileResponse(window=self._launcher.open(request.path))

    def _find(self, query: window_pb2.WindowQuery) -> window_pb2.Window:
        if not query.name:
            raise InvalidArgumentError("The window's name is empty; give a part of its title or class.")
        checked_seconds(query.wait_seconds, "wait_seconds")
        return self._windows.find(query)
