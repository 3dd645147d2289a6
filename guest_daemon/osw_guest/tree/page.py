"""Web pages, most of which is not showing, and whose trees lag behind their pixels.

Chromium tells its tree of a scroll up to half a second late, and sends no event when it does.
A hit test makes it catch up with its next frame.
"""

import time
from collections.abc import Sequence

from osw_guest.tree import atspi
from osw_guest.tree.area import Rect, contains, overlaps
from osw_guest.tree.dbus import wire
from osw_guest.tree.dbus.connection import Job, KeepWaiting, Peer
from osw_guest.tree.entry import Entry
from osw_guest.tree.limits import MAX_NODES

LAG_SECONDS = 0.7
_FRAME_SECONDS = 0.03
_FOCUS_RING = 8
_MAX_SAMPLES = 32


def changes_beyond_typing(box: Rect, changed: Sequence[Rect], shown: Sequence[Entry]) -> list[Rect]:
    """The changes to a page, without those inside the field that has the focus."""
    typed_in = atspi.FOCUSED | atspi.EDITABLE
    fields = [entry.box for entry in shown if entry.box and entry.states & typed_in == typed_in]
    return [
        change
        for change in changed
        if overlaps(box, [change]) and not any(contains(field, change, _FOCUS_RING) for field in fields)
    ]


def looks_scrolled(box: Rect, changes: Sequence[Rect]) -> bool:
    return sum(height for _, _, _, height in changes) > box[3] / 2


def nudge(page: Entry, box: Rect) -> Job[float]:
    """Make the page update its tree, by a hit test in the box that it reported. Returns the time."""
    yield [(page.on, wire.with_numbers(atspi.GET_AT_POINT, box[0] + 1, box[1] + 1, 0))]
    return time.monotonic()


def await_frame(peer: Peer, nudged: float, scrolled: Sequence[Entry], keep_waiting: KeepWaiting) -> None:
    """Wait for the page's next frame and, if it has scrolled, until one of its objects has moved."""
    time.sleep(max(0, nudged + _FRAME_SECONDS - time.monotonic()))
    samples = [entry for entry in scrolled if entry.box]
    samples = samples[:: len(samples) // _MAX_SAMPLES + 1]
    while samples and time.monotonic() < nudged + LAG_SECONDS:
        boxes = peer.connection.ask([(entry.on, atspi.GET_EXTENTS) for entry in samples], keep_waiting)
        if any(atspi.extents(box) != entry.reported for box, entry in zip(boxes, samples, strict=True)):
            return
        time.sleep(_FRAME_SECONDS)


def showing_in(peer: Peer, path: str) -> Job[set[str] | None]:
    """The paths of a page's showing objects and their ancestors, or None if the browser cannot list them."""
    (matches,) = yield [(peer.locate(path), atspi.GET_SHOWING_DESCENDANTS)]
    if not matches:
        return None
    wanted, level = {path, ""}, set(peer.own(matches))
    while level and len(wanted) < MAX_NODES:
        wanted |= level
        parents = yield [(peer.locate(each), atspi.GET_PARENT) for each in level]
        level = {atspi.path(parent[8:]) for parent in parents} - wanted
    return wanted - {path, ""}
