"""The rules of `compare_table` about how a sheet is set up."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Discriminator, Tag

from osw_evaluator.formats.workbook import layout
from osw_evaluator.formats.workbook.book import Sheet
from osw_evaluator.formats.workbook.cells import Area, covers, parse_areas
from osw_evaluator.metrics.rules import Comparison, Rule
from osw_evaluator.metrics.workbook.base import AreasText, PairRule, SheetRule, differences, shown


class SameFreeze(PairRule):
    """The same rows and columns are frozen."""

    type: Literal["freeze"]

    def compare(self, found: Sheet, wanted: Sheet) -> Iterator[str]:
        theirs, ours = layout.frozen(wanted), layout.frozen(found)
        if ours != theirs:
            yield f"the number of frozen rows and columns in {found.name} is {ours}, expected {theirs}"


class Zoom(SheetRule, Comparison):
    """The zoom, in per cent, passes the test."""

    type: Literal["zoom"]

    def check(self, sheet: Sheet) -> Iterator[str]:
        if not self.holds(zoom := layout.zoom(sheet)):
            yield f"{sheet.name}'s zoom is {zoom}, expected {self}"


class SameLines(PairRule):
    """The rows, or the columns, are alike in `props`."""

    type: Literal["row_props", "col_props"]
    props: list[layout.LineProperty]

    def compare(self, found: Sheet, wanted: Sheet) -> Iterator[str]:
        read = layout.row_property if self.type == "row_props" else layout.column_property
        for name in self.props:
            theirs = read(wanted, name)
            yield from differences(f"in {found.name}, `{name}` of", read(found, name), theirs)


class SameExtras(PairRule):
    """The sheets have the same filter, or the same sparklines."""

    type: Literal["filter", "sparkline"]

    def compare(self, found: Sheet, wanted: Sheet) -> Iterator[str]:
        read = layout.auto_filter if self.type == "filter" else layout.sparklines
        theirs = read(wanted)
        return differences(f"in {found.name},", read(found), theirs)


class Between(Rule):
    """Ranges that take in all of the first `ref`, and nothing outside the second."""

    method: Literal["spreadsheet_range"]
    ref: tuple[AreasText, AreasText]

    def holds(self, areas: Any) -> bool:
        least, most = map(parse_areas, self.ref)
        return isinstance(areas, list) and covers(areas, least) and covers(most, areas)

    def __str__(self) -> str:
        return f"at least {self.ref[0]} and at most {self.ref[1]}"


def _kind_of_test(test: Any) -> str:
    return "ranges" if isinstance(test, dict) and test.get("method") == "spreadsheet_range" else "value"


_Test = Annotated[
    Annotated[Between, Tag("ranges")] | Annotated[Comparison, Tag("value")], Discriminator(_kind_of_test)
]
_Tests = dict[layout.ValidationProperty, _Test]


class DataValidation(SheetRule):
    """The sheet has a data validation for each entry of `dv_props`, and no other."""

    type: Literal["data_validation"]
    dv_props: list[_Tests]

    def check(self, sheet: Sheet) -> Iterator[str]:
        found = layout.validations(sheet)
        faults = [[list(_faults(each, tests)) for tests in self.dv_props] for each in found]
        for validation, attempts in zip(found, faults, strict=True):
            if all(attempts):
                fault = min(attempts, key=len, default=["it is not asked for"])[0]
                yield f"in the data validation of {sheet.name}!{validation['ranges'][0]}, {fault}"
        for index, tests in enumerate(self.dv_props):
            if all(attempts[index] for attempts in faults):
                wanted = ", ".join(f"{name} {test}" for name, test in tests.items())
                yield f"{sheet.name} has no data validation with {wanted}"


def _faults(validation: dict[str, Any], tests: _Tests) -> Iterator[str]:
    for name, test in tests.items():
        value = validation.get(name)
        if name == "ranges" and isinstance(test, Comparison):
            value = " ".join(map(Area.__str__, validation[name]))
        if not test.holds(value):
            yield f"{name} is {shown(value)}, expected {test}"
