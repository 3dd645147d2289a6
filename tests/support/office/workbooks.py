"""A sheet of ten columns with a chart, a validation, a hidden row and some formatting."""

import datetime

from openpyxl import Workbook
from openpyxl.chart import BarChart, LineChart, Reference, ScatterChart, Series
from openpyxl.formatting.rule import FormulaRule, Rule
from openpyxl.styles import Font, PatternFill
from openpyxl.styles.differential import DifferentialStyle
from openpyxl.worksheet.datavalidation import DataValidation

from tests.support.office.family import Check, Family, words

HEADINGS = ["Item", "Count", "Price", "Day", "Paid", "Code", "Note", "Weight", "Port", "State"]
RED = PatternFill("solid", fgColor="FFFF0000", bgColor="FFFF0000")
BLACK = Font(name="Arial", color="FF000000")
GREEN = Font(name="Arial", color="FF00FF00")


def build(rng, size):
    book = Workbook()
    book._fonts = type(book._fonts)([BLACK])  # A default font with a plain colour, as Calc saves it.
    sheet = book.active
    sheet.title = "Sheet1"
    sheet.append(HEADINGS)
    for row in range(size):
        day = datetime.date(2024, 1, 1) + datetime.timedelta(rng.randrange(365))
        price, weight = rng.randrange(1, 10**5) / 100, rng.randrange(1, 10**4) / 8
        code, note = f"{rng.randrange(1, 999):05}", "N/A" if row % 2 else words(rng, 2)
        sheet.append(
            [words(rng, 2), row * 3 + 2, price, day, row % 2 == 0, code, note, weight, words(rng, 1), "Held"]
        )
    sheet.cell(size + 1, 2).font = GREEN  # The largest count.
    for row in (2, 3):
        sheet.cell(row, 2).fill = RED  # The counts under 6.
    sheet.freeze_panes = "B2"
    sheet.row_dimensions[3].hidden = True
    sheet.add_data_validation(DataValidation("list", formula1='"Pass,Fail,Held"', sqref="J2:J6"))
    sheet.add_chart(bar_chart(sheet), "L2")
    book.create_sheet("Plot").add_chart(scatter_chart(sheet, 3), "A1")
    return book


def bar_chart(sheet, column=2, kind=BarChart):
    chart = kind()
    chart.title = "Counts"
    chart.add_data(Reference(sheet, column, 1, column, 6), titles_from_data=True)
    chart.set_categories(Reference(sheet, 1, 2, 1, 6))
    return chart


def scatter_chart(sheet, column):
    chart = ScatterChart()
    chart.series.append(Series(Reference(sheet, column, 2, column, 6), Reference(sheet, 2, 2, 2, 6)))
    return chart


def rule(kind, **keys):
    sheets = (
        {"sheet_idx": 0}
        if kind in ("zoom", "check_cell", "data_validation")
        else {"sheet_idx0": 0, "sheet_idx1": "EI0"}
    )
    return Check("compare_table", options={"rules": [{"type": kind, **sheets, **keys}]})


VALIDATION = {
    "ranges": {"method": "spreadsheet_range", "ref": ["J2:J6", "J1:J1048576"]},
    "formula1": {"method": "str_set_eq", "ref": ["Held", "Pass", "Fail"]},
}
FAMILY = Family(
    "workbook",
    ".xlsx",
    build,
    {
        "names": Check("compare_table", options={"rules": [{"type": "sheet_name"}]}),
        "data": rule("sheet_data"),
        "fuzzy": rule(
            "sheet_fuzzy", rules=[{"range": ["A2:A6", "E2:E6"], "type": "exact_match", "ignore_case": True}]
        ),
        "cell": rule("check_cell", coordinate="B2", props={"value": {"method": "approx:0.1", "ref": 2}}),
        "style": rule("style", props=["font_color", "bgcolor", "font_bold"]),
        "chart": rule("chart", chart_props=["type", "title", "direction", "legend"]),
        "scatter": rule("chart", sheet_idx0="RNPlot", sheet_idx1="ENPlot", chart_props=["type"]),
        "freeze": rule("freeze"),
        "zoom": rule("zoom", method="lt", ref=260),
        "rows": rule("row_props", props=["hidden"]),
        "validation": rule("data_validation", dv_props=[VALIDATION]),
    },
)
edit = FAMILY.edit


def any_cell(book, rng, heading):
    return book.active.cell(rng.randrange(2, 7), HEADINGS.index(heading) + 1)


@edit()
def nothing(book, rng):
    pass


@edit("data")
def number_changed(book, rng):
    any_cell(book, rng, rng.choice(["Price", "Weight"])).value += rng.choice([0.001, -1, 250])


@edit()
def number_changed_past_the_precision(book, rng):
    any_cell(book, rng, "Price").value += 1e-7


@edit("data cell")
def first_count_changed(book, rng):
    book.active["B2"] = rng.choice([1, 2.2, "two"])


@edit()
def number_typed_as_text(book, rng):
    cell = any_cell(book, rng, "Price")
    cell.value = str(cell.value)


@edit("data", departs="data")
def leading_zeros_lost(book, rng):
    """OSWorld takes "00417" for 417."""
    cell = any_cell(book, rng, "Code")
    cell.value = int(cell.value)


@edit("data style", departs="data")
def na_deleted(book, rng):
    """OSWorld takes "N/A" for an empty cell."""
    book.active[rng.choice(["G3", "G5"])] = None


@edit("data")
def case_changed(book, rng):
    cell = any_cell(book, rng, "Item")
    cell.value = cell.value.upper()


@edit("data fuzzy")
def text_changed(book, rng):
    any_cell(book, rng, "Item").value += rng.choice([" ", "s"])


@edit("data")
def heading_changed(book, rng):
    book.active.cell(1, rng.randrange(1, 11)).value += "?"


@edit("data")
def date_changed(book, rng):
    any_cell(book, rng, "Day").value += datetime.timedelta(rng.choice([-1, 1]))


@edit("data fuzzy", departs="fuzzy")
def truth_flipped(book, rng):
    """OSWorld's sheet_fuzzy reads TRUE and FALSE as empty."""
    cell = any_cell(book, rng, "Paid")
    cell.value = not cell.value


@edit("data fuzzy")
def truth_as_number(book, rng):
    cell = any_cell(book, rng, "Paid")
    cell.value = int(cell.value)


@edit("data style")
def stray_value(book, rng):
    book.active.cell(rng.randrange(1, 30), rng.randrange(11, 20), "stray")


@edit(departs="style")
def empty_cell_formatted(book, rng):
    """OSWorld's style rule fails when the stored cells reach further, though nothing shows."""
    book.active.cell(rng.randrange(20, 30), 12).font = Font(bold=True)


@edit("names")
def sheet_added(book, rng):
    book.create_sheet("Extra")


@edit("style")
def look_changed(book, rng):
    name, value = rng.choice([("fill", RED), ("font", GREEN), ("font", Font(bold=True, color="FF000000"))])
    setattr(any_cell(book, rng, "Port"), name, value)


@edit(departs="style")
def automatic_font_color(book, rng):
    """OSWorld crashes on the automatic colour."""
    any_cell(book, rng, "Port").font = Font(name="Arial")


def fill_by_formula(book, formula):
    for row in (2, 3):
        book.active.cell(row, 2).fill = PatternFill()
    book.active.conditional_formatting.add("B2:B99", FormulaRule([formula], fill=RED))


@edit(departs="style")
def filled_by_a_condition(book, rng):
    """OSWorld crashes on a conditional format that sets only some of the properties."""
    fill_by_formula(book, rng.choice(["B2<6", "$B2<=SMALL($B$2:$B$99,2)", "OR(B2=2,B2=5)"]))


@edit("style", departs="style")
def filled_by_a_wrong_condition(book, rng):
    """As above."""
    fill_by_formula(book, rng.choice(["B2<9", "B2=2", "B3<6"]))


@edit(departs="style")
def colored_by_a_top_rule(book, rng):
    """OSWorld does not apply top-N formats."""
    book.active.cell(book.active.max_row, 2).font = BLACK
    book.active.conditional_formatting.add("B2:B99", Rule("top10", rank=1, dxf=DifferentialStyle(font=GREEN)))


@edit("chart")
def chart_changed(book, rng):
    name, value = rng.choice([("title", "Prices"), ("type", "bar"), ("legend", None)])
    setattr(book.active._charts[0], name, value)


@edit("chart")
def chart_of_other_cells(book, rng):
    book.active._charts[:] = [bar_chart(book.active, rng.choice([3, 8]))]


@edit("chart", departs="chart")
def chart_of_another_type(book, rng):
    """OSWorld crashes on the direction of a line chart."""
    book.active._charts[:] = [bar_chart(book.active, kind=LineChart)]


@edit("chart")
def chart_deleted(book, rng):
    book.active._charts.clear()


@edit("scatter", departs="scatter")
def scatter_of_other_cells(book, rng):
    """OSWorld never reads a scatter chart's ranges."""
    book["Plot"]._charts[:] = [scatter_chart(book.active, 8)]


@edit("freeze")
def frozen_elsewhere(book, rng):
    book.active.freeze_panes = rng.choice([None, "A2", "C2", "B3"])


@edit(departs="freeze")
def scrolled(book, rng):
    """OSWorld compares the scroll position."""
    book.active.sheet_view.pane.topLeftCell = f"B{rng.randrange(3, 9)}"


@edit("zoom")
def zoomed_in(book, rng):
    book.active.sheet_view.zoomScale = rng.randrange(260, 400)


@edit("rows")
def other_row_hidden(book, rng):
    book.active.row_dimensions[rng.randrange(4, 9)].hidden = True


@edit(departs="rows")
def row_made_taller(book, rng):
    """OSWorld compares which rows have a stored record."""
    book.active.row_dimensions[rng.randrange(4, 9)].height = 30


@edit("validation")
def validation_changed(book, rng):
    name, value = rng.choice([("sqref", "J2:J5"), ("sqref", "I2:J6"), ("formula1", '"Pass,Fail"')])
    setattr(book.active.data_validations.dataValidation[0], name, value)


@edit(departs="validation")
def validation_in_two_pieces(book, rng):
    """OSWorld wants one piece to hold the whole range."""
    cut = rng.randrange(2, 6)
    book.active.data_validations.dataValidation[0].sqref = f"J2:J{cut} J{cut + 1}:J9"
