"""A summary of the events that an application has sent since it was last read."""

from collections import defaultdict

from osw_guest.tree.dbus import wire
from osw_guest.tree.sheet import SheetEvents

_MAX_SOURCES = 20_000


class Events:
    def __init__(self, all_stale: bool = False) -> None:
        self.all_stale = all_stale  # Nothing that was read before can be relied on.
        self.sources: set[str] = set()  # The paths of the objects that have sent events.
        self.restructured = False
        self.sheets: defaultdict[str, SheetEvents] = defaultdict(SheetEvents)

    def add(self, path: str, event: str, body: bytes) -> None:
        if self.all_stale:
            return
        self.sources.add(path)
        self.all_stale = len(self.sources) > _MAX_SOURCES
        if len(body) < 16:
            return  # Every event has a detail and two numbers.
        if event == "ChildrenChanged" or (event == "StateChanged" and wire.string(body) == "showing"):
            self.restructured = True
        elif event == "SelectionChanged":
            self.sheets[path].selections += 1
        elif event == "ActiveDescendantChanged":
            sheet, index = self.sheets[path], wire.number_after_string(body)
            sheet.selections -= 1
            sheet.visited.add(index)
            sheet.rewritten |= index >= 2**31 - 1  # It has overflowed.
        elif event.startswith(("Model", "Row", "Column", "VisibleData")):
            self.sheets[path].rewritten = True
