"""One pass over an application, which reads again only what may have changed since the last."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from osw_guest.tree import atspi, page
from osw_guest.tree.area import Rect, ScreenChanges, Shift, overlaps
from osw_guest.tree.dbus.connection import Job, KeepWaiting, Peer
from osw_guest.tree.entry import Entry, node_id
from osw_guest.tree.events import Events
from osw_guest.tree.limits import MAX_DEPTH, MAX_NODES, Budget
from osw_guest.tree.sheet import Sheet


@dataclass
class ScanResult:
    """What a scan found, by the objects' paths."""

    entries: dict[str, Entry] = field(default_factory=dict)
    sheets: dict[str, Sheet] = field(default_factory=dict)
    pages: dict[str, set[str]] = field(default_factory=dict)  # Showing objects and their ancestors.
    lagging_until: float = 0  # A web page may change unannounced until then; 0 if it was read later.


class _Context(NamedTuple):
    """What an object inherits from those above it."""

    depth: int = 0
    parent: Entry | None = None
    suspect: Sequence[Rect] = ()  # Whatever overlaps these is read again.
    changed: bool = True  # Whether something above it has changed, which may have moved or revealed it.
    shift: Shift = (0, 0)
    in_page: bool = False
    wanted: set[str] | None = None


class Scan:
    def __init__(
        self,
        peer: Peer,
        before: ScanResult,
        events: Events,
        screen: ScreenChanges,
        budget: Budget,
        full: bool,
    ) -> None:
        self.found = ScanResult()
        self.window_moved = False  # Whether a window reported a new position during the scan.
        self._peer, self._before, self._events = peer, before, events
        self._screen, self._budget, self._full = screen, budget, full
        self._seen = {atspi.ROOT}
        self._pages: list[tuple[str, _Context]] = []
        self._panes: dict[bytes, Rect] = {}  # With the boxes that they reported.
        self._nudged = 0.0
        self._scrolled: list[Entry] = []
        self._began = time.monotonic()

    def run(self, keep_waiting: KeepWaiting) -> bytes:
        """The application's nodes, encoded, in document order."""
        run = self._peer.connection.run
        run([self._visit(atspi.ROOT, _Context())], keep_waiting)
        # Pages come last, so that a huge one cannot crowd out the browser around it.
        if self._pages:
            page.await_frame(self._peer, self._nudged, self._scrolled, keep_waiting)
            run([self._read_page(*each) for each in self._pages], keep_waiting)
        if self._nudged:
            self.found.lagging_until = self._nudged + page.LAG_SECONDS
        elif self._began < self._before.lagging_until:
            self.found.lagging_until = self._before.lagging_until
        boxes = self._peer.connection.ask([(pane, atspi.GET_EXTENTS) for pane in self._panes], keep_waiting)
        self.window_moved = list(map(atspi.extents, boxes)) != list(self._panes.values())
        kept: dict[str, list[str]] = {}
        self._select(atspi.ROOT, kept)
        hidden = (self.found.entries[path] for path in kept)
        run([self._describe(entry) for entry in hidden if not entry.node], keep_waiting)
        parts: list[bytes] = []
        self._encode(atspi.ROOT, kept, parts)
        return b"".join(parts)

    def _visit(self, path: str, context: _Context) -> Job[None]:
        entry, changed = self._before.entries.get(path), context.changed
        if (
            not entry
            or self._may_have_changed(path, entry, context)
            or (changed and (yield from _differs(entry, context.shift)))
        ):
            entry = (yield from self._read(path, entry, context)) if self._budget.has_time() else None
            changed = True
        elif entry.states & atspi.SHOWING:
            changed = False
        if not entry:
            return
        if changed != context.changed:
            context = context._replace(changed=changed)
        self.found.entries[path] = entry
        if context.depth == 1:
            hidden_areas = self._screen.hidden_areas(entry.box, bool(entry.states & atspi.ACTIVE))
            context = context._replace(suspect=[*self._screen.changed, *hidden_areas])
        if entry.role == "root pane" and not any(context.shift):
            context = context._replace(shift=self._align(entry, context.parent))
        if _is_sheet(entry, context):
            yield from self._read_sheet(path, entry, context)
        elif entry.role == "document web" and not context.in_page:
            yield from self._defer_page(path, entry, context)
        else:
            self._descend(entry, context)

    def _may_have_changed(self, path: str, entry: Entry, context: _Context) -> bool:
        return (
            context.depth <= 1
            or entry.role == "root pane"
            or self._screen.rearranged
            or path in self._events.sources
            or (entry.box is not None and overlaps(entry.box, context.suspect))
            or (entry.role == "menu" and bool(entry.children))  # It is open.
        )

    def _read(self, path: str, old: Entry | None, context: _Context) -> Job[Entry | None]:
        peer = self._peer
        entry = Entry(old.id, old.on) if old else Entry(node_id(peer.bus_name + path), peer.locate(path))
        states, count = yield [(entry.on, atspi.GET_STATE), (entry.on, atspi.GET_CHILD_COUNT)]
        if not states:
            return None  # It has gone.
        entry.states, children = atspi.states(states), atspi.count(count)
        wanted = self._full or entry.states & atspi.SHOWING
        if old and old.role and path not in self._events.sources:
            entry.role, entry.interfaces = old.role, old.interfaces
        elif wanted or children:
            yield from entry.identify()
        if wanted:
            yield from entry.describe(context.shift)
        # Something may show inside what does not, as Calc's formula bar does, but not inside a menu.
        if children and not _is_sheet(entry, context) and (wanted or entry.role != "menu"):
            listed = b""
            if entry.role == "menu" and not self._full:
                (listed,) = yield [(entry.on, atspi.GET_SHOWING_CHILDREN)]
            if not listed and 0 < children <= MAX_NODES:
                (listed,) = yield [(entry.on, atspi.GET_CHILDREN)]
            entry.children, entry.truncated = peer.own(listed), entry.truncated or children > MAX_NODES
        return entry

    def _align(self, pane: Entry, holder: Entry | None) -> Shift:
        """Correct a root pane's position by that of the GTK widget that it fills, and return the shift.

        After its window has moved, LibreOffice reports positions a menu bar too high until the pointer
        next moves there.
        """
        if not (holder and holder.is_widget and holder.box and pane.box and holder.box[2:] == pane.box[2:]):
            return 0, 0
        self._panes[pane.on] = pane.box
        shift = holder.box[0] - pane.box[0], holder.box[1] - pane.box[1]
        pane.move(shift)
        return shift

    def _describe(self, entry: Entry) -> Job[None]:
        if not entry.role:
            yield from entry.identify()
        yield from entry.describe()

    def _descend(self, entry: Entry, context: _Context) -> None:
        if not entry.children:
            return
        if context.depth + 1 >= MAX_DEPTH:
            self._budget.truncated = True
            return
        paths = [path for path in entry.children if context.wanted is None or path in context.wanted]
        below = _Context(context.depth + 1, entry, *context[2:])
        if any(context.shift) and entry.is_widget:
            below = below._replace(shift=(0, 0))
        for path in paths[: self._budget.take_nodes(len(paths))]:
            if path not in self._seen:
                self._seen.add(path)
                self._peer.connection.start(self._visit(path, below))

    def _read_sheet(self, path: str, table: Entry, context: _Context) -> Job[None]:
        if table.box:
            sheet = self._before.sheets.get(path) or Sheet(table, self._peer.locate)
            self.found.sheets[path], sheet.shift = sheet, context.shift
            events, edited = self._events.sheets[path], bool(self._events.sources)
            for job in (yield from sheet.refresh(table.box, context.suspect, events, edited, self._budget)):
                self._peer.connection.start(job)

    def _defer_page(self, path: str, document: Entry, context: _Context) -> Job[None]:
        """Have a page read later, when it has caught up with the screen."""
        known, box, screen = self._before.pages.get(path), document.box, self._screen
        rebuilt = self._events.restructured or screen.rearranged
        if box:
            shown = [entry for each in known or () if (entry := self._before.entries.get(each))]
            changes = page.changes_beyond_typing(box, screen.changed, shown)
            if document.children and (known is None or changes):
                self._nudged = yield from page.nudge(document, box)
            if page.looks_scrolled(box, changes) and not rebuilt:
                self._scrolled += shown
            if self._before.lagging_until:
                context = context._replace(suspect=[box])
            rebuilt |= bool(changes) or overlaps(box, [r for r in context.suspect if r not in screen.changed])
            rebuilt |= bool(self._before.lagging_until)
        self._pages.append((path, context._replace(in_page=True, wanted=None if rebuilt else known)))

    def _read_page(self, path: str, context: _Context) -> Job[None]:
        document, wanted = self.found.entries[path], context.wanted
        if wanted is None and document.children:
            # They may have changed since the nudge.
            document.children = self._peer.own((yield [(document.on, atspi.GET_CHILDREN)])[0])
            if not self._full:
                wanted = yield from page.showing_in(self._peer, path)
        if wanted is not None:
            self.found.pages[path] = wanted
        self._descend(document, context._replace(wanted=wanted))

    def _select(self, path: str, kept: dict[str, list[str]], depth: int = 0) -> bool:
        """Put the wanted objects and their ancestors in `kept`, each with the children that are kept."""
        if path not in self._seen or not (entry := self.found.entries.get(path)) or depth >= MAX_DEPTH:
            return False
        self._seen.remove(path)
        children = [child for child in entry.children if self._select(child, kept, depth + 1)]
        if children or self._full or entry.states & atspi.SHOWING or not depth:
            kept[path] = children
        return path in kept

    def _encode(self, path: str, kept: dict[str, list[str]], parts: list[bytes]) -> None:
        if path not in kept:
            return
        entries = self.found.entries
        entry, sheet = entries[path], self.found.sheets.get(path)
        cells = [cell for cell in sheet.cells.values() if cell.states & atspi.SHOWING] if sheet else []
        children = [*cells, *(entries[child] for child in kept[path])]
        data = b"".join([entry.encode([child.id for child in children]), *map(Entry.encode, cells)])
        self._budget.truncated |= entry.truncated
        if self._budget.take_bytes(len(data)):
            parts.append(data)
            for child in kept[path]:
                self._encode(child, kept, parts)


def _differs(entry: Entry, shift: Shift) -> Job[bool]:
    """Whether its states or box changed. Objects move and hide with no event, and at times invisibly."""
    if entry.box and min(entry.box[2:]) > 0:
        states, extents = yield [(entry.on, atspi.GET_STATE), (entry.on, atspi.GET_EXTENTS)]
        box = entry.corrected(atspi.extents(extents), shift)
        return atspi.states(states) != entry.states or box != entry.box
    if entry.node or entry.children:
        return True  # It covers no pixels, so the screen cannot show that it is unchanged.
    return atspi.states((yield [(entry.on, atspi.GET_STATE)])[0]) != entry.states


def _is_sheet(entry: Entry, context: _Context) -> bool:
    return (
        entry.role == "table" and context.parent is not None and context.parent.role == "document spreadsheet"
    )
