"""Grabbing the screen through shared memory."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import mss
import numpy as np
from mss.exception import ScreenShotError
from Xlib.display import Display

from osw.errors import InvalidArgumentError, UnavailableError
from osw_guest.screen.pixels import Pixels, Rect, overlay
from osw_guest.screen.x11 import disconnect, display_errors


@dataclass(frozen=True)
class Cursor:
    """Where the pointer is, and which shape it has."""

    x: int
    y: int
    shape: int


@dataclass(frozen=True)
class Capture:
    pixels: Pixels
    region: Rect
    cursor: Cursor


class Camera:
    """Grabs the screen for any thread. It connects at first use, and again if the X server was lost."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._link: _Link | None = None

    def capture(self, region: Rect | None = None, *, with_cursor: bool = False) -> Capture:
        """The pixels of the screen, or of the part of `region` that is on it."""
        with self._connected() as link:
            return link.capture(region, with_cursor)

    def cursor(self) -> Cursor:
        with self._connected() as link:
            return link.cursor()[0]

    @contextmanager
    def _connected(self) -> Iterator["_Link"]:
        with self._lock:
            try:
                with display_errors():
                    self._link = self._link or _Link()
                    yield self._link
            except UnavailableError:
                link, self._link = self._link, None
                if link:
                    link.close()
                raise


class _Link:
    def __init__(self) -> None:
        self._display = Display()
        self._display.xfixes_query_version()
        self._root = self._display.screen().root
        self._screen = self._measure()
        self._grabber = mss.MSS()

    def capture(self, region: Rect | None, with_cursor: bool) -> Capture:
        try:
            pixels, shown = self._grab(region)
        except ScreenShotError:  # The screen may have shrunk since it was measured.
            pixels, shown = self._grab(region)
        cursor, sprite, (x, y) = self.cursor()
        if with_cursor:
            overlay(pixels, sprite, x - shown.x, y - shown.y)
        return Capture(pixels, shown, cursor)

    def cursor(self) -> tuple[Cursor, Pixels, tuple[int, int]]:
        """The cursor, its picture, and where that picture's corner is."""
        reply = self._display.xfixes_get_cursor_image(self._root)
        sprite = np.array(reply.cursor_image, "<u4").view(np.uint8).reshape(reply.height, reply.width, 4)
        return (
            Cursor(reply.x, reply.y, reply.cursor_serial),
            sprite,
            (reply.x - reply.xhot, reply.y - reply.yhot),
        )

    def close(self) -> None:
        self._grabber.close()
        disconnect(self._display)

    def _measure(self) -> Rect:
        geometry = self._root.get_geometry()
        return Rect(0, 0, geometry.width, geometry.height)

    def _grab(self, region: Rect | None) -> tuple[Pixels, Rect]:
        screen = self._measure()
        if screen != self._screen:  # The grabber's shared memory is as large as the screen was.
            self._grabber.close()
            self._grabber, self._screen = mss.MSS(), screen
        shown = region.overlap(screen) if region else screen
        if not shown:
            raise InvalidArgumentError(
                f"The region is outside the screen, which is {screen.width}x{screen.height}; move it."
            )
        shot = self._grabber.grab(
            {"left": shown.x, "top": shown.y, "width": shown.width, "height": shown.height}
        )
        return np.frombuffer(shot.raw, np.uint8).reshape(shown.height, shown.width, 4), shown
