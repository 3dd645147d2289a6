"""When a conditional format applies to a cell."""

from collections import Counter
from functools import cached_property
from statistics import fmean

from osw_evaluator.formats.workbook.book import Sheet
from osw_evaluator.formats.workbook.cells import Cell, ErrorValue, Plain, areas_of, plain
from osw_evaluator.formats.workbook.formula import Formula
from osw_evaluator.formats.workbook.functions import compare, is_number
from osw_evaluator.formats.xml import Element, flag, integer

_OPERATORS = {
    "equal": "=",
    "notEqual": "<>",
    "lessThan": "<",
    "lessThanOrEqual": "<=",
    "greaterThan": ">",
    "greaterThanOrEqual": ">=",
}


class Condition:
    """The test of one <cfRule>."""

    def __init__(self, sheet: Sheet, rule: Element) -> None:
        self._sheet = sheet
        self._rule = rule
        self._kind = rule.get("type")
        self._areas = areas_of(next(rule.iterancestors()), "sqref")
        origin = Cell(min(area.top for area in self._areas), min(area.left for area in self._areas))
        self._formulas = [Formula(each.text or "", sheet, origin) for each in rule.iterfind("{*}formula")]

    def applies(self, cell: Cell) -> bool:
        if not any(area.holds(cell) for area in self._areas):
            return False
        value = plain(self._sheet.value(cell))
        match self._kind:
            case "cellIs":
                return self._compares(value, [formula.at(cell) for formula in self._formulas])
            case "top10" | "aboveAverage":
                return is_number(value) and self._stands_out(value)
            case "duplicateValues" | "uniqueValues":
                return (self._counts[_folded(value)] > 1) == (self._kind == "duplicateValues")
        # Every other kind of rule is saved with an equivalent formula.
        results = (formula.at(cell) for formula in self._formulas[:1])
        return any(isinstance(result, int | float) and result != 0 for result in results)

    def _compares(self, value: Plain, limits: list[Plain]) -> bool:
        if not limits or any(isinstance(each, ErrorValue) for each in (value, *limits)):
            return False
        operator = self._rule.get("operator", "equal")
        if operator in _OPERATORS:
            return compare(_OPERATORS[operator], value, limits[0])
        between = all(any(compare(side, value, limit) for limit in limits) for side in ("<=", ">="))
        return between == (operator == "between")

    def _stands_out(self, value: float) -> bool:
        if self._kind == "top10":
            return value <= self._threshold if flag(self._rule, "bottom") else value >= self._threshold
        if value == self._threshold:
            return flag(self._rule, "equalAverage")
        return (value > self._threshold) == flag(self._rule, "aboveAverage", True)

    @cached_property
    def _threshold(self) -> float:
        """The average, or the last value that is among the top or bottom few."""
        numbers = sorted(filter(is_number, self._values()), reverse=not flag(self._rule, "bottom"))
        if self._kind == "aboveAverage":
            return fmean(numbers)
        rank = integer(self._rule, "rank", 10)
        count = rank * len(numbers) // 100 if flag(self._rule, "percent") else rank
        return numbers[: max(count, 1)][-1]

    @cached_property
    def _counts(self) -> Counter[Plain]:
        return Counter(map(_folded, self._values()))

    def _values(self) -> list[Plain]:
        cells = {cell for area in self._areas for cell in area.cells(self._sheet.last)}
        return [plain(self._sheet.value(cell)) for cell in cells]


def _folded(value: Plain) -> Plain:
    return value.lower() if isinstance(value, str) else value
