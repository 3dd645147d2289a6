"""What an application's events have told since it was last read."""

from collections import defaultdict

from osw_guest.tree import wire
from osw_guest.tree.sheet import SheetNews

_MAX_SOURCES = 20_000


class News:
    def __init__(self, everything: bool = False) -> None:
        self.everything = everything  # Nothing that was read before can be relied on.
        self.sources: set[str] = set()  # The paths of the objects that have spoken.
        self.restructured = False
        self.sheets: defaultdict[str, SheetNews] = defaultdict(SheetNews)

    def add(self, path: str, event: str, body: bytes) -> None:
        if self.everything:
            return
        self.sources.add(path)
        self.everything = len(self.sources) > _MAX_SOURCES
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
