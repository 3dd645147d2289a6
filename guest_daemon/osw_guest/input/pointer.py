"""Pointer motion, buttons and the wheel."""

import itertools
import math
from collections.abc import Iterable, Sequence

from Xlib import X

from osw.scope import current_scope
from osw_guest.x11 import Connection

Position = tuple[int, int]

_WHEEL_UP, _WHEEL_DOWN, _WHEEL_LEFT, _WHEEL_RIGHT = 4, 5, 6, 7
_LAST_BUTTON = 9
_FARTHEST = 2**15 - 1
_CLICKS_AHEAD = 64
_MANAGER_SECONDS = 10
_MAX_PRESSES_AWAITED = 16
# Toolkits merge motion within a frame, and start drag-and-drop only on motion after the first.
_DRAG_FRAME_SECONDS = 1 / 60
_DRAG_STEPS = 8


class Pointer:
    """Call its methods with the connection locked. Buttons go by their X11 numbers."""

    def __init__(self, x: Connection) -> None:
        self._x = x
        self.held: set[int] = set()
        self._sent_to: Position | None = None
        self._presses_on_the_way = 0

    def position(self) -> Position:
        """Where the pointer is, once the X server has taken all input so far."""
        reply = self._x.root.query_pointer()
        if self._presses_on_the_way and (reply.root_x, reply.root_y) != self._sent_to:
            self.await_delivery()
            reply = self._x.root.query_pointer()
        return reply.root_x, reply.root_y

    def await_delivery(self) -> None:
        """Wait until the clicks so far have reached their windows.

        The window manager sees each press first, and the pointer is frozen until it has. Keys are
        not, so they would overtake a click, and go to the field that had the focus before it.
        """
        for _ in range(min(self._presses_on_the_way, _MAX_PRESSES_AWAITED)):
            if not self._x.await_manager(_MANAGER_SECONDS):
                break
        self._presses_on_the_way = 0

    def screen_size(self) -> tuple[int, int]:
        geometry = self._x.root.get_geometry()
        return geometry.width, geometry.height

    def move(self, x: int, y: int) -> None:
        """Move to a point, or to the nearest one on the screen."""
        x, y = min(max(x, 0), _FARTHEST), min(max(y, 0), _FARTHEST)
        self._sent_to = x, y
        self._x.display.xtest_fake_input(X.MotionNotify, x=x, y=y)

    def down(self, button: int) -> None:
        self.held.add(button)
        self._presses_on_the_way += 1
        self._x.display.xtest_fake_input(X.ButtonPress, button)

    def up(self, buttons: Iterable[int]) -> None:
        for button in buttons:
            self.held.discard(button)
            self._x.display.xtest_fake_input(X.ButtonRelease, button)

    def click(self, button: int, count: int = 1) -> None:
        for done in range(1, count + 1):
            self.down(button)
            self.up([button])
            if done % _CLICKS_AHEAD == 0:
                self._x.display.sync()
                current_scope().check()

    def scroll(self, right: int, down: int) -> None:
        self.click(_WHEEL_RIGHT if right > 0 else _WHEEL_LEFT, abs(right))
        self.click(_WHEEL_DOWN if down > 0 else _WHEEL_UP, abs(down))

    def drag(self, path: Sequence[Position], button: int) -> None:
        if len(path) == 1:
            path = [self.position(), *path]
        steps = math.ceil(_DRAG_STEPS / (len(path) - 1))
        self.move(*path[0])
        self.down(button)
        try:
            for (x0, y0), (x1, y1) in itertools.pairwise(path):
                for step in range(1, steps + 1):
                    self._next_frame()
                    self.move(x0 + (x1 - x0) * step // steps, y0 + (y1 - y0) * step // steps)
            self._next_frame()
        finally:
            self.up([button])

    def release_all(self) -> None:
        """Release every button, whoever pressed it. The X server ignores this for one that is up."""
        self.up(range(1, _LAST_BUTTON + 1))

    def _next_frame(self) -> None:
        self.await_delivery()
        if window := self._x.focused_application():
            self._x.ping(window, 0.5)
        current_scope().sleep(_DRAG_FRAME_SECONDS)
