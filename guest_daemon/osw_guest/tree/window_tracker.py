"""Tracking the X windows for the tree's reader, which checks what applications say against them."""

from contextlib import suppress
from itertools import takewhile
from operator import eq
from typing import Any

from Xlib import X, Xutil, error

from osw_guest.tree.area import Rect, Toplevel
from osw_guest.x11.connection import Connection

_REARRANGING = (X.MapNotify, X.UnmapNotify, X.ConfigureNotify, X.CirculateNotify)
_PROPERTIES = (
    *("_NET_CLIENT_LIST", "_NET_ACTIVE_WINDOW", "_NET_WM_NAME"),
    *("_NET_FRAME_EXTENTS", "_GTK_FRAME_EXTENTS", "WM_STATE"),
)
_MAX_TITLE_WORDS = 256


class WindowTracker:
    """Asks the X server again only after it has announced a change. Only one thread may use it at a time."""

    def __init__(self) -> None:
        self.bounds: Rect = (0, 0, 0, 0)
        self.stack: list[tuple[int, Rect]] = []  # The ids and boxes of the root's children, lowest first.
        self.toplevels: list[Toplevel] = []  # The applications' windows, oldest first, and then pop-ups.
        self._x = Connection()
        self._rearranged = False
        self._uncovered: set[Rect] = set()

    def update(self) -> None:
        """Bring the attributes up to date."""
        x = self._x
        with x.locked():
            x.root.change_attributes(event_mask=X.SubstructureNotifyMask | X.PropertyChangeMask)
            x.display.sync()
            events, watched = list(x.events()), set(map(x.atom, _PROPERTIES))
            rearranged = any(event.type in _REARRANGING for event in events)
            edited = any(event.type == X.PropertyNotify and event.atom in watched for event in events)
            if rearranged or edited or not self.stack:
                stack = self.stack
                self._read()
                self._rearranged |= rearranged
                unmoved = len(list(takewhile(bool, map(eq, stack, self.stack))))
                self._uncovered |= {box for _, box in stack[unmoved:] + self.stack[unmoved:]}

    def take_changes(self) -> tuple[bool, set[Rect]]:
        """Whether a window came, went or moved since the last call, and the areas that this affected."""
        changes = self._rearranged, self._uncovered
        self._rearranged, self._uncovered = False, set()
        return changes

    def _read(self) -> None:
        x = self._x
        size = x.root.get_geometry()
        self.bounds, self.stack, self.toplevels = (0, 0, size.width, size.height), [], []
        ids = x.numbers(x.root, "_NET_CLIENT_LIST")
        # A window that fails has just gone, which the next update will tell.
        for window in x.root.query_tree().children:
            with suppress(error.XError):
                attributes = window.get_attributes()
                if attributes.map_state == X.IsViewable and attributes.win_class == X.InputOutput:
                    place = window.get_geometry()
                    self.stack.append((window.id, (place.x, place.y, place.width, place.height)))
                    if attributes.override_redirect or x.numbers(window, "_NET_WM_PID"):
                        ids.append(window.id)
        active = x.numbers(x.root, "_NET_ACTIVE_WINDOW")[:1]
        for window_id in dict.fromkeys(ids):
            with suppress(error.XError):
                self.toplevels.append(self._describe(x.window(window_id), window_id in active))

    def _describe(self, window: Any, active: bool) -> Toplevel:
        x = self._x
        window.change_attributes(event_mask=X.PropertyChangeMask)
        attributes, size = window.get_attributes(), window.get_geometry()
        corner = x.root.translate_coords(window, 0, 0)
        box = corner.x, corner.y, size.width, size.height
        body = _grown(box, [-side for side in x.numbers(window, "_GTK_FRAME_EXTENTS")])
        title = window.get_property(x.atom("_NET_WM_NAME"), X.AnyPropertyType, 0, _MAX_TITLE_WORDS)
        # GNOME Shell leaves a window mapped while it is minimized or on another workspace.
        iconic = x.numbers(window, "WM_STATE")[:1] == [Xutil.IconicState]
        return Toplevel(
            pid=next(iter(x.numbers(window, "_NET_WM_PID")), 0),
            title=bytes(title.value).decode(errors="replace") if title and title.format == 8 else "",
            box=box,
            body=body,
            outline=_grown(body, x.numbers(window, "_NET_FRAME_EXTENTS")),
            popup=bool(attributes.override_redirect),
            hidden=iconic or attributes.map_state != X.IsViewable,
            active=active,
        )


def _grown(box: Rect, margins: list[int]) -> Rect:
    left, right, top, bottom = margins if len(margins) == 4 else (0, 0, 0, 0)
    return box[0] - left, box[1] - top, box[2] + left + right, box[3] + top + bottom
