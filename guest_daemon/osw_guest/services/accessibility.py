"""AccessibilityService."""

from collections.abc import Callable, Iterator

import grpc

from osw.v1 import accessibility_pb2 as pb
from osw.v1.accessibility_pb2_grpc import AccessibilityServiceServicer
from osw_guest.services import quota_of
from osw_guest.tree.reader import TreeReader
from osw_guest.tree.stream import tree_changes


class AccessibilityServicer(AccessibilityServiceServicer):
    def __init__(self, reader: TreeReader, epoch: Callable[[], int]) -> None:
        self._reader, self._epoch = reader, epoch

    def GetTree(self, request: pb.GetTreeRequest, context: grpc.ServicerContext) -> pb.GetTreeResponse:
        response = pb.GetTreeResponse()
        response.tree.MergeFromString(self._reader.serialized(request.options))
        return response

    def WatchTree(
        self, request: pb.WatchTreeRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.WatchTreeResponse]:
        with quota_of(context).stream():
            yield from tree_changes(self._reader, self._epoch)

    def GetTerminalText(
        self, request: pb.GetTerminalTextRequest, context: grpc.ServicerContext
    ) -> pb.GetTerminalTextResponse:
        return pb.GetTerminalTextResponse(text=self._reader.terminal_text())
