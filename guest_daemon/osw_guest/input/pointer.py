"""Pointer motion, buttons and the wheel."""

import math
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress

from Xlib import X, error

from osw.scope import current_scope
from osw_guest.input.pace import Pace
from osw_guest.x11.connection import Connection

Position = tuple[int, int]

_WHEEL_UP, _WHEEL_DOWN, _WHEEL_LEFT, _WHEEL_RIGHT = 4, 5, 6, 7
_LAST_BUTTON = 9
_FARTHEST = 2**15 - 1
_CLICKS_AHEAD = 64
# Toolkits merge motion within a frame, and start drag-and-drop only on motion after the first.
_DRAG_FRAME_SECONDS = 1 / 60
_DRAG_STEPS = 8
_DRAG_STEP_PIXELS = 32
# In Chromium one motion enters a drop zone, the next asks the page, and only the third brings its
# answer to the drag's source. The first is the drag's own last step, which leaves one to spare.
_ARRIVAL_MOTIONS = 3
# Toolkits join presses that are this close into a double or triple click. GTK's triple click takes longest.
_MULTIPLE_CLICK_SECONDS = 0.8
_MULTIPLE_CLICK_PIXELS = 10
# LibreOffice ignores the drop of a slide unless it has moved at least 2 pixels along both axes, as it always
# has in a hand. A drag that moved less than `_STRAIGHT_PIXELS` along an axis gets `_SWERVE_PIXELS` more.
_SLIDE_EDITORS = {"libreoffice-impress", "libreoffice-draw"}
_STRAIGHT_PIXELS = 8
_SWERVE_PIXELS = 3


def _swerved(start: int, end: int) -> int:
    """The coordinate at which to drop a slide that was dragged from `start` to `end` along one axis."""
    if abs(end - start) >= _STRAIGHT_PIXELS:
        return end
    return end + _SWERVE_PIXELS if end >= start else end - _SWERVE_PIXELS


class Pointer:
    """Call its methods with the connection locked. Buttons go by their X11 numbers."""

    def __init__(self, x: Connection, pace: Pace) -> None:
        self._x = x
        self._pace = pace
        self.held: set[int] = set()
        self._sent_to: Position | None = None
        self._dragged = False
        self._drag_start: Position = (0, 0)
        self._last_press: tuple[float, Position] = (-math.inf, (0, 0))

    def position(self) -> Position:
        """Where the pointer is, once the X server has taken all input so far."""
        reply = self._x.root.query_pointer()
        if self._pace.undelivered_presses and (reply.root_x, reply.root_y) != self._sent_to:
            self._pace.await_delivery()
            reply = self._x.root.query_pointer()
        return reply.root_x, reply.root_y

    def screen_size(self) -> tuple[int, int]:
        geometry = self._x.root.get_geometry()
        return geometry.width, geometry.height

    def move(self, x: int, y: int, gliding: bool = False) -> None:
        """Move to a point, or to the nearest one on the screen. With a button down, this drags.

        `gliding` says that the point is part of a smooth movement, so there is no wait after the one before.
        """
        target = min(max(x, 0), _FARTHEST), min(max(y, 0), _FARTHEST)
        if target == (start := self.position()):
            self._send_to(target)
        elif self.held:
            self._drag(start, target)
        else:
            self._pace.begin("move", *(["move"] if gliding else []))
            self._send_to(target)

    def down(self, button: int) -> None:
        gesture = f"button {button}"
        self._pace.begin(gesture, gesture, "move")
        if button < _WHEEL_UP:
            self._keep_apart_from_last_step()
        if not self.held:  # A turn of the wheel during a drag does not end it.
            self._dragged = False
        self.held.add(button)
        self._pace.undelivered_presses += 1
        self._x.display.xtest_fake_input(X.ButtonPress, button)

    def up(self, button: int) -> None:
        """Release a button. At the end of a drag, the place of the drop first gets time to accept it."""
        if self.held == {button} and self._dragged:
            self._drop(button)
        else:
            self.let_go([button])

    def let_go(self, buttons: Iterable[int]) -> None:
        """Release buttons at once."""
        for button in buttons:
            self.held.discard(button)
            self._x.display.xtest_fake_input(X.ButtonRelease, button)

    def click(self, button: int, count: int = 1) -> None:
        for done in range(1, count + 1):
            self.down(button)
            self.up(button)
            if done % _CLICKS_AHEAD == 0:
                self._x.display.sync()
                current_scope().check()

    def scroll(self, right: int, down: int) -> None:
        self.click(_WHEEL_RIGHT if right > 0 else _WHEEL_LEFT, abs(right))
        self.click(_WHEEL_DOWN if down > 0 else _WHEEL_UP, abs(down))

    def drag(self, path: Sequence[Position], button: int) -> None:
        """Press at the first point, or where the pointer is if there is only one, and release at the last."""
        if len(path) > 1:
            self.move(*path[0])
        # If the same point was just clicked, wait until that click has taken effect.
        self._pace.begin("move", "move")
        self.down(button)
        try:
            for point in path:
                self.move(*point)
            self.up(button)
        finally:
            self.let_go(self.held & {button})

    def release_all(self) -> None:
        """Release every button, whoever pressed it. The X server ignores this for one that is up."""
        self.let_go(range(1, _LAST_BUTTON + 1))

    def _keep_apart_from_last_step(self) -> None:
        """Wait until a press here would not make a double click with one of an earlier step."""
        (pressed_at, there), here = self._last_press, self._sent_to or (0, 0)
        if pressed_at < self._pace.settled_at and math.dist(here, there) <= _MULTIPLE_CLICK_PIXELS:
            self._x.display.flush()
            current_scope().sleep(max(0, pressed_at + _MULTIPLE_CLICK_SECONDS - time.monotonic()))
        self._last_press = time.monotonic(), here

    def _drag(self, start: Position, end: Position) -> None:
        """Pass through points on the way as a hand does, since one jump starts no drag-and-drop."""
        (x0, y0), (x1, y1) = start, end
        steps = math.ceil(math.dist(start, end) / _DRAG_STEP_PIXELS) if self._dragged else _DRAG_STEPS
        steps = min(steps, _DRAG_STEPS)
        if not self._dragged:
            self._dragged, self._drag_start = True, start
        for step in range(1, steps + 1):
            self._pace.begin("drag", idle_seconds=_DRAG_FRAME_SECONDS)
            self._send_to((x0 + (x1 - x0) * step // steps, y0 + (y1 - y0) * step // steps))

    def _drop(self, button: int) -> None:
        """Report the last position a few more times, so that the target can accept the drag, and release."""
        end = place = self.position()
        for _ in range(_ARRIVAL_MOTIONS):
            self._pace.begin("drag", idle_seconds=_DRAG_FRAME_SECONDS)
            if self._slide_editor_is_dragging():
                place = _swerved(self._drag_start[0], end[0]), _swerved(self._drag_start[1], end[1])
            self._send_to(place)
        self._pace.begin("drop")
        self.let_go([button])
        if place != end:
            self.move(*end)

    def _slide_editor_is_dragging(self) -> bool:
        """Whether Impress or Draw has begun drag-and-drop. To move or draw a shape on a slide is not that."""
        window = self._x.focused_application()
        if window and self._x.display.get_selection_owner(self._x.atom("XdndSelection")) != X.NONE:
            with suppress(error.XError):
                return not _SLIDE_EDITORS.isdisjoint(window.get_wm_class() or ())
        return False

    def _send_to(self, point: Position) -> None:
        self._sent_to = point
        self._x.display.xtest_fake_input(X.MotionNotify, x=point[0], y=point[1])
