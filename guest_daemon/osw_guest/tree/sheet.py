"""The visible cells of a Calc sheet, which claims billions of children and seldom says what changed."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from osw_guest.tree import atspi
from osw_guest.tree.area import Coordinates, Rect, View, overlaps
from osw_guest.tree.dbus import wire
from osw_guest.tree.dbus.connection import Job
from osw_guest.tree.entry import Entry, node_id
from osw_guest.tree.limits import Budget

_ADDRESS = re.compile(r"([A-Z]{1,3})(\d+)\b")
_THINNEST = 8  # Rows or columns packed closer than this many pixels probably have hidden ones among them.
_CELL_QUESTIONS = (atspi.GET_STATE, atspi.GET_ATTRIBUTES, atspi.GET_EXTENTS, atspi.GET_TEXT, atspi.GET_VALUE)


@dataclass
class SheetEvents:
    """A summary of a sheet's events since the last read."""

    visited: set[int] = field(default_factory=set)  # Indexes of the cells that the cursor has been on.
    selections: int = 0  # Changes of the selection, beyond the one that each move of the cursor makes.
    rewritten: bool = False


class _Probe(NamedTuple):
    """The cell at some point."""

    column: int
    row: int
    name: str
    box: Rect | None


class Sheet:
    """A cell's object lives for seconds only, so cells are known by their place."""

    def __init__(self, table: Entry, locate: Callable[[str], bytes]) -> None:
        self.cells: dict[tuple[int, int], Entry] = {}
        self._table_id, self._on, self._locate = table.id, table.on, locate
        self._corners: list[_Probe | None] = []
        self._pattern = Entry(0, b"")  # What all cells have in common.
        self._range: dict[wire.Method, bytes] = {}
        self._width = 0
        self._view = View(Coordinates(), None)
        self._formulas: dict[tuple[int, int], dict[wire.Method, bytes]] = {}  # The last replies for each.

    def refresh(
        self,
        box: Rect,
        view: View,
        suspect: Sequence[Rect],
        events: SheetEvents,
        edited: bool,
        budget: Budget,
    ) -> Job[list[Job[None]]]:
        """Return the jobs that bring the cells up to date. `edited` says that a cell may have changed."""
        x, y, width, height = box
        reframed, self._view = view.clip != self._view.clip, view
        corners = []
        for point in (x, y), (x + width - 1, y), (x, y + height - 1):
            corners.append((yield from self._probe(*point)))
        first, right, bottom = corners
        if not (first and right and bottom):
            self.cells, self._corners = {}, []
            return []
        # Read every cell after a scroll, or after an operation on a range, which may change no pixel.
        if corners != self._corners or reframed or events.rewritten or events.selections > 0:
            self._corners = corners
            yield from self._lay_out(box, first, right, bottom, budget)
            return [self._read(place, first.name) for place in self.cells]
        budget.take_nodes(len(self.cells))
        stale = {place for place, cell in self.cells.items() if cell.box and overlaps(cell.box, suspect)}
        if edited:
            stale.update(
                (row, column)
                for (row, column), cell in self.cells.items()
                if cell.states & (atspi.FOCUSED | atspi.SELECTED)
                or (row * self._width + column) % 2**32 in events.visited
            )
        formulas = self._formulas.keys() - stale if edited else ()
        return [
            *(self._read(place, first.name) for place in stale),
            *(self._check_formula(place, first.name) for place in formulas),
        ]

    def _lay_out(self, box: Rect, first: _Probe, right: _Probe, bottom: _Probe, budget: Budget) -> Job[None]:
        x, y, width, height = box
        columns = yield from self._lines(0, (x, y), x + width - 1, first.column, right.column)
        rows = yield from self._lines(1, (x, y), y + height - 1, first.row, bottom.row)
        # A point in merged cells gives the first of them, so more may follow.
        while len(columns) < width and (yield from self._is_showing(rows[-1], columns[-1] + 1)):
            columns.append(columns[-1] + 1)
        while len(rows) < height and (yield from self._is_showing(rows[-1] + 1, columns[-1])):
            rows.append(rows[-1] + 1)
        places = [(row, column) for row in rows for column in columns]
        self.cells = {
            place: Entry(node_id(f"{self._table_id} {place}"), b"")
            for place in places[: budget.take_nodes(len(places))]
        }
        self._formulas.clear()
        self._pattern.on = yield from self._cell(first.row, first.column)
        yield from self._pattern.identify()
        *limits, count = yield [
            *((self._pattern.on, what) for what in atspi.GET_RANGE),
            (self._on, atspi.GET_COLUMN_COUNT),
        ]
        self._range, self._width = dict(zip(atspi.GET_RANGE, limits, strict=True)), atspi.count(count)

    def _lines(self, axis: int, start: tuple[int, int], end: int, first: int, last: int) -> Job[list[int]]:
        """The columns (axis 0) or rows from `first` at `start` to `last` at `end`, but no long hidden run."""
        span = end - start[axis]
        low, high = sorted((first, last))  # A sheet may run from right to left.
        if high - low <= span // _THINNEST + 1:
            return list(range(low, high + 1))
        middle = start[axis] + span // 2
        point = (start[0], middle) if axis else (middle, start[1])
        if span <= 1 or not (probe := (yield from self._probe(*point))):
            return [low, high]
        line = probe.row if axis else probe.column
        before = yield from self._lines(axis, start, middle, first, line)
        after = yield from self._lines(axis, point, end, line, last)
        return sorted({*before, *after})

    def _probe(self, x: int, y: int) -> Job[_Probe | None]:
        point = self._view.coordinates.from_screen(x, y)
        (found,) = yield [(self._on, wire.with_numbers(atspi.GET_AT_POINT, *point, 0))]
        if not (path := atspi.path(found)):
            return None
        on = self._locate(path)
        reply, extents = yield [(on, atspi.GET_NAME), (on, atspi.GET_EXTENTS)]
        # A cell's index overflows from row 131,073 on, so only its name says where it is.
        if not (address := _ADDRESS.search(name := atspi.name(reply))):
            return None
        column = sum((ord(letter) - 64) * 26**power for power, letter in enumerate(address[1][::-1]))
        box = atspi.extents(extents)
        return _Probe(
            column - 1,
            int(address[2]) - 1,
            _ADDRESS.sub("\0", name, 1),
            box and self._view.coordinates.to_screen(box),
        )

    def _cell(self, row: int, column: int) -> Job[bytes]:
        (found,) = yield [(self._on, wire.with_numbers(atspi.GET_CELL, row, column))]
        return self._locate(atspi.path(found) or "/")

    def _is_showing(self, row: int, column: int) -> Job[bool]:
        on = yield from self._cell(row, column)
        return bool(atspi.states((yield [(on, atspi.GET_STATE)])[0]) & atspi.SHOWING)

    def _read(self, place: tuple[int, int], name: str) -> Job[None]:
        row, column = place
        on = yield from self._cell(row, column)
        replies = yield [(on, what) for what in _CELL_QUESTIONS]
        answers = dict(zip(_CELL_QUESTIONS, replies, strict=True)) | self._range
        cell = self.cells[place]
        cell.role, cell.interfaces = self._pattern.role, self._pattern.interfaces
        cell.states = atspi.states(answers[atspi.GET_STATE])
        node = cell.record(
            name.replace("\0", f"{_letters(column)}{row + 1}"), answers, answers[atspi.GET_EXTENTS]
        )
        cell.place(self._view)
        cell.on = on
        cell.encode()  # Encoding now overlaps with Calc's work on the other cells.
        self._formulas.pop(place, None)
        if node.attributes.get("Formula"):
            result = atspi.GET_VALUE if node.value.current else atspi.GET_TEXT
            self._formulas[place] = {
                what: answers[what] for what in (atspi.GET_ATTRIBUTES, atspi.GET_VALUE, result)
            }

    def _check_formula(self, place: tuple[int, int], name: str) -> Job[None]:
        """An edit elsewhere can change a formula, or digits of its result that are not shown."""
        known, on = self._formulas[place], self.cells[place].on
        if (yield [(on, what) for what in known]) != list(known.values()):
            yield from self._read(place, name)


def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(65 + column % 26)
