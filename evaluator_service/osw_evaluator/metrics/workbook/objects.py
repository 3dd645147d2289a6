"""The rules of `compare_table` about charts and pivot tables."""

from collections.abc import Iterator, Sequence
from typing import Literal

from osw_evaluator.formats.workbook.book import Sheet
from osw_evaluator.formats.workbook.charts import ChartProperty, charts
from osw_evaluator.formats.workbook.pivots import PivotProperty, pivot_tables
from osw_evaluator.metrics.workbook.base import PairRule, differences, shown

Facts = dict[str, object]


class SameCharts(PairRule):
    """The sheets have charts of the same series, alike in `chart_props`."""

    type: Literal["chart"]
    chart_props: tuple[ChartProperty, ...] = ()

    def compare(self, found: Sheet, wanted: Sheet) -> Iterator[str]:
        theirs = charts(wanted)
        return _unmatched(found, "chart", charts(found), theirs, ["series", *self.chart_props])


class SamePivotTables(PairRule):
    """The sheets have pivot tables of the same source, alike in `pivot_props`."""

    type: Literal["pivot_table"]
    pivot_props: tuple[PivotProperty, ...] = ()

    def compare(self, found: Sheet, wanted: Sheet) -> Iterator[str]:
        theirs = pivot_tables(wanted)
        return _unmatched(found, "pivot table", pivot_tables(found), theirs, ["source", *self.pivot_props])


def _unmatched(
    sheet: Sheet, kind: str, found: list[Facts], wanted: list[Facts], names: Sequence[str]
) -> Iterator[str]:
    """Yield the objects with no equal on the other side. The first of `names` identifies an object."""
    found, wanted = ([{name: each[name] for name in names} for each in side] for side in (found, wanted))
    extra = [each for each in found if each not in wanted]
    for missing in (each for each in wanted if each not in found):
        if not extra:
            yield f"{sheet.name} has no {kind} of {shown(missing[names[0]])}"
        else:
            attempts = (list(differences(f"in {sheet.name}, the {kind}'s", each, missing)) for each in extra)
            yield from min(attempts, key=len)
    for each in extra:
        yield f"{sheet.name} has an extra {kind}, of {shown(each[names[0]])}"
