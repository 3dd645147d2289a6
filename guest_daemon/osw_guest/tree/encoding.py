"""Turning what a scan found into the nodes of a tree."""

from osw_guest.tree import atspi
from osw_guest.tree.entry import Entry
from osw_guest.tree.limits import MAX_DEPTH, Budget
from osw_guest.tree.sheet import Sheet


def select(entries: dict[str, Entry], full: bool) -> dict[str, list[str]]:
    """Return the paths of the wanted objects and their ancestors, each with its children that are kept."""
    kept: dict[str, list[str]] = {}
    unvisited = dict(entries)  # An application may list an object twice, or make a cycle.

    def keep(path: str, depth: int) -> bool:
        if depth >= MAX_DEPTH or not (entry := unvisited.pop(path, None)):
            return False
        children = [child for child in entry.children if keep(child, depth + 1)]
        if children or full or entry.showing or not depth:
            kept[path] = children
        return path in kept

    keep(atspi.ROOT, 0)
    return kept


def encode(
    kept: dict[str, list[str]], entries: dict[str, Entry], sheets: dict[str, Sheet], budget: Budget
) -> bytes:
    """Return the objects that `select` kept, and the cells of their sheets, in document order."""
    parts: list[bytes] = []

    def add(path: str) -> None:
        entry, sheet = entries[path], sheets.get(path)
        cells = [cell for cell in sheet.cells.values() if cell.showing] if sheet else []
        children = [*cells, *(entries[child] for child in kept[path])]
        data = b"".join([entry.encode([child.id for child in children]), *map(Entry.encode, cells)])
        budget.truncated |= entry.truncated
        if budget.take_bytes(len(data)):
            parts.append(data)
            for child in kept[path]:
                add(child)

    if atspi.ROOT in kept:
        add(atspi.ROOT)
    return b"".join(parts)
