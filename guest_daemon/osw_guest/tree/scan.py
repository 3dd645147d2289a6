"""One pass over an application, which reads again only what may have changed since the last."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from osw_guest.tree import atspi, encoding, page
from osw_guest.tree.area import Coordinates, Rect, ScreenChanges, View, overlaps
from osw_guest.tree.dbus.connection import Job, KeepWaiting, Peer
from osw_guest.tree.entry import Entry, node_id
from osw_guest.tree.events import Events
from osw_guest.tree.limits import MAX_DEPTH, MAX_NODES, Budget
from osw_guest.tree.placement import Placer
from osw_guest.tree.sheet import Sheet
from osw_guest.tree.toolkits import Toolkit


@dataclass
class ScanResult:
    """What a scan found, by the objects' paths."""

    entries: dict[str, Entry] = field(default_factory=dict)
    sheets: dict[str, Sheet] = field(default_factory=dict)
    pages: dict[str, set[str]] = field(default_factory=dict)  # Showing objects and their ancestors.
    lagging_until: float = 0  # A web page may change unannounced until then; 0 if it was read later.


class _Context(NamedTuple):
    """What an object inherits from those above it."""

    depth: int
    parent: Entry | None
    view: View
    suspect: Sequence[Rect] = ()  # Whatever overlaps these is read again.
    changed: bool = True  # Whether something above it has changed, which may have moved or revealed it.
    in_page: bool = False
    wanted: set[str] | None = None


class Scan:
    def __init__(
        self,
        peer: Peer,
        toolkit: Toolkit,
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
        self._toolkit, self._placer = toolkit, Placer(toolkit, screen.bounds)
        self._seen = {atspi.ROOT}
        self._pages: list[tuple[str, _Context]] = []
        self._nudged = 0.0
        self._scrolled: list[Entry] = []
        self._began = time.monotonic()

    def run(self, keep_waiting: KeepWaiting) -> bytes:
        """The application's nodes, encoded, in document order."""
        run = self._peer.connection.run
        run([self._visit(atspi.ROOT, _Context(0, None, View(Coordinates(), None)))], keep_waiting)
        run(self._enter_windows(), keep_waiting)
        # Pages come last, so that a huge one cannot crowd out the browser around it.
        if self._pages:
            page.await_frame(self._peer, self._nudged, self._scrolled, keep_waiting)
            run([self._read_page(*each) for each in self._pages], keep_waiting)
        if self._nudged:
            self.found.lagging_until = self._nudged + page.LAG_SECONDS
        elif self._began < self._before.lagging_until:
            self.found.lagging_until = self._before.lagging_until
        panes = self._placer.panes
        boxes = self._peer.connection.ask([(pane.on, atspi.GET_EXTENTS) for pane in panes], keep_waiting)
        self.window_moved = list(map(atspi.extents, boxes)) != [pane.reported for pane in panes]
        entries = self.found.entries
        kept = encoding.select(entries, self._full)
        run([self._describe(entries[path]) for path in kept if not entries[path].node], keep_waiting)
        return encoding.encode(kept, entries, self.found.sheets, self._budget)

    def _visit(self, path: str, context: _Context) -> Job[None]:
        entry, changed = self._before.entries.get(path), context.changed
        if (
            not entry
            or self._may_have_changed(path, entry, context)
            or (changed and (yield from self._differs(entry, context)))
        ):
            entry = (yield from self._read(path, entry, context)) if self._budget.has_time() else None
            changed = True
        elif entry.states & atspi.SHOWING:
            changed = False
        if not entry:
            return
        self.found.entries[path] = entry
        if not context.parent:
            self._descend(entry, context)
        elif context.depth > 1:  # The windows are entered once all of them are known.
            if not entry.views or entry.views[0] != context.view:
                inside = self._placer.place(entry, context.parent, context.view, context.in_page)
                entry.views = context.view, inside
            view = entry.views[1]
            if changed != context.changed or view != context.view:
                context = context._replace(changed=changed, view=view)
            if entry.children or entry.role in ("table", "document web"):
                yield from self._enter(path, entry, context)

    def _enter_windows(self) -> list[Job[None]]:
        """Place the windows that have been read, and return the jobs that read what is in them."""
        entries, screen, jobs = self.found.entries, self._screen, []
        root = entries.get(atspi.ROOT)
        windows = {path: entries[path] for path in (root.children if root else ()) if path in entries}
        views = self._placer.place_windows(list(windows.values()))
        for (path, window), view in zip(windows.items(), views, strict=True):
            suspect = list(screen.changed)
            if not self._toolkit.is_shell:
                suspect += screen.hidden_areas(window.box, bool(window.states & atspi.ACTIVE))
            jobs.append(self._enter(path, window, _Context(1, root, view, suspect)))
        return jobs

    def _enter(self, path: str, entry: Entry, context: _Context) -> Job[None]:
        """Read what is inside an object, unless none of that can be wanted."""
        if not (context.view.clip or self._full):
            return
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
            or (self._screen.rearranged and not self._toolkit.is_shell)
            or path in self._events.sources
            or (entry.box is not None and overlaps(entry.box, context.suspect))
            or (entry.role == "menu" and bool(entry.children))  # It is open.
        )

    def _differs(self, entry: Entry, context: _Context) -> Job[bool]:
        """Whether its states or box changed. Objects move and hide with no event, and at times invisibly."""
        if entry.reported and min(entry.reported[2:]) > 0:
            states, extents = yield [(entry.on, atspi.GET_STATE), (entry.on, self._toolkit.extents)]
            if atspi.extents(extents) != entry.reported:
                return True
        elif entry.node or entry.children:
            return True  # It covers no pixels, so the screen cannot show that it is unchanged.
        else:
            (states,) = yield [(entry.on, atspi.GET_STATE)]
        return entry.states != (yield from self._toolkit.states(entry, atspi.states(states), context.parent))

    def _read(self, path: str, old: Entry | None, context: _Context) -> Job[Entry | None]:
        peer, toolkit = self._peer, self._toolkit
        entry = Entry(old.id, old.on) if old else Entry(node_id(peer.bus_name + path), peer.locate(path))
        states, count = yield [(entry.on, atspi.GET_STATE), (entry.on, atspi.GET_CHILD_COUNT)]
        if not states:
            return None  # It has gone.
        entry.states = yield from toolkit.states(entry, atspi.states(states), context.parent)
        wanted = self._full or entry.states & atspi.SHOWING
        children = atspi.count(count) if wanted or not (toolkit.nests_strictly and context.depth) else 0
        if old and old.role and path not in self._events.sources:
            entry.role, entry.interfaces = old.role, old.interfaces
        elif wanted or children:
            yield from entry.identify()
        if wanted:
            yield from toolkit.describe(entry, context.parent, peer)
        # Something may show inside what does not, as Calc's formula bar does, but not inside a menu.
        if children and not _is_sheet(entry, context) and (wanted or entry.role != "menu"):
            listed = b""
            if entry.role == "menu" and not self._full:
                listed = yield from toolkit.menu_items(entry)
            if not listed and 0 < children <= MAX_NODES:
                (listed,) = yield [(entry.on, atspi.GET_CHILDREN)]
            entry.children, entry.truncated = peer.own(listed), entry.truncated or children > MAX_NODES
        return entry

    def _describe(self, entry: Entry) -> Job[None]:
        if not entry.role:
            yield from entry.identify()
        yield from self._toolkit.describe(entry, None, self._peer)

    def _descend(self, entry: Entry, context: _Context) -> None:
        if not entry.children:
            return
        if context.depth + 1 >= MAX_DEPTH:
            self._budget.truncated = True
            return
        paths = [path for path in entry.children if context.wanted is None or path in context.wanted]
        below = _Context(context.depth + 1, entry, *context[2:])
        for path in paths[: self._budget.take_nodes(len(paths))]:
            if path not in self._seen:
                self._seen.add(path)
                self._peer.connection.start(self._visit(path, below))

    def _read_sheet(self, path: str, table: Entry, context: _Context) -> Job[None]:
        if table.box:
            sheet = self._before.sheets.get(path) or Sheet(table, self._peer.locate)
            self.found.sheets[path] = sheet
            events, edited = self._events.sheets[path], bool(self._events.sources)
            refresh = sheet.refresh(table.box, context.view, context.suspect, events, edited, self._budget)
            for job in (yield from refresh):
                self._peer.connection.start(job)

    def _defer_page(self, path: str, document: Entry, context: _Context) -> Job[None]:
        """Have a page read later, when it has caught up with the screen."""
        known, box, screen = self._before.pages.get(path), document.box, self._screen
        rebuilt = self._events.restructured or screen.rearranged
        if box and document.reported:
            shown = [entry for each in known or () if (entry := self._before.entries.get(each))]
            changes = page.changes_beyond_typing(box, screen.changed, shown)
            if document.children and (known is None or changes):
                self._nudged = yield from page.nudge(document, document.reported)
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


def _is_sheet(entry: Entry, context: _Context) -> bool:
    return (
        entry.role == "table" and context.parent is not None and context.parent.role == "document spreadsheet"
    )
