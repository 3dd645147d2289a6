"""The rules of `compare_table` about how cells look."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator

from osw_evaluator.formats.color import Color
from osw_evaluator.formats.workbook.book import Sheet
from osw_evaluator.formats.workbook.cells import Area, Cell, ErrorValue, plain
from osw_evaluator.formats.workbook.styles import CellStyles, StyleProperty
from osw_evaluator.metrics.rules import Comparison
from osw_evaluator.metrics.workbook.base import PairRule, SheetRule, differences, shown

_NO_FILL = "00000000"


class SameStyle(PairRule):
    """The cells look alike in `props`, whether through their own formats or conditional ones."""

    type: Literal["style"]
    props: list[StyleProperty]

    def compare(self, found: Sheet, wanted: Sheet) -> Iterator[str]:
        theirs, ours = CellStyles(wanted, self.props), CellStyles(found, self.props)
        for position in sorted(ours.cells_to_compare | theirs.cells_to_compare):
            cell = Cell(*position)
            if (a := ours.of(cell)) != (b := theirs.of(cell)):
                yield from differences(f"{found.name}!{cell}'s", a, b)


def _one_cell(text: str) -> str:
    area = Area.parse(text)
    if area.first != (area.bottom, area.right):
        raise ValueError(f"{text!r} is a range; name one cell")
    return text


class CheckCell(SheetRule):
    """One cell's `value` and looks pass their tests. A colour is written FFRRGGBB."""

    type: Literal["check_cell"]
    coordinate: Annotated[str, AfterValidator(_one_cell)]
    props: dict[Literal["value", StyleProperty], Comparison]

    def check(self, sheet: Sheet) -> Iterator[str]:
        cell = Area.parse(self.coordinate).first
        names = [name for name in self.props if name != "value"]
        style = CellStyles(sheet, names).of(cell) if names else {}
        for name, test in self.props.items():
            found = _value(sheet, cell) if name == "value" else style[name]
            if isinstance(found, Color):
                found = f"FF{str(found)[1:]}"
            elif found is None and name in ("bgcolor", "fgcolor"):
                found = _NO_FILL
            if not test.holds(found):
                yield f"{sheet.name}!{cell}'s {name} is {shown(found)}, expected {test}"


def _value(sheet: Sheet, cell: Cell) -> object:
    value = plain(sheet.value(cell))
    return value.code if isinstance(value, ErrorValue) else None if value == "" else value
