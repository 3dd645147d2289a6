"""Whatever those who watch a leased desktop do, memory is bounded and the holder is served."""

from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, suppress
from itertools import islice

import osw
from osw import actions
from osw.errors import LimitError
from osw.frames import watch_frames
from osw.images import image_options
from osw.v1.screen_pb2 import WatchFramesRequest
from osw.v1.screen_pb2_grpc import ScreenServiceStub
from tests.support.sandbox import shell
from tests.support.waiting import PATIENCE


def holder_is_served(desktop):
    with closing(watch_frames(desktop, image_options("raw"))) as frames:
        assert next(frames).key_frame
    return desktop.step(actions.move(3, 4), observe=osw.observing()).observation.screenshot.data


def test_unread_raw_streams_take_bounded_memory_and_none_of_the_holders_share(client, desktop):
    screen = client.desktop(desktop.name).channel.stub(ScreenServiceStub)
    admitted = 0
    with ExitStack() as streams:
        for _ in range(64):
            stream = screen.WatchFrames(WatchFramesRequest(options=image_options("raw")))
            with suppress(LimitError):
                admitted += next(streams.enter_context(closing(stream))).key_frame
        for x in range(12):  # Each move is a new frame, until every buffer on the way is full.
            desktop.step(actions.move(100 + x, 100))
        assert holder_is_served(desktop)
        peak_kb = shell(desktop, "awk '/VmHWM/ {print $2}' /proc/$(pgrep osw-guest)/status")
    assert admitted == 8
    assert int(peak_kb) < 600 * 1024


def test_watchers_cannot_take_all_of_the_calls_that_a_daemon_serves(client, desktop):
    watcher = client.desktop(desktop.name)
    with ThreadPoolExecutor(260) as callers:
        waits = [callers.submit(watcher.wait_for_window, "Mousepad", wait=PATIENCE) for _ in range(260)]
        for refused in islice(as_completed(waits, PATIENCE), 260 - 128):
            assert "calls from watchers" in str(refused.exception())
        assert holder_is_served(desktop)
        desktop.launch(["mousepad"])
