"""Grabbing the screen through shared memory."""

from contextlib import suppress
from dataclasses import dataclass

import mss
import numpy as np
from mss.exception import ScreenShotError
from Xlib import error

from osw.errors import InvalidArgumentError, UnavailableError
from osw_guest.screen.pixels import Pixels, Rect, overlay
from osw_guest.x11.connection import Connection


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


def _part_of(screen: Rect, region: Rect | None) -> Rect:
    if shown := region.overlap(screen) if region else screen:
        return shown
    raise InvalidArgumentError(
        f"The region is outside the screen, which is {screen.width}x{screen.height}; move it."
    )


def _plain_arrow() -> Pixels:
    """A black arrowhead with a white edge, whose tip is its top left corner."""
    y, x = np.mgrid[:18, :13]
    sprite = np.zeros((18, 13, 4), np.uint8)
    sprite[(x <= y) & (x + 2 * y <= 35)] = 255
    sprite[(x > 0) & (x < y) & (x + 2 * y <= 33), :3] = 0
    return sprite


class ScreenGrabber:
    """Captures the screen. Any thread may call it."""

    def __init__(self) -> None:
        self._x = Connection()
        self._xfixes_enabled_on: object = None
        self._mss: mss.MSS | None = None
        self._screen = Rect(0, 0, 0, 0)

    def capture(self, region: Rect | None = None, *, with_cursor: bool = False) -> Capture:
        """The pixels of the screen, or of the part of `region` that is on it."""
        with self._x.locked():
            pixels, shown = self._grab(region)
            cursor, sprite, (left, top) = self._read_cursor()
        if with_cursor:
            overlay(pixels, sprite, left - shown.x, top - shown.y)
        return Capture(pixels, shown, cursor)

    def shown(self, region: Rect | None) -> Rect:
        """What `capture` would show now. Raises InvalidArgumentError if `region` is off the screen."""
        with self._x.locked():
            return _part_of(self._measure(), region)

    def cursor(self) -> Cursor:
        with self._x.locked():
            return self._read_cursor()[0]

    def _read_cursor(self) -> tuple[Cursor, Pixels, tuple[int, int]]:
        """The cursor, its picture, and where that picture's top left corner is on the screen."""
        display = self._x.display
        if self._xfixes_enabled_on is not display:  # XFixes requires a version query on each connection.
            display.xfixes_query_version()
            self._xfixes_enabled_on = display
        try:
            found = display.xfixes_get_cursor_image(self._x.root)
        except error.XError:
            # The X server withholds the picture of a cursor that was made by a program that has ended.
            pointer = self._x.root.query_pointer()
            return Cursor(pointer.root_x, pointer.root_y, 0), _plain_arrow(), (pointer.root_x, pointer.root_y)
        sprite = np.array(found.cursor_image, "<u4").view(np.uint8).reshape(found.height, found.width, 4)
        corner = found.x - found.xhot, found.y - found.yhot
        return Cursor(found.x, found.y, found.cursor_serial), sprite, corner

    def _grab(self, region: Rect | None) -> tuple[Pixels, Rect]:
        # The first try fails if the screen shrinks just then, or if the X server is a new one.
        with suppress(ScreenShotError):
            return self._try_to_grab(region)
        self._close_mss()
        try:
            return self._try_to_grab(region)
        except ScreenShotError as cause:
            raise UnavailableError(f"The screen cannot be read ({cause}); revert the desktop.") from None

    def _try_to_grab(self, region: Rect | None) -> tuple[Pixels, Rect]:
        screen = self._measure()
        if screen != self._screen:  # The shared memory was sized for the old screen.
            self._close_mss()
        self._mss, self._screen = self._mss or mss.MSS(), screen
        shown = _part_of(screen, region)
        shot = self._mss.grab({"left": shown.x, "top": shown.y, "width": shown.width, "height": shown.height})
        return np.frombuffer(shot.raw, np.uint8).reshape(shown.height, shown.width, 4), shown

    def _measure(self) -> Rect:
        geometry = self._x.root.get_geometry()
        return Rect(0, 0, geometry.width, geometry.height)

    def _close_mss(self) -> None:
        old, self._mss = self._mss, None
        if old:
            with suppress(ScreenShotError):
                old.close()
