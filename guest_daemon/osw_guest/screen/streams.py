"""Turning frames into the messages of a stream, whole or as changed rectangles."""

import math
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from osw.scope import current_scope
from osw.v1.screen_pb2 import IMAGE_FORMAT_RAW, Image, ImageOptions, WatchFramesRequest, WatchFramesResponse
from osw_guest.screen import pictures
from osw_guest.screen.frames import Frame, frames
from osw_guest.screen.grabber import ScreenGrabber
from osw_guest.screen.pixels import Rect, bounds, crop
from osw_guest.screen.quota import StreamQuota
from osw_guest.x11.damage import watching

DEFAULT_FPS = 30
_MAX_PATCHES = 64
# A stream keeps its last frame, at four bytes a pixel, and up to four copies of the message that is unread.
_RAW_BYTES_A_PIXEL = 16
_COMPRESSED_BYTES_A_PIXEL = 5


class Streams:
    """Every reader has its own thread and its own last frame, so that none waits for another."""

    def __init__(self, grabber: ScreenGrabber, epoch: Callable[[], int]) -> None:
        self._grabber = grabber
        self._epoch = epoch
        self._wanted: dict[int, threading.Event] = {}

    def watch(self, request: WatchFramesRequest, quota: StreamQuota) -> Iterator[WatchFramesResponse]:
        """Yield the screen and then its changes. Raises LimitError if the quota is used up."""
        raw = request.options.format == IMAGE_FORMAT_RAW
        size = pictures.pixel_count(self._grabber, request.options)
        size *= _RAW_BYTES_A_PIXEL if raw else _COMPRESSED_BYTES_A_PIXEL
        with quota.stream(size), watching() as damage, self._opened() as (stream, wanted):
            source = frames(self._grabber, damage, request.options, request.max_fps or DEFAULT_FPS)
            for sequence, frame in enumerate(source, 1):
                whole = frame.key or not request.deltas or len(frame.changed) > _MAX_PATCHES
                rects = [bounds(frame.capture.pixels)] if whole else frame.changed
                response = WatchFramesResponse(
                    epoch=self._epoch(),
                    sequence=sequence,
                    capture_time=frame.time,
                    key_frame=whole,
                    stream_id=stream,
                )
                for rect in rects:
                    _encode_patch(frame, rect, request.options, response.images.add())
                wanted.clear()
                yield response
                if request.paced:
                    with current_scope().on_cancel(wanted.set):
                        wanted.wait()

    def request_frame(self, stream: int) -> None:
        if wanted := self._wanted.get(stream):
            wanted.set()

    @contextmanager
    def _opened(self) -> Iterator[tuple[int, threading.Event]]:
        # A counter would start again after a restore, and a late request would reach the wrong stream.
        stream, wanted = secrets.randbits(53), threading.Event()
        self._wanted[stream] = wanted
        try:
            yield stream, wanted
        finally:
            del self._wanted[stream]


def _encode_patch(frame: Frame, rect: Rect, options: ImageOptions, into: Image) -> None:
    pixels, region = frame.capture.pixels, frame.capture.region
    height, width, _ = pixels.shape
    left, top = rect.x * region.width // width, rect.y * region.height // height
    right = math.ceil((rect.x + rect.width) * region.width / width)
    bottom = math.ceil((rect.y + rect.height) * region.height / height)
    shown = Rect(region.x + left, region.y + top, right - left, bottom - top)
    pictures.encode(crop(pixels, rect), shown, options, into)
    into.offset.x, into.offset.y = rect.x, rect.y
