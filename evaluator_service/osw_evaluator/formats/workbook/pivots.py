"""The pivot tables on a sheet."""

from typing import Literal

from osw_evaluator.formats.opc import Part
from osw_evaluator.formats.workbook.book import Sheet
from osw_evaluator.formats.workbook.cells import Area, Cell, areas_of, column_name
from osw_evaluator.formats.xml import Element, attribute, flag, integer, malformed, required

PivotProperty = Literal[
    "name", "location", "row_fields", "col_fields", "data_fields", "data_fields_name", "filter", "selection",
    "ordered", "show_total", "show_empty_row", "show_empty_col", "show_headers",
]  # fmt: skip

_VALUES_FIELD = -2  # Stands for the captions of several data fields.


def pivot_tables(sheet: Sheet) -> list[dict[str, object]]:
    """Each pivot table's `source` and its PivotProperties."""
    return [_Pivot(part).describe() for part in sheet.part.all_related("pivotTable")]


def captions(sheet: Sheet) -> dict[Cell, str]:
    """The captions in the top rows of pivot tables, in one spelling.

    Calc writes them anew each time that it opens a workbook: it may add a star to a field that is used
    twice, and it heads the columns with either "Data" or their field's name.
    """
    found = {}
    for pivot in map(_Pivot, sheet.part.all_related("pivotTable")):
        for cell in pivot.top_row.cells(sheet.last):
            if isinstance(text := sheet.value(cell), str):
                found[cell] = pivot.column_caption if text == "Data" else text.rstrip("*")
    return found


class _Pivot:
    """One pivot table. Fields are named by their source column, so the selected range does not matter."""

    def __init__(self, part: Part) -> None:
        self._table = part.root
        cache = part.related_root("pivotCacheDefinition")
        if cache is None:
            raise malformed(self._table, "has no cache")
        self._fields = cache.findall("{*}cacheFields/{*}cacheField")
        source = required(cache, "{*}cacheSource")
        cells = source.find("{*}worksheetSource[@ref]")
        if cells is None:
            self._first_column = 1
            self._source = attribute(source, "*", "name") or source.get("type")
        else:
            area = areas_of(cells, "ref")[0]
            self._first_column = area.left
            self._source = f"rows {area.top} to {area.bottom} of {cells.get('sheet')}"

    @property
    def top_row(self) -> Area:
        area = areas_of(required(self._table, "{*}location"), "ref")[0]
        return area._replace(bottom=area.top)

    @property
    def column_caption(self) -> str:
        index = integer(self._table.find("{*}colFields/*"), "x", _VALUES_FIELD)
        return self._fields[index].get("name", "") if 0 <= index < len(self._fields) else "Data"

    def describe(self) -> dict[str, object]:
        table = self._table
        data = table.findall("{*}dataFields/{*}dataField")
        items = {
            self._name(index): self._items(index, field)
            for index, field in enumerate(table.iterfind("{*}pivotFields/{*}pivotField"))
            if field.get("axis")
        }
        selection = {
            name: {"items": len(each), "hidden": sorted(value for value, hidden in each if hidden)}
            for name, each in items.items()
        }
        return {
            "source": f"{self._source}, grouped by {', '.join(items) or 'nothing'}",
            "row_fields": self._names("{*}rowFields/*", "x"),
            "col_fields": self._names("{*}colFields/*", "x"),
            "data_fields": [self._summary(field) for field in data],
            "data_fields_name": [field.get("name") for field in data],
            "filter": {"pages": sorted(self._names("{*}pageFields/*", "fld")), **selection},
            "selection": selection,
            "ordered": {name: [value for value, _ in each] for name, each in items.items()},
            "name": table.get("name"),
            "location": attribute(table, "{*}location", "ref"),
            "show_total": flag(table, "visualTotals", True),
            "show_empty_row": flag(table, "showEmptyRow"),
            "show_empty_col": flag(table, "showEmptyCol"),
            "show_headers": flag(table, "showHeaders", True),
        }

    def _name(self, index: int) -> str:
        if index == _VALUES_FIELD:
            return "values"
        if not 0 <= index < len(self._fields):
            raise malformed(self._table, f"uses field {index}, which its cache lacks")
        if not flag(self._fields[index], "databaseField", True):
            return self._fields[index].get("name", "")  # A group or a formula: it has no column.
        return f"column {column_name(self._first_column + index)}"

    def _names(self, path: str, key: str) -> list[str]:
        return [self._name(integer(field, key)) for field in self._table.iterfind(path)]

    def _summary(self, field: Element) -> str:
        shown_as = field.get("showDataAs", "normal")
        summary = f"{field.get('subtotal', 'sum')} of {self._name(integer(field, 'fld'))}"
        return summary if shown_as == "normal" else f"{summary} as {shown_as}"

    def _items(self, index: int, field: Element) -> list[tuple[str, bool]]:
        """A field's items in order, each with whether it is hidden."""
        cached = self._fields[index]
        stored = cached.findall("{*}fieldGroup/{*}groupItems/*") or cached.findall("{*}sharedItems/*")
        values = {position: item.get("v", "") for position, item in enumerate(stored)}
        return [
            (values.get(integer(item, "x"), item.get("x", "")), flag(item, "h"))
            for item in field.iterfind("{*}items/{*}item[@x]")
        ]
