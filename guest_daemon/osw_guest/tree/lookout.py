"""Watching the screen on the reader's behalf: applications announce only some of their changes."""

from itertools import takewhile
from operator import eq

from Xlib import X, error

from osw_guest.screen import pixels
from osw_guest.screen.camera import Camera
from osw_guest.screen.damage import Damage
from osw_guest.tree.area import Rect, Sight
from osw_guest.x11 import Connection

_MAX_RECTANGLES = 200
_REARRANGING = (X.MapNotify, X.UnmapNotify, X.ConfigureNotify, X.CirculateNotify)


class Lookout:
    """Gathers what changes on the screen, until it is asked. For one thread at a time."""

    def __init__(self) -> None:
        self._camera = Camera()
        self._drawing, self._stacking = Connection(), Connection()
        self._damage: Damage | None = None
        self._picture: pixels.Pixels | None = None
        self._changed: list[Rect] = []
        self._windows: list[tuple[int, Rect]] = []

    def look(self) -> None:
        """Note the pixels that differ from the last look."""
        with self._drawing.locked():
            self._damage = self._damage or Damage(self._drawing.display)
            self._drawing.display.sync()
            if not self._damage.take() and self._picture is not None:
                return
        before, self._picture = self._picture, None
        picture = self._camera.capture().pixels
        found = [] if before is None else pixels.changes(before, picture)
        self._changed += found
        if before is None or len(self._changed) > _MAX_RECTANGLES:
            self._changed = [pixels.bounds(picture)]
        self._picture = picture

    def report(self) -> Sight:
        """All that has changed since the last report."""
        self.look()
        assert self._picture is not None
        with self._stacking.locked():
            self._stacking.root.change_attributes(event_mask=X.SubstructureNotifyMask)
            self._stacking.display.sync()
            rearranged = any([event.type in _REARRANGING for event in self._stacking.events()])  # noqa: C419
            if rearranged or not self._windows:
                before, self._windows = self._windows, self._stack()
                # What a window hid may have changed into the very pixels that the window had there.
                unmoved = len(list(takewhile(bool, map(eq, before, self._windows))))
                self._changed += {box for _, box in before[unmoved:] + self._windows[unmoved:]}
        changed, self._changed = self._changed, []
        return Sight(pixels.bounds(self._picture), changed, [box for _, box in self._windows], rearranged)

    def _stack(self) -> list[tuple[int, Rect]]:
        found = []
        for window in self._stacking.root.query_tree().children:
            try:
                attributes = window.get_attributes()
                if attributes.map_state == X.IsViewable and attributes.win_class == X.InputOutput:
                    place = window.get_geometry()
                    found.append((window.id, (place.x, place.y, place.width, place.height)))
            except error.XError:
                continue  # It has just gone, which the next report will tell.
        return found
