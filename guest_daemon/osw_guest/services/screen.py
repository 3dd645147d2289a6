"""ScreenService and RecordingService."""

from collections.abc import Iterator

import grpc

from osw.errors import InvalidArgumentError
from osw.v1 import recording_pb2, screen_pb2
from osw.v1.geometry_pb2 import Point
from osw.v1.recording_pb2_grpc import RecordingServiceServicer
from osw.v1.screen_pb2_grpc import ScreenServiceServicer
from osw_guest.screen import pictures
from osw_guest.screen.grabber import ScreenGrabber
from osw_guest.screen.recorder import Recorder
from osw_guest.screen.streams import Streams
from osw_guest.services import quota_of

MAX_FPS = 60


def _validate_fps(fps: int) -> None:
    if fps > MAX_FPS:
        raise InvalidArgumentError(f"{fps} frames a second are too many; ask for at most {MAX_FPS}.")


class ScreenServicer(ScreenServiceServicer):
    def __init__(self, grabber: ScreenGrabber, streams: Streams) -> None:
        self._grabber = grabber
        self._streams = streams

    def Screenshot(
        self, request: screen_pb2.ScreenshotRequest, context: grpc.ServicerContext
    ) -> screen_pb2.ScreenshotResponse:
        pictures.validate(request.options)
        capture = pictures.take(self._grabber, request.options)
        response = screen_pb2.ScreenshotResponse(cursor=Point(x=capture.cursor.x, y=capture.cursor.y))
        pictures.encode(capture.pixels, capture.region, request.options, response.image)
        return response

    def WatchFrames(
        self, request: screen_pb2.WatchFramesRequest, context: grpc.ServicerContext
    ) -> Iterator[screen_pb2.WatchFramesResponse]:
        pictures.validate(request.options)
        _validate_fps(request.max_fps)
        return self._streams.watch(request, quota_of(context))

    def RequestFrame(
        self, request: screen_pb2.RequestFrameRequest, context: grpc.ServicerContext
    ) -> screen_pb2.RequestFrameResponse:
        self._streams.request_frame(request.stream_id)
        return screen_pb2.RequestFrameResponse()


class RecordingServicer(RecordingServiceServicer):
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder

    def StartRecording(
        self, request: recording_pb2.StartRecordingRequest, context: grpc.ServicerContext
    ) -> recording_pb2.StartRecordingResponse:
        _validate_fps(request.fps)
        self._recorder.start(request.fps)
        return recording_pb2.StartRecordingResponse()

    def StopRecording(
        self, request: recording_pb2.StopRecordingRequest, context: grpc.ServicerContext
    ) -> Iterator[recording_pb2.StopRecordingResponse]:
        for data in self._recorder.stop():
            yield recording_pb2.StopRecordingResponse(data=data)
