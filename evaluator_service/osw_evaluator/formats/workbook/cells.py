"""Cells' addresses and values."""

import datetime
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from osw_evaluator.formats.xml import Element, malformed

LAST_ROW = 1_048_576
LAST_COLUMN = 16_384
EPOCH = datetime.datetime(1899, 12, 30)

_CORNER = re.compile(r"\$?([A-Z]{1,3})?\$?([1-9][0-9]{0,6})?")
DAY = datetime.timedelta(days=1)


@dataclass(frozen=True)
class ErrorValue:
    """What a cell holds when its formula failed, such as #N/A."""

    code: str

    def __str__(self) -> str:
        return self.code


Plain = str | float | bool | ErrorValue
"""A value as a formula sees it. An empty cell is the empty text."""
Value = Plain | datetime.date | datetime.time | datetime.timedelta


def plain(value: Value) -> Plain:
    """The value with no regard to its number format: a date or a time is a count of days."""
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(EPOCH, value)
    if isinstance(value, datetime.datetime):
        return (value.replace(tzinfo=None) - EPOCH) / DAY
    if isinstance(value, datetime.date):
        return (value - EPOCH.date()) / DAY
    return value / DAY if isinstance(value, datetime.timedelta) else value


def date_of(days: float) -> datetime.datetime:
    return EPOCH + days * DAY


def column_name(column: int) -> str:
    rest, letter = divmod(column - 1, 26)
    return (column_name(rest) if rest else "") + chr(ord("A") + letter)


def column_number(name: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(name)))


class Cell(NamedTuple):
    """A cell's position. Rows and columns are counted from 1."""

    row: int
    column: int

    def __str__(self) -> str:
        return f"{column_name(self.column)}{self.row}"


class Area(NamedTuple):
    """A rectangle of cells, with its edges included."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def parse(cls, text: str) -> "Area":
        """Parse an address such as B2, $B$2:C5, B:C or 2:5. Raises ValueError for anything else."""
        corners = [_CORNER.fullmatch(corner) for corner in text.upper().split(":", 1)]
        rows = sorted(int(corner[2]) for corner in corners if corner and corner[2])
        columns = sorted(column_number(corner[1]) for corner in corners if corner and corner[1])
        if (len(rows), len(columns), len(corners)) not in {(1, 1, 1), (2, 2, 2), (2, 0, 2), (0, 2, 2)}:
            raise ValueError(f"{text!r} is not a cell or a range, such as B2 or B2:C5")
        rows, columns = rows or [1, LAST_ROW], columns or [1, LAST_COLUMN]
        return cls(rows[0], columns[0], rows[-1], columns[-1])

    def __str__(self) -> str:
        last = Cell(self.bottom, self.right)
        return str(last) if last == self.first else f"{self.first}:{last}"

    @property
    def first(self) -> Cell:
        return Cell(self.top, self.left)

    def holds(self, cell: Cell) -> bool:
        return self.top <= cell.row <= self.bottom and self.left <= cell.column <= self.right

    def cells(self, last: Cell) -> Iterator[Cell]:
        """Its cells row by row, but none below or to the right of `last`."""
        for row in range(self.top, min(self.bottom, last.row) + 1):
            for column in range(self.left, min(self.right, last.column) + 1):
                yield Cell(row, column)

    def without(self, other: "Area") -> list["Area"]:
        top, bottom = max(self.top, other.top), min(self.bottom, other.bottom)
        left, right = max(self.left, other.left), min(self.right, other.right)
        if top > bottom or left > right:
            return [self]
        rims = [
            self._replace(bottom=top - 1),
            self._replace(top=bottom + 1),
            Area(top, self.left, bottom, left - 1),
            Area(top, right + 1, bottom, self.right),
        ]
        return [rim for rim in rims if rim.top <= rim.bottom and rim.left <= rim.right]


def parse_areas(text: str) -> list[Area]:
    return [Area.parse(word) for word in text.split()]


def covers(outer: list[Area], inner: list[Area]) -> bool:
    """Whether each cell of `inner` is in some area of `outer`."""
    for area in outer:
        inner = [rest for each in inner for rest in each.without(area)]
    return not inner


def areas_of(element: Element, name: str) -> list[Area]:
    """The one or more areas that an attribute names."""
    try:
        return parse_areas(element.get(name, "")) or [Area.parse("")]
    except ValueError as error:
        raise malformed(element, f"has a bad address: {error}") from None
