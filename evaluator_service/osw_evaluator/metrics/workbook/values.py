"""The rules of `compare_table` about what cells hold."""

import math
import re
from collections.abc import Iterator
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Literal

from pydantic import Field

from osw_evaluator.formats.workbook.book import Sheet
from osw_evaluator.formats.workbook.cells import Cell, ErrorValue, Value, parse_areas, plain
from osw_evaluator.formats.workbook.functions import is_number
from osw_evaluator.formats.workbook.pivots import captions
from osw_evaluator.metrics.rules import Rule
from osw_evaluator.metrics.workbook.base import AreasText, Books, PairRule, TableRule, difference, shown
from osw_evaluator.metrics.workbook.exports import line_differences, read_lines

# The text "417" may equal the number 417, but "00417" may not, since its zeros carry meaning.
_NUMERAL = re.compile(r" *[-+]?(0|[1-9][0-9]{0,14})(\.[0-9]+)? *")
_LINE_BREAK = re.compile(r"\r\n?")


class SheetNames(TableRule):
    """The sheets have the gold's names, in its order."""

    type: Literal["sheet_name"]

    def problems(self, books: Books) -> Iterator[str]:
        if books.result.names != books.expected.names:
            yield f"the sheets are {books.result.names}, expected {books.expected.names}"


class SheetData(PairRule):
    """The cells hold the same values, with numbers rounded to `precision` decimals."""

    type: Literal["sheet_data"]
    precision: int = Field(4, ge=-15, le=30)
    ignore_case: bool = False

    def compare(self, found: Sheet, wanted: Sheet) -> Iterator[str]:
        pivot_captions = cache(captions)

        @cache
        def numeric(column: int) -> bool:
            body = (
                value
                for sheet in (found, wanted)
                for row in sheet.rows[1:]
                for value in row[column - 1 : column]
            )
            return all(value == "" or is_number(value) or _is_numeral(value) for value in body)

        def equivalent(cell: Cell, a: Value, b: Value) -> bool:
            if isinstance(a, str) and isinstance(b, str):
                return pivot_captions(found).get(cell, a) == pivot_captions(wanted).get(cell, b)
            spelt_out = (is_number(a) and _is_numeral(b)) or (_is_numeral(a) and is_number(b))
            return (
                spelt_out
                and cell.row > 1
                and numeric(cell.column)
                and self._same(float(str(a)), float(str(b)))
            )

        for row, (theirs, ours) in enumerate(
            zip_longest(wanted.rows, found.rows, fillvalue=list[Value]()), 1
        ):
            # The types count, since Python takes TRUE for 1.
            if ours == theirs and [*map(type, ours)] == [*map(type, theirs)]:
                continue
            for column, (a, b) in enumerate(zip_longest(ours, theirs, fillvalue=""), 1):
                if not self._same(a, b) and not equivalent(Cell(row, column), a, b):
                    yield difference(f"{found.name}!{Cell(row, column)}", a, b)

    def _same(self, a: Value, b: Value) -> bool:
        if is_number(a) and is_number(b):
            scale = 10.0**self.precision
            rounded_alike = abs(a - b) * scale <= 1 and round(a * scale, 0) == round(b * scale, 0)
            return rounded_alike or math.isclose(a, b, rel_tol=1e-14)  # Calc saves 15 digits.
        if isinstance(a, str) and isinstance(b, str):
            if a != b:  # Calc saves every kind of line break as a line feed.
                a, b = _LINE_BREAK.sub("\n", a), _LINE_BREAK.sub("\n", b)
            return a.lower() == b.lower() if self.ignore_case else a == b
        if isinstance(a, ErrorValue) or isinstance(b, ErrorValue):
            # Calc and Excel give different codes to one failure.
            return type(a) is type(b) or str(a) == str(b)
        return type(a) is type(b) and a == b


def _is_numeral(value: Value) -> bool:
    return isinstance(value, str) and bool(_NUMERAL.fullmatch(value))


class SheetPrint(PairRule):
    """The sheets show the same text, going by their CSV exports: WORKBOOK-SHEET.csv, beside each workbook."""

    type: Literal["sheet_print"]
    ignore_case: bool = False

    def compare(self, found: Sheet, wanted: Sheet) -> Iterator[str]:
        theirs, ours = (read_lines(_export(sheet), strip=True) for sheet in (wanted, found))
        return line_differences(f"{found.name} as shown", ours, theirs, self.ignore_case)


def _export(sheet: Sheet) -> Path:
    # A sheet's name comes from the desktop, and must not lead out of the folder.
    name = re.sub(r"[/\\:]", "_", sheet.name)[:40]
    return sheet.book.path.with_name(f"{sheet.book.path.stem}-{name}.csv")


class TextMatch(Rule):
    """How the cells of some ranges are tidied and then compared."""

    range: list[AreasText] | AreasText
    type: Literal["exact_match", "fuzzy_match", "includes", "included_by"]
    threshold: float = 85
    normalization: tuple[tuple[str, str], ...] = ()
    trim_leadings: str = ""
    trim_trailings: str = ""
    ignore_chars: str = ""
    ignore_case: bool = False

    def cells(self, last: Cell) -> Iterator[Cell]:
        for area in parse_areas(self.range if isinstance(self.range, str) else " ".join(self.range)):
            yield from area.cells(last)

    def holds(self, found: Value, wanted: Value) -> bool:
        ours, theirs = self._tidy(found), self._tidy(wanted)
        if self.type == "exact_match" or "" in (found, wanted):
            return ours == theirs
        if self.type == "fuzzy_match":
            from rapidfuzz.fuzz import ratio

            return ratio(ours, theirs) >= self.threshold
        return theirs in ours if self.type == "includes" else ours in theirs

    def _tidy(self, value: Value) -> str:
        value = plain(value)
        text = str(float(value) if is_number(value) else value)
        for old, new in self.normalization:
            text = text.replace(old, new)
        text = text.lstrip(self.trim_leadings).rstrip(self.trim_trailings)
        text = text.translate(dict.fromkeys(map(ord, self.ignore_chars)))
        return text.lower() if self.ignore_case else text


class SheetFuzzy(PairRule):
    """The cells of some ranges match as text."""

    type: Literal["sheet_fuzzy"]
    rules: list[TextMatch]

    def compare(self, found: Sheet, wanted: Sheet) -> Iterator[str]:
        last = Cell(*map(max, found.last, wanted.last))
        for rule in self.rules:
            for cell in rule.cells(last):
                ours, theirs = found.value(cell), wanted.value(cell)
                if not rule.holds(ours, theirs):
                    yield f"{found.name}!{cell} is {shown(ours)}, expected {shown(theirs)} ({rule.type})"
