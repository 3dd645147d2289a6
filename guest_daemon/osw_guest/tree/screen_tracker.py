"""Tracking changes of the screen for the tree's reader, since applications announce only some changes."""

from osw_guest.screen import pixels
from osw_guest.screen.grabber import ScreenGrabber
from osw_guest.tree.area import Rect, ScreenChanges
from osw_guest.tree.window_tracker import WindowTracker
from osw_guest.x11.connection import Connection
from osw_guest.x11.damage import Damage

_MAX_RECTANGLES = 200


class ScreenChangeTracker:
    """Gathers the screen's changes between reports. Only one thread may use it at a time."""

    def __init__(self) -> None:
        self._grabber = ScreenGrabber()
        self._drawing, self._windows = Connection(), WindowTracker()
        self._damage: Damage | None = None
        self._picture: pixels.Pixels | None = None
        self._changed: list[Rect] = []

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

    def layout(self) -> ScreenChanges:
        """Where the windows are. The changes are left for the next report."""
        windows = self._windows
        windows.update()
        return ScreenChanges(windows.bounds, [], [box for _, box in windows.stack], False, windows.toplevels)

    def report(self) -> ScreenChanges:
        """Where the windows are, and all that has changed since the last report."""
        self.update()
        layout = self.layout()
        rearranged, uncovered = self._windows.take_changes()
        # An area that a window uncovered counts as changed, even if its pixels are the same.
        changed, self._changed = [*self._changed, *uncovered], []
        return layout._replace(changed=changed, rearranged=rearranged)
