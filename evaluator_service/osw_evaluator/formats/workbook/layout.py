"""How a sheet is set up: panes, zoom, rows and columns, merges, validations, filters and sparklines."""

from typing import Any, Literal

from osw_evaluator.formats.workbook.book import Sheet
from osw_evaluator.formats.workbook.cells import LAST_COLUMN, Area, areas_of, column_name
from osw_evaluator.formats.xml import Element, flag, integer, number

LineProperty = Literal["hidden", "collapsed", "outlineLevel", "height", "width"]
ValidationProperty = Literal[
    "ranges", "type", "formula1", "formula2", "operator", "allowBlank", "showDropDown", "showInputMessage",
    "showErrorMessage", "error", "errorTitle", "errorStyle", "prompt", "promptTitle", "imeMode",
]  # fmt: skip


def frozen(sheet: Sheet) -> tuple[int, int]:
    """How many rows and columns are frozen."""
    pane = sheet.settings.find("{*}sheetViews/{*}sheetView/{*}pane")
    if pane is None or pane.get("state") not in ("frozen", "frozenSplit"):
        return 0, 0
    return integer(pane, "ySplit"), integer(pane, "xSplit")


def zoom(sheet: Sheet) -> int:
    return integer(sheet.settings.find("{*}sheetViews/{*}sheetView"), "zoomScale") or 100


def merges(sheet: Sheet) -> list[Area]:
    return [areas_of(merge, "ref")[0] for merge in sheet.settings.iterfind("{*}mergeCells/{*}mergeCell")]


def row_property(sheet: Sheet, name: LineProperty) -> dict[str, float]:
    """The rows where the property is set, by name."""
    values, position = {}, 0
    for row in sheet.part.root.iterfind("{*}sheetData/{*}row"):
        position = integer(row, "r", position + 1)
        if value := _line_property(row, name):
            values[f"row {position}"] = value
    return values


def column_property(sheet: Sheet, name: LineProperty) -> dict[str, float]:
    """The columns where the property is set, by name."""
    return {
        f"column {column_name(column)}": value
        for group in sheet.settings.iterfind("{*}cols/{*}col")
        if (value := _line_property(group, name))
        for column in range(max(integer(group, "min"), 1), min(integer(group, "max"), LAST_COLUMN) + 1)
    }


def _line_property(line: Element, name: LineProperty) -> float:
    if name in ("hidden", "collapsed"):
        return flag(line, name)
    return number(line, "ht" if name == "height" else name)


def validations(sheet: Sheet) -> list[dict[str, Any]]:
    """Each data validation's properties."""
    switches = ("allowBlank", "showDropDown", "showInputMessage", "showErrorMessage")
    return [
        {
            **entry.attrib,
            **{name: flag(entry, name) for name in switches},
            **{name: entry.findtext("{*}" + name) for name in ("formula1", "formula2")},
            "ranges": areas_of(entry, "sqref"),
        }
        for entry in sheet.settings.iterfind("{*}dataValidations/{*}dataValidation")
    ]


def sparklines(sheet: Sheet) -> dict[str, str]:
    """The range that each sparkline draws."""
    return {
        f"the sparkline in {line.findtext('{*}sqref')}": line.findtext("{*}f", "")
        for line in sheet.settings.iter("{*}sparkline")
    }


def auto_filter(sheet: Sheet) -> dict[str, object]:
    """The filter's range, what it lets through in each column, and its sort order."""
    root = sheet.settings.find("{*}autoFilter")
    if root is None:
        return {}
    facts: dict[str, object] = {"the filter's range": str(areas_of(root, "ref")[0])}
    for column in root.iterfind("{*}filterColumn"):
        allowed = [each.get("val", "") for each in column.iterfind("{*}filters/{*}filter")]
        if flag(column.find("{*}filters"), "blank"):
            allowed.append("")
        tests = [
            f"{test.get('operator', 'equal')} {test.get('val')}" for test in column.iter("{*}customFilter")
        ]
        joiner = " and " if flag(column.find("{*}customFilters"), "and") else " or "
        facts[f"the filter on field {integer(column, 'colId') + 1}"] = joiner.join(sorted(tests)) or sorted(
            allowed
        )
    facts["the filter's sort order"] = [
        f"{key.get('ref')} {'descending' if flag(key, 'descending') else 'ascending'}"
        for key in root.iter("{*}sortCondition")
    ]
    return facts
