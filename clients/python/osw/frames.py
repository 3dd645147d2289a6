"""Following a desktop's screen."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any, cast

import PIL.Image

from osw import images
from osw.client.guest import Guest
from osw.errors import UnavailableError
from osw.v1.screen_pb2 import (
    Image,
    ImageOptions,
    RequestFrameRequest,
    WatchFramesRequest,
    WatchFramesResponse,
)
from osw.v1.screen_pb2_grpc import ScreenServiceStub


@dataclass(frozen=True)
class Frame:
    """The whole screen at one moment. `images` are the encoded parts that the desktop sent for it."""

    picture: PIL.Image.Image
    epoch: int
    sequence: int
    capture_time: float
    key_frame: bool
    images: Sequence[Image]


def reassemble(messages: Iterable[WatchFramesResponse]) -> Iterator[Frame]:
    """Put key frames and changed rectangles together. The caller may keep each picture, or draw on it."""
    picture = None
    for each in messages:
        if each.key_frame and len(each.images) == 1:
            picture = images.decode(each.images[0])
        elif picture and not each.key_frame:
            for piece in each.images:
                picture.paste(images.decode(piece), (piece.offset.x, piece.offset.y))
        else:
            raise UnavailableError("The stream of frames has no key frame; open it again.")
        yield Frame(picture.copy(), each.epoch, each.sequence, each.capture_time, each.key_frame, each.images)


def watch_frames(
    guest: Guest, options: ImageOptions | None = None, *, max_fps: int = 0
) -> Generator[Frame, None, None]:
    """Yield the screen, and again each time that it has changed, across reverts too.

    However slow the caller is, each frame is the screen as it is when the caller asks for it.
    """
    with closing(watch_encoded(guest, options, deltas=True, max_fps=max_fps)) as messages:
        yield from reassemble(messages)


def watch_encoded(
    guest: Guest, options: ImageOptions | None = None, *, deltas: bool = False, max_fps: int = 0
) -> Generator[WatchFramesResponse, None, None]:
    """Yield the frames undecoded, to be passed on. Each is whole, or with `deltas` only what changed."""
    stub = guest.channel.stub(ScreenServiceStub)
    request = WatchFramesRequest(options=options, deltas=deltas, max_fps=max_fps, paced=True)
    with closing(cast(Any, stub.WatchFrames(request))) as messages:
        for message in messages:
            yield message
            # If the desktop is unavailable, the stream itself will either start again or raise.
            with suppress(UnavailableError):
                stub.RequestFrame(RequestFrameRequest(stream_id=message.stream_id))
