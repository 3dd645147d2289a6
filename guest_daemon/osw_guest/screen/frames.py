"""Capturing a new frame whenever something is drawn on the screen."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from osw.scope import current_scope
from osw.v1.screen_pb2 import ImageOptions
from osw_guest.screen import pictures
from osw_guest.screen.grabber import Capture, ScreenGrabber
from osw_guest.screen.pixels import Rect, bounds, changes
from osw_guest.x11.damage import Damage

_POINTER_POLL_SECONDS = 1 / 30  # X reports no damage for the cursor.


@dataclass(frozen=True)
class Frame:
    capture: Capture
    time: float
    changed: list[Rect]
    """Where it differs from the frame before."""
    key: bool
    """Whether it is the first, or the first of its size."""


def frames(grabber: ScreenGrabber, damage: Damage, options: ImageOptions, fps: int) -> Iterator[Frame]:
    """Yield the screen, and then each time that it differs, until the current scope ends.

    Nothing is captured until the consumer asks, so a slow one gets the newest state and no backlog.
    """
    scope = current_scope()
    last = pictures.take(grabber, options)
    due = time.monotonic()
    yield Frame(last, time.time(), [bounds(last.pixels)], key=True)
    while True:
        # Counting from when a frame was due, not from when it came, keeps the rate from drifting down.
        due = max(due + 1 / fps, time.monotonic() - 1 / fps)
        scope.sleep(max(0, due - time.monotonic()))
        while not damage.take(_POINTER_POLL_SECONDS):
            scope.check()
            if not options.hide_cursor and grabber.cursor() != last.cursor:
                break
        capture, now = pictures.take(grabber, options), time.time()
        key = capture.region != last.region
        changed = [bounds(capture.pixels)] if key else changes(last.pixels, capture.pixels)
        last = capture
        if changed:
            yield Frame(capture, now, changed, key)
