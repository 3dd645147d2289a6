"""One pass over an application, which reads again only what may have changed since the last."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from osw_guest.tree import atspi, page
from osw_guest.tree.area import Rect, Shift, Sight, overlaps
from osw_guest.tree.connection import Job, Patience
from osw_guest.tree.entry import Entry, node_id
from osw_guest.tree.limits import MAX_DEPTH, MAX_NODES, Budget
from osw_guest.tree.news import News
from osw_guest.tree.peer import Peer
from osw_guest.tree.sheet import Sheet


@dataclass
class Knowledge:
    """What a survey found, by the objects' paths."""

    entries: dict[str, Entry] = field(default_factory=dict)
    sheets: dict[str, Sheet] = field(default_factory=dict)
    pages: dict[str, set[str]] = field(default_factory=dict)  # What shows in each, and the ancestors of that.
    lagging_until: float = 0  # A web page may change unannounced until then; 0 if it was read later.


class _Place(NamedTuple):
    """What an object inherits from those above it."""

    depth: int = 0
    parent: Entry | None = None
    suspect: Sequence[Rect] = ()  # Whatever overlaps these is read again.
    disturbed: bool = True  # Whether something above it has changed, which may have moved or revealed it.
    shift: Shift = (0, 0)
    in_page: bool = False
    wanted: set[str] | None = None


class Survey:
    def __init__(
        self, peer: Peer, before: Knowledge, news: News, sight: Sight, budget: Budget, full: bool
    ) -> None:
        self.found = Knowledge()
        self.shaken = False  # Whether a window changed its mind about its place meanwhile.
        self._peer, self._before, self._news = peer, before, news
        self._sight, self._budget, self._full = sight, budget, full
        self._seen = {atspi.ROOT}
        self._pages: list[tuple[str, _Place]] = []
        self._panes: dict[bytes, Rect] = {}  # With the boxes that they reported.
        self._nudged = 0.0
        self._scrolled: list[Entry] = []
        self._began = time.monotonic()

    def run(self, patient: Patience) -> bytes:
        """The application's nodes, encoded, in document order."""
        run = self._peer.connection.run
        run([self._visit(atspi.ROOT, _Place())], patient)
        # Pages come last, so that a huge one cannot crowd out the browser around it.
        if self._pages:
            page.await_frame(self._peer, self._nudged, self._scrolled, patient)
            run([self._read_page(*each) for each in self._pages], patient)
        if self._nudged:
            self.found.lagging_until = self._nudged + page.LAG_SECONDS
        elif self._began < self._before.lagging_until:
            self.found.lagging_until = self._before.lagging_until
        boxes = self._peer.connection.ask([(pane, atspi.GET_EXTENTS) for pane in self._panes], patient)
        self.shaken = list(map(atspi.extents, boxes)) != list(self._panes.values())
        kept: dict[str, list[str]] = {}
        self._select(atspi.ROOT, kept)
        hidden = (self.found.entries[path] for path in kept)
        run([self._describe(entry) for entry in hidden if not entry.node], patient)
        parts: list[bytes] = []
        self._encode(atspi.ROOT, kept, parts)
        return b"".join(parts)

    def _visit(self, path: str, place: _Place) -> Job[None]:
        entry, disturbed = self._before.entries.get(path), place.disturbed
        if (
            not entry
            or self._is_implicated(path, entry, place)
            or (disturbed and (yield from _differs(entry, place.shift)))
        ):
            entry = (yield from self._read(path, entry, place)) if self._budget.lasts() else None
            disturbed = True
        elif entry.states & atspi.SHOWING:
            disturbed = False
        if not entry:
            return
        if disturbed != place.disturbed:
            place = place._replace(disturbed=disturbed)
        self.found.entries[path] = entry
        if place.depth == 1:
            blind_spots = self._sight.blind_spots(entry.box, bool(entry.states & atspi.ACTIVE))
            place = place._replace(suspect=[*self._sight.changed, *blind_spots])
        if entry.role == "root pane" and not any(place.shift):
            place = place._replace(shift=self._align(entry, place.parent))
        if _is_sheet(entry, place):
            yield from self._read_sheet(path, entry, place)
        elif entry.role == "document web" and not place.in_page:
            yield from self._approach_page(path, entry, place)
        else:
            self._descend(entry, place)

    def _is_implicated(self, path: str, entry: Entry, place: _Place) -> bool:
        return (
            place.depth <= 1
            or entry.role == "root pane"
            or self._sight.rearranged
            or path in self._news.sources
            or (entry.box is not None and overlaps(entry.box, place.suspect))
            or (entry.role == "menu" and bool(entry.children))  # It is open.
        )

    def _read(self, path: str, old: Entry | None, place: _Place) -> Job[Entry | None]:
        peer = self._peer
        entry = Entry(old.id, old.on) if old else Entry(node_id(peer.bus_name + path), peer.locate(path))
        states, count = yield [(entry.on, atspi.GET_STATE), (entry.on, atspi.GET_CHILD_COUNT)]
        if not states:
            return None  # It has gone.
        entry.states, children = atspi.states(states), atspi.count(count)
        wanted = self._full or entry.states & atspi.SHOWING
        if old and old.role and path not in self._news.sources:
            entry.role, entry.interfaces = old.role, old.interfaces
        elif wanted or children:
            yield from entry.identify()
        if wanted:
            yield from entry.describe(place.shift)
        # Something may show inside what does not, as Calc's formula bar does, but not inside a menu.
        if children and not _is_sheet(entry, place) and (wanted or entry.role != "menu"):
            listed = b""
            if entry.role == "menu" and not self._full:
                (listed,) = yield [(entry.on, atspi.GET_SHOWING_CHILDREN)]
            if not listed and 0 < children <= MAX_NODES:
                (listed,) = yield [(entry.on, atspi.GET_CHILDREN)]
            entry.children, entry.cut = peer.own(listed), entry.cut or children > MAX_NODES
        return entry

    def _align(self, pane: Entry, holder: Entry | None) -> Shift:
        """From a move of its window until the pointer next moves there, LibreOffice reports all that it
        draws itself a menu bar too high. The GTK widget that its root pane fills knows better."""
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

    def _descend(self, entry: Entry, place: _Place) -> None:
        if not entry.children:
            return
        if place.depth + 1 >= MAX_DEPTH:
            self._budget.truncated = True
            return
        paths = [path for path in entry.children if place.wanted is None or path in place.wanted]
        below = _Place(place.depth + 1, entry, *place[2:])
        if any(place.shift) and entry.is_widget:
            below = below._replace(shift=(0, 0))
        for path in paths[: self._budget.take_nodes(len(paths))]:
            if path not in self._seen:
                self._seen.add(path)
                self._peer.connection.start(self._visit(path, below))

    def _read_sheet(self, path: str, table: Entry, place: _Place) -> Job[None]:
        if table.box:
            sheet = self._before.sheets.get(path) or Sheet(table, self._peer.locate)
            self.found.sheets[path], sheet.shift = sheet, place.shift
            news, edited = self._news.sheets[path], bool(self._news.sources)
            for job in (yield from sheet.refresh(table.box, place.suspect, news, edited, self._budget)):
                self._peer.connection.start(job)

    def _approach_page(self, path: str, document: Entry, place: _Place) -> Job[None]:
        """Have a page read later, when it has caught up with the screen."""
        known, box, sight = self._before.pages.get(path), document.box, self._sight
        rebuilt = self._news.restructured or sight.rearranged
        if box:
            shown = [entry for each in known or () if (entry := self._before.entries.get(each))]
            changes = page.changes_beyond_typing(box, sight.changed, shown)
            if document.children and (known is None or changes):
                self._nudged = yield from page.nudge(document, box)
            if page.looks_scrolled(box, changes) and not rebuilt:
                self._scrolled += shown
            if self._before.lagging_until:
                place = place._replace(suspect=[box])
            rebuilt |= bool(changes) or overlaps(box, [r for r in place.suspect if r not in sight.changed])
            rebuilt |= bool(self._before.lagging_until)
        self._pages.append((path, place._replace(in_page=True, wanted=None if rebuilt else known)))

    def _read_page(self, path: str, place: _Place) -> Job[None]:
        document, wanted = self.found.entries[path], place.wanted
        if wanted is None and document.children:
            # They may have changed since the nudge.
            document.children = self._peer.own((yield [(document.on, atspi.GET_CHILDREN)])[0])
            if not self._full:
                wanted = yield from page.showing_in(self._peer, path)
        if wanted is not None:
            self.found.pages[path] = wanted
        self._descend(document, place._replace(wanted=wanted))

    def _select(self, path: str, kept: dict[str, list[str]], depth: int = 0) -> bool:
        """Keep what is wanted, and what holds it, each with its kept children."""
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
        self._budget.truncated |= entry.cut
        if self._budget.take_bytes(len(data)):
            parts.append(data)
            for child in kept[path]:
                self._encode(child, kept, parts)


def _differs(entry: Entry, shift: Shift) -> Job[bool]:
    """Things move and hide without a word, and blank ones without a pixel changing."""
    if entry.box and min(entry.box[2:]) > 0:
        states, extents = yield [(entry.on, atspi.GET_STATE), (entry.on, atspi.GET_EXTENTS)]
        box = entry.corrected(atspi.extents(extents), shift)
        return atspi.states(states) != entry.states or box != entry.box
    if entry.node or entry.children:
        return True  # No pixel vouches for it.
    return atspi.states((yield [(entry.on, atspi.GET_STATE)])[0]) != entry.states


def _is_sheet(entry: Entry, place: _Place) -> bool:
    return entry.role == "table" and place.parent is not None and place.parent.role == "document spreadsheet"
