"""Tracking changes of the screen for the tree's reader, since applications announce only some changes."""

from itertools import takewhile
from operator import eq

from Xlib import X, error

from osw_guest.screen import pixels
from osw_guest.screen.grabber import ScreenGrabber
from osw_guest.tree.area import Rect, ScreenChanges
from osw_guest.x11.connection import Connection
from osw_guest.x11.damage import Damage

_MAX_RECTANGLES = 200
_REARRANGING = (X.MapNotify, X.UnmapNotify, X.ConfigureNotify, X.CirculateNotify)


class ScreenChangeTracker:
    """Gathers the screen's changes between reports. Only one thread may use it at a time."""

    def __init__(self) -> None:
        self._grabber = ScreenGrabber()
        self._drawing, self._stacking = Connection(), Connection()
        self._damage: Damage | None = None
        self._picture: pixels.Pixels | None = None
        self._changed: list[Rect] = []
        self._windows: list[tuple[int, Rect]] = []

    def update(self) -> None:
        """Note the pixels that differ since the last update."""
        with self._drawing.locked():
            self._damage = self._damage or Damage(self._drawing.display)
            self._drawing.display.sync()
            if not self._damage.take() and self._picture is not None:
                return
        before, self._picture = self._picture, None
        picture = self._grabber.capture().pixels
        found = [] if before is None else pixels.changes(before, picture)
        self._changed += found
        if before is None or len(self._changed) > _MAX_RECTANGLES:
            self._changed = [pixels.bounds(picture)]
        self._picture = picture

    def report(self) -> ScreenChanges:
        """All that has changed since the last report."""
        self.update()
        assert self._picture is not None
        with self._stacking.locked():
            self._stacking.root.change_attributes(event_mask=X.SubstructureNotifyMask)
            self._stacking.display.sync()
            rearranged = any([event.type in _REARRANGING for event in self._stacking.events()])  # noqa: C419
            if rearranged or not self._windows:
                before, self._windows = self._windows, self._stack()
                # An area that a window uncovered counts as changed, even if its pixels are the same.
                unmoved = len(list(takewhile(bool, map(eq, before, self._windows))))
                self._changed += {box for _, box in before[unmoved:] + self._windows[unmoved:]}
        changed, self._changed = self._changed, []
        return ScreenChanges(
            pixels.bounds(self._picture), changed, [box for _, box in self._windows], rearranged
        )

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
