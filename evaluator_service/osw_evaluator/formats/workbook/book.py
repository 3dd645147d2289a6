"""A workbook, its sheets and their values."""

import re
from functools import cached_property
from pathlib import Path

from osw_evaluator.formats.opc import Part, open_package
from osw_evaluator.formats.workbook.cells import Cell, Value
from osw_evaluator.formats.workbook.dates import Calendar
from osw_evaluator.formats.workbook.grid import read_grid
from osw_evaluator.formats.xml import Element, flag, integer
from osw_evaluator.judgement import UnreadableError

_CELLS_START = re.compile(rb"<((?:\w+:)?sheetData)>")


class Workbook:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.part = open_package(path, "an xlsx workbook", "workbook")
        self.sheets = [
            Sheet(self, entry.get("name", ""), self.part.follow(entry))
            for entry in self.part.root.iterfind("{*}sheets/{*}sheet")
        ]

    @property
    def names(self) -> list[str]:
        return [sheet.name for sheet in self.sheets]

    @property
    def active(self) -> "Sheet":
        return self.sheet(integer(self.part.root.find("{*}bookViews/{*}workbookView"), "activeTab"))

    def sheet(self, key: int | str) -> "Sheet":
        """Return a sheet by its name, or its position from 0. Raises UnreadableError if there is none."""
        if isinstance(key, str) and key in self.names:
            return self.sheets[self.names.index(key)]
        if isinstance(key, int) and -len(self.sheets) <= key < len(self.sheets):
            return self.sheets[key]
        wanted = f"called {key!r}" if isinstance(key, str) else f"at index {key}"
        raise UnreadableError(self.path, f"has no sheet {wanted}, only {self.names}")

    def defines(self, name: str) -> bool:
        """Whether a range or a formula has been given this name."""
        entries = self.part.root.iterfind("{*}definedNames/{*}definedName")
        return any(entry.get("name", "").lower() == name.lower() for entry in entries)

    @cached_property
    def calendar(self) -> Calendar:
        from_1904 = flag(self.part.root.find("{*}workbookPr"), "date1904")
        styles = self.optional_part("styles")
        return Calendar(None if styles is None else styles.root, from_1904=from_1904)

    def optional_part(self, kind: str) -> Part | None:
        """Return a related part, or None. Some programs refer to a part and do not write it."""
        part = self.part.related(kind)
        return part if part is not None and part.name in part.container else None


class Sheet:
    def __init__(self, book: Workbook, name: str, part: Part) -> None:
        self.book = book
        self.name = name
        self.part = part

    @cached_property
    def rows(self) -> list[list[Value]]:
        """The values from A1 on, in rows of one length. A formula gives the value that was saved with it."""
        return read_grid(self.name, self.part, self.book.optional_part("sharedStrings"), self.book.calendar)

    @property
    def last(self) -> Cell:
        """The bottom right corner of the values."""
        return Cell(len(self.rows), len(self.rows[0]) if self.rows else 0)

    def value(self, cell: Cell) -> Value:
        try:
            return self.rows[cell.row - 1][cell.column - 1]
        except IndexError:
            return ""

    @cached_property
    def settings(self) -> Element:
        """The sheet's XML without its cells, which are nearly all of it."""
        xml = self.part.read()
        if start := _CELLS_START.search(xml):
            xml = xml[: start.end()] + xml[xml.rfind(b"</" + start[1]) :]
        return self.part.parse(xml)
