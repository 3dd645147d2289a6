"""InputService and ClipboardService."""

import grpc

from osw.v1 import clipboard_pb2, clipboard_pb2_grpc, input_pb2, input_pb2_grpc
from osw_guest import clipboard
from osw_guest.input.executor import ActionExecutor


class InputServicer(input_pb2_grpc.InputServiceServicer):
    def __init__(self, executor: ActionExecutor) -> None:
        self._executor = executor

    def Act(self, request: input_pb2.ActRequest, context: grpc.ServicerContext) -> input_pb2.ActResponse:
        return self._executor.act(request.actions)


class ClipboardServicer(clipboard_pb2_grpc.ClipboardServiceServicer):
    def GetClipboard(
        self, request: clipboard_pb2.GetClipboardRequest, context: grpc.ServicerContext
    ) -> clipboard_pb2.GetClipboardResponse:
        return clipboard_pb2.GetClipboardResponse(text=clipboard.read())

    def SetClipboard(
        self, request: clipboard_pb2.SetClipboardRequest, context: grpc.ServicerContext
    ) -> clipboard_pb2.SetClipboardResponse:
        clipboard.write(request.text)
        return clipboard_pb2.SetClipboardResponse()
