"""Grabbing the screen through shared memory."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import mss
import numpy as np
from mss.exception import ScreenShotError

from osw.errors import InvalidArgumentError, UnavailableError
from osw_guest.screen.pixels import Pixels, Rect, overlay
from osw_guest.x11 import Connection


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
    """Grabs the screen for any thread."""

    def __init__(self) -> None:
        self._x = Connection()
        self._introduced: object = None
        self._grabber: mss.MSS | None = None
        self._screen = Rect(0, 0, 0, 0)

    def capture(self, region: Rect | None = None, *, with_cursor: bool = False) -> Capture:
        """The pixels of the screen, or of the part of `region` that is on it."""
        with self._x.locked():
            pixels, shown = self._grab(region)
            found = self._cursor_image()
        if with_cursor:
            sprite = np.array(found.cursor_image, "<u4").view(np.uint8).reshape(found.height, found.width, 4)
            overlay(pixels, sprite, found.x - found.xhot - shown.x, found.y - found.yhot - shown.y)
        return Capture(pixels, shown, Cursor(found.x, found.y, found.cursor_serial))

    def cursor(self) -> Cursor:
        with self._x.locked():
            found = self._cursor_image()
        return Cursor(found.x, found.y, found.cursor_serial)

    def _cursor_image(self) -> Any:
        display = self._x.display
        if self._introduced is not display:  # XFixes serves only a connection that has named its version.
            display.xfixes_query_version()
            self._introduced = display
        return display.xfixes_get_cursor_image(self._x.root)

    def _grab(self, region: Rect | None) -> tuple[Pixels, Rect]:
        # The first try fails if the screen shrinks just then, or if the X server is a new one.
        with suppress(ScreenShotError):
            return self._try_to_grab(region)
        self._drop_grabber()
        try:
            return self._try_to_grab(region)
        except ScreenShotError as error:
            raise UnavailableError(f"The screen cannot be read ({error}); revert the desktop.") from None

    def _try_to_grab(self, region: Rect | None) -> tuple[Pixels, Rect]:
        geometry = self._x.root.get_geometry()
        screen = Rect(0, 0, geometry.width, geometry.height)
        if screen != self._screen:  # A grabber's shared memory is as large as the screen was.
            self._drop_grabber()
        self._grabber, self._screen = self._grabber or mss.MSS(), screen
        shown = region.overlap(screen) if region else screen
        if not shown:
            raise InvalidArgumentError(
                f"The region is outside the screen, which is {screen.width}x{screen.height}; move it."
            )
        shot = self._grabber.grab(
            {"left": shown.x, "top": shown.y, "width": shown.width, "height": shown.height}
        )
        return np.frombuffer(shot.raw, np.uint8).reshape(shown.height, shown.width, 4), shown

    def _drop_grabber(self) -> None:
        grabber, self._grabber = self._grabber, None
        if grabber:
            with suppress(ScreenShotError):
                grabber.close()
