"""A workbook, its sheets and their values."""

import re
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from osw_evaluator.formats.opc import Part, open_package
from osw_evaluator.formats.workbook.cells import Cell, ErrorValue, Value, column_number
from osw_evaluator.formats.xml import Element, integer, parse_xml
from osw_evaluator.judgement import UnreadableError

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

# Values are held as a full grid from A1, so one far-away cell costs as much as a full sheet.
MAX_GRID_CELLS = 10_000_000

_FAR_CELL = re.compile(rb' r="[A-Z](?:[A-Z]|\d{6})')  # Past column Z or row 99,999.
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"[^<>]{0,200}(?<!/)>(?!</)')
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
        """By name, or by position from 0."""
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
    def reader(self) -> "CalamineWorkbook":
        from python_calamine import CalamineWorkbook

        return CalamineWorkbook.from_filelike(BytesIO(self.part.container.content))


class Sheet:
    def __init__(self, book: Workbook, name: str, part: Part) -> None:
        self.book = book
        self.name = name
        self.part = part

    @cached_property
    def rows(self) -> list[list[Value]]:
        """The values from A1 on, in rows of one length. A formula gives the value that was saved with it."""
        from python_calamine import CalamineError, CellError

        has_errors = self._check_cells()
        try:
            sheet = self.book.reader.get_sheet_by_name(self.name, load_merged_cells=False)
            if not has_errors:
                return sheet.to_python(skip_empty_area=False)  # type: ignore[return-value]
            rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        except BaseException as error:
            panicked = type(error).__name__ == "PanicException"  # Rust's, which cannot be imported.
            if not panicked and not isinstance(error, CalamineError | OSError | OverflowError):
                raise
            raise UnreadableError(self.book.path, f"is damaged ({error})") from error
        return [[ErrorValue(v.value) if isinstance(v, CellError) else v for v in row] for row in rows]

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
        return parse_xml(self.book.path, xml)

    def _check_cells(self) -> bool:
        """Refuse a grid that is too large before it is built; say whether any cell may hold an error."""
        xml = self.part.read()
        if _FAR_CELL.search(xml) and (filled := _FILLED_CELL.findall(xml)):
            columns, rows = map(set, zip(*filled, strict=True))
            last = Cell(max(map(int, rows)), max(column_number(name.decode()) for name in columns))
            if last.row * last.column > MAX_GRID_CELLS:
                problem = (
                    f"has values as far as {self.name}!{last}, past the limit of {MAX_GRID_CELLS:,} cells"
                )
                raise UnreadableError(self.book.path, problem)
        return b"#" in xml
