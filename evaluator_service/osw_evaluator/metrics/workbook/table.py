"""The metrics that read a workbook."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import Field

from osw_evaluator import Score, metric
from osw_evaluator.formats.workbook.book import Workbook
from osw_evaluator.formats.workbook.cells import Cell
from osw_evaluator.metrics.rules import Expected, first_problem
from osw_evaluator.metrics.workbook.base import Books, shown
from osw_evaluator.metrics.workbook.looks import CheckCell, SameStyle
from osw_evaluator.metrics.workbook.objects import SameCharts, SamePivotTables
from osw_evaluator.metrics.workbook.setup import DataValidation, SameExtras, SameFreeze, SameLines, Zoom
from osw_evaluator.metrics.workbook.values import SheetData, SheetFuzzy, SheetNames, SheetPrint

AnyRule = Annotated[
    SheetNames
    | SheetData
    | SheetPrint
    | SheetFuzzy
    | SameStyle
    | CheckCell
    | SameCharts
    | SamePivotTables
    | SameFreeze
    | Zoom
    | SameLines
    | SameExtras
    | DataValidation,
    Field(discriminator="type"),
]


@metric
def compare_table(
    result: Path, expected: Path | None = None, *, rules: Annotated[list[AnyRule], Field(min_length=1)]
) -> Score:
    """The workbook meets every rule. A rule's `type` is sheet_name, sheet_data, sheet_print, sheet_fuzzy,
    style, check_cell, chart, pivot_table, freeze, zoom, row_props, col_props, filter, sparkline or
    data_validation. It names a sheet of the result as 0, RI0 or RNSheet1, and of the gold as EI0 or ENSheet1.
    """
    books = Books(result, expected)
    kinds = ", ".join(dict.fromkeys(rule.type for rule in rules))
    problems = (problem for rule in rules for problem in rule.problems(books))
    return first_problem(problems, f"{result.name} meets every rule ({kinds})")


@metric
def compare_conference_city_in_order(result: Path, rules: Expected[list[str | list[str]]]) -> Score:
    """From C2 down, each cell of the active sheet contains its city, in one of the spellings given."""
    sheet = Workbook(result).active

    def problems() -> Iterator[str]:
        for row, city in enumerate(rules.expected, 2):
            spellings = [city] if isinstance(city, str) else city
            value = sheet.value(cell := Cell(row, 3))
            if not isinstance(value, str) or not any(spelling in value for spelling in spellings):
                yield f"{sheet.name}!{cell} is {shown(value)}, expected {' or '.join(spellings)}"

    return first_problem(problems(), f"all {len(rules.expected)} cities are in order")
