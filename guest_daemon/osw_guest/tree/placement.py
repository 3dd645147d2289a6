"""Deciding where on the screen an object is drawn, if it is drawn at all.

Applications report boxes in units of their own, and also for much that they do not draw. Their X windows
give the true position and scale, and an object's ancestors say how much of it can be seen.
"""

from collections.abc import Sequence
from itertools import product

from osw_guest.tree import atspi
from osw_guest.tree.area import Coordinates, Rect, Toplevel, View, distance, intersection
from osw_guest.tree.entry import Entry
from osw_guest.tree.toolkits import Toolkit

_SCALES = (1, 2, 3, 4)
_WINDOW_TOLERANCE = 100  # By how many pixels an accessible window's edges may miss those of its X window.
_BORDER = 32  # The same for a close fit, which leaves room only for a border or a shadow.
_CLIPPING = frozenset({"scroll pane", "viewport", "document web", "list box"})
_BARS = frozenset({"menu bar", "tool bar"})
_OPENING = frozenset({"menu", "combo box"})  # Their children are in a pop-up.
_FLOATING = frozenset(
    {"menu", "popup menu", "menu item", "check menu item", "radio menu item", "tool tip", "window", "dialog"}
)


class Placer:
    """Places the objects of one application during one scan."""

    def __init__(self, toolkit: Toolkit, screen: Rect) -> None:
        self.panes: list[Entry] = []  # The root panes whose position was checked against their holder's.
        self._toolkit, self._screen = toolkit, screen

    def place_windows(self, windows: Sequence[Entry]) -> list[View]:
        """Place the application's windows, and return the view inside each."""
        toolkit, views = self._toolkit, []
        matches = self._match(windows)
        # An application's X windows may not name its process, and then its own word has to do.
        trusted = toolkit.is_shell or not (toolkit.windows or toolkit.boxes_in_window)
        for index, entry in enumerate(windows):
            view = View(Coordinates(), self._screen if trusted else None)
            if entry.reported and index in matches:
                view = self._view_in(*matches[index], entry.reported)
            entry.place(view)
            views.append(view)
        return views

    def place(self, entry: Entry, parent: Entry, view: View, in_page: bool) -> View:
        """Place an object that is in its parent's view, and return the view inside it."""
        if entry.reported and view.clip:
            view = self._own_view(entry, entry.reported, parent, view)
        entry.place(view)
        toolkit, role = self._toolkit, entry.role
        if not entry.states & atspi.SHOWING:
            if toolkit.nests_strictly or (not in_page and (role in _BARS or parent.role in _BARS)):
                return View(view.coordinates, None)
        elif role in _BARS and not (entry.drawn or in_page):  # LibreOffice has a menu bar of no height.
            return View(view.coordinates, None)
        if entry.box and (role in _CLIPPING or toolkit.clips_everywhere):
            return View(view.coordinates, entry.drawn)
        return view

    def _own_view(self, entry: Entry, reported: Rect, parent: Entry, view: View) -> View:
        """The view for an object itself, which is its parent's unless it breaks out of that."""
        toolkit, (coordinates, clip) = self._toolkit, view
        if toolkit.boxes_in_window:
            if not (entry.is_popover and toolkit.popups):
                return view
            popup = min(toolkit.popups, key=lambda each: _size_error(reported, coordinates.scale, each.body))
            return self._view_in(popup, coordinates.scale, reported)
        if toolkit.pages_in_pixels and entry.role == "document web":
            view = View(Coordinates(), clip)
        elif coordinates.x or coordinates.y:
            if entry.is_widget:  # GTK does not share LibreOffice's error.
                view = View(Coordinates(coordinates.scale), clip)
        elif entry.role == "root pane":
            view = View(self._align(entry, reported, parent, coordinates), clip)
        if self._floats(entry, view.coordinates, reported, parent):
            return View(view.coordinates, self._screen)
        return view

    def _floats(self, entry: Entry, coordinates: Coordinates, reported: Rect, parent: Entry) -> bool:
        """Whether an object is in a pop-up, which its ancestors' edges do not limit."""
        if parent.role in _OPENING or (entry.role in _FLOATING and parent.role != "menu bar"):
            return parent.showing or not parent.box
        if not (popups := self._toolkit.popups):
            return False
        return any(distance(coordinates.to_screen(reported), popup.body) <= _BORDER for popup in popups)

    def _align(self, pane: Entry, reported: Rect, holder: Entry, coordinates: Coordinates) -> Coordinates:
        """Return the coordinates that put a root pane on the GTK widget that it fills.

        After its window has moved, LibreOffice reports positions a menu bar too high until the pointer
        next moves there.
        """
        box = coordinates.to_screen(reported)
        if not (holder.is_widget and holder.box and holder.box[2:] == box[2:]):
            return coordinates
        self.panes.append(pane)
        return Coordinates(coordinates.scale, holder.box[0] - box[0], holder.box[1] - box[1])

    def _view_in(self, window: Toplevel, scale: int, reported: Rect) -> View:
        """The view inside an X window, given the box of the object that fills it."""
        coordinates = Coordinates(scale)
        if self._toolkit.boxes_in_window:
            # Whatever is left of the X window is a border, which is as wide on one side as on the other.
            x, y = (
                window.body[axis] + (window.body[axis + 2] - reported[axis + 2] * scale) // 2
                for axis in (0, 1)
            )
            coordinates = Coordinates(scale, x - reported[0] * scale, y - reported[1] * scale)
        return View(coordinates, None if window.hidden else intersection(window.outline, self._screen))

    def _match(self, windows: Sequence[Entry]) -> dict[int, tuple[Toplevel, int]]:
        """The X window and the scale of each accessible window that has one, by its index."""
        toplevels, pairs = self._toolkit.windows, []
        for (index, entry), (other, window) in product(enumerate(windows), enumerate(toplevels)):
            if entry.reported and entry.node:
                fits = (each for each in _SCALES if self._error(entry.reported, each, window) <= _BORDER)
                scale = next(fits, 1)
                error, titled = self._error(entry.reported, scale, window), entry.node.name == window.title
                # While a window is moved or resized, only its title may agree.
                if error <= _WINDOW_TOLERANCE or (titled and window.title):
                    focus_differs = bool(entry.states & atspi.ACTIVE) != window.active
                    pairs.append((not titled, error, focus_differs, index, other, scale))
        # Windows that nothing else tells apart are paired in the order in which they were opened.
        matches: dict[int, tuple[Toplevel, int]] = {}
        taken = set()
        for *_, index, other, scale in sorted(pairs):
            if index not in matches and other not in taken:
                matches[index] = toplevels[other], scale
                taken.add(other)
        return matches

    def _error(self, reported: Rect, scale: int, window: Toplevel) -> int:
        """By how many pixels an accessible window, at some scale, misses an X window."""
        if self._toolkit.boxes_in_window:
            return _size_error(reported, scale, window.body) + _WINDOW_TOLERANCE * window.popup
        box = Coordinates(scale).to_screen(reported)
        return min(distance(box, each) for each in (window.box, window.body, window.outline))


def _size_error(reported: Rect, scale: int, box: Rect) -> int:
    return max(abs(reported[side] * scale - box[side]) for side in (2, 3))
