"""The rules of compare_table and compare_csv, beyond what the seeded edits show."""

import datetime
import re
import shutil

import pytest
from openpyxl import Workbook
from openpyxl.formatting.rule import CellIsRule, FormulaRule, Rule
from openpyxl.styles import Color, Font, PatternFill
from openpyxl.styles.differential import DifferentialStyle
from openpyxl.workbook.defined_name import DefinedName

from osw_evaluator.judgement import TaskError, UnsupportedError
from osw_evaluator.vocabulary.metric_call import judge
from tests.support.evaluator import CASES
from tests.support.office.parts import rewrite

PAIR = {"sheet_idx0": 0, "sheet_idx1": "EI0"}
RED = PatternFill("solid", fgColor="FFFF0000", bgColor="FFFF0000")


@pytest.fixture
def book(tmp_path):
    def save(name, rows, change=lambda sheet: None):
        made = Workbook()
        made.active.title = "Sheet1"
        for row in rows:
            made.active.append(row)
        change(made.active)
        made.save(tmp_path / f"{name}.xlsx")
        return tmp_path / f"{name}.xlsx"

    return save


def compare(result, gold, kind, **keys):
    return judge("compare_table", result, gold, {"rules": [{"type": kind, **PAIR, **keys}]})


@pytest.mark.parametrize(
    ("found", "wanted", "reason"),
    [
        (12, 13, "Sheet1!A2 is 12, expected 13"),
        (None, "N/A", "Sheet1!A2 is empty, expected 'N/A'"),
        (None, "#N/A", "Sheet1!A2 is empty, expected #N/A"),
        (417, "00417", "Sheet1!A2 is 417, expected '00417'"),
        (1, True, "Sheet1!A2 is 1, expected TRUE"),
        (45292, datetime.date(2024, 1, 1), "Sheet1!A2 is 45292, expected 2024-01-01"),
    ],
)
def test_the_reason_names_the_first_difference(book, found, wanted, reason):
    score = compare(book("a", [["h"], [found], [1]]), book("b", [["h"], [wanted], [2]]), "sheet_data")
    assert (score.value, score.reason) == (0, reason)


@pytest.mark.parametrize(
    ("found", "wanted"), [("#VALUE!", "#DIV/0!"), (0.1 + 0.2, 0.3), (1e307, 1e307), ("7", 7)]
)
def test_values_that_say_the_same_are_equal(book, found, wanted):
    assert compare(book("a", [["h"], [found]]), book("b", [["h"], [wanted]]), "sheet_data").value == 1


def test_huge_numbers_still_differ(book):
    assert compare(book("a", [[1e307]]), book("b", [[2e307]]), "sheet_data").value == 0


def test_a_numeral_is_not_a_number_in_a_column_of_words(book):
    assert compare(book("a", [["h"], ["7"], ["x"]]), book("b", [["h"], [7], ["x"]]), "sheet_data").value == 0


def test_a_table_that_starts_elsewhere_differs(book):
    assert compare(book("a", [[], [None, 1]]), book("b", [[1]]), "sheet_data").value == 0


@pytest.mark.parametrize("address", ["XFD1048576", "BZ1000000"])
def test_a_far_away_value_is_refused_before_a_grid_is_built(book, address):
    score = compare(
        book("a", [[1]], lambda sheet: sheet.__setitem__(address, 1)), book("b", [[1]]), "sheet_data"
    )
    assert score.value == 0
    assert f"as far as Sheet1!{address}" in score.reason


def test_a_far_away_format_does_no_harm(book):
    result = book("a", [[1]], lambda sheet: setattr(sheet["XFD1048576"], "font", Font(bold=True)))
    assert compare(result, book("b", [[1]]), "sheet_data").value == 1
    assert compare(result, book("b", [[1]]), "style", props=["font_bold", "bgcolor"]).value == 1


def test_a_missing_sheet_is_the_fault_of_whoever_lacks_it(book):
    result, gold = book("a", [[1]]), book("b", [[1]])
    assert "no sheet called 'Other'" in compare(result, gold, "sheet_data", sheet_idx0="RNOther").reason
    with pytest.raises(TaskError, match="no sheet at index 3"):
        compare(result, gold, "sheet_data", sheet_idx0="RNOther", sheet_idx1="EI3")


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("sheet_dta", {}),
        ("sheet_data", {"sheet_idx0": "Sheet1"}),
        ("chart", {"chart_props": ["colour"]}),
        ("check_cell", {"sheet_idx": 0, "coordinate": "A1:B2", "props": {}}),
        ("sheet_fuzzy", {"rules": [{"range": ["A0"], "type": "includes"}]}),
        ("zoom", {"sheet_idx": 0, "method": "smaller", "ref": 1}),
    ],
)
def test_a_senseless_rule_is_the_tasks_fault(book, kind, keys):
    with pytest.raises(TaskError, match="options of compare_table are wrong"):
        compare(book("a", [[1]]), book("b", [[1]]), kind, **keys)


def test_a_rule_about_the_gold_needs_one(book):
    with pytest.raises(TaskError, match="add `expected`"):
        judge("compare_table", book("a", [[1]]), options={"rules": [{"type": "sheet_name"}]})


def test_an_empty_cell_is_not_included_by_everything(book):
    rules = [{"range": ["A1:A2"], "type": "included_by"}]
    assert (
        compare(book("a", [["None"]]), book("b", [["None"], ["None"]]), "sheet_fuzzy", rules=rules).value == 0
    )


def styled(**settings):
    def change(sheet):
        for name, value in settings.items():
            setattr(sheet["A1"], name, value)

    return change


def test_a_themes_colour_equals_the_rgb_that_calc_saves_for_it(book):
    themed = book("a", [[1]], styled(font=Font(color=Color(theme=4, tint=-0.249977))))
    assert (
        compare(
            book("b", [[1]], styled(font=Font(color="376092"))), themed, "style", props=["font_color"]
        ).value
        == 1
    )
    other = book("c", [[1]], styled(font=Font(color=Color(theme=5))))
    assert compare(other, themed, "style", props=["font_color"]).value == 0


@pytest.mark.parametrize(
    ("kind", "keys", "change"),
    [
        ("style", {"props": ["number_format"]}, styled(number_format="0.00")),
        ("style", {"props": ["hyperlink"]}, styled(hyperlink="https://example.org/")),
        ("style", {"props": ["merge"]}, lambda sheet: sheet.merge_cells("C3:D3")),
        (
            "col_props",
            {"props": ["hidden"]},
            lambda sheet: sheet.column_dimensions.group("B", "C", hidden=True),
        ),
        ("filter", {}, lambda sheet: setattr(sheet.auto_filter, "ref", "A1:A2")),
    ],
)
def test_a_setting_is_noticed(book, kind, keys, change):
    gold = book("gold", [[1], [2]], change)
    assert compare(book("same", [[1], [2]], change), gold, kind, **keys).value == 1
    assert compare(book("plain", [[1], [2]]), gold, kind, **keys).value == 0


def test_sparklines_are_compared_by_their_ranges(book, tmp_path):
    def with_sparkline(cells):
        line = (
            f"<extLst><ext><sparkline><f>{cells}</f><sqref>F1</sqref></sparkline></ext></extLst></worksheet>"
        )
        target = tmp_path / f"{cells[-2:]}.xlsx"
        return rewrite(
            book("a", [[1]]), target, "*/sheet1.xml", lambda xml: xml.replace(b"</worksheet>", line.encode())
        )

    gold = with_sparkline("Sheet1!A1:E1")
    assert compare(gold, gold, "sparkline").value == 1
    assert "F1 is 'Sheet1!A1:D1'" in compare(with_sparkline("Sheet1!A1:D1"), gold, "sparkline").reason


def conditional(kind, **keys):
    return Rule(kind, dxf=DifferentialStyle(fill=RED), **keys)


def test_a_date_far_out_of_range_scores_zero(book):
    result = book("a", [[-1e20]], lambda sheet: setattr(sheet["A1"], "number_format", "yyyy-mm-dd"))
    score = compare(result, book("b", [[1]]), "sheet_data")
    assert (score.value, "A1 is -1e+20, expected 1" in score.reason) == (0, True)


# Friday to Monday.
DAYS = [[datetime.date(2024, 1, day), amount, name] for day, amount, name in
        [(5, 10, "Oar"), (6, 40, "keel"), (7, 20, "oar"), (8, 30, "Pier")]]  # fmt: skip


@pytest.mark.parametrize(
    ("column", "rule", "rows"),
    [
        ("A", "WEEKDAY(A1,2)>5", [2, 3]),
        ("A", "OR(WEEKDAY($A1)=1, WEEKDAY($A1)=7)", [2, 3]),
        ("A", 'TEXT(A1,"ddd")="Sat"', [2]),
        ("B", "B1=MAX($B$1:$B$4)", [2]),
        ("B", "B1=MAX(Sheet1!B:B)", [2]),
        ("B", "B1>=SUM($B$1:B1)/2", [1, 2]),
        ("B", "MOD(ROW(),2)", [1, 3]),
        ("B", "-2^2+B1*10%=5", [1]),
        ("B", "B1/0>1", []),
        ("B", "B1>(", []),
        ("B", "B1>Sheet1!#REF!", []),
        ("B", "B1>Gone!A1", []),
        ("C", "C1=keel", []),
        ("C", "COUNTIF($C$1:$C$4,C1)>1", [1, 3]),
        ("C", 'NOT(ISERROR(SEARCH("e",C1)))', [2, 4]),
        ("B", CellIsRule("between", ["30", "$B$3"], fill=RED), [3, 4]),
        ("C", CellIsRule("equal", ['"OAR"'], fill=RED), [1, 3]),
        ("B", conditional("top10", rank=50, percent=True, bottom=True), [1, 3]),
        ("B", conditional("aboveAverage"), [2, 4]),
        ("C", conditional("uniqueValues"), [2, 4]),
    ],
)
def test_a_conditional_format_counts_as_what_it_shows(book, column, rule, rows):
    def fill(sheet):
        for row in rows:
            sheet[f"{column}{row}"].fill = RED

    rule = FormulaRule([rule], fill=RED) if isinstance(rule, str) else rule
    result = book(
        "a", DAYS, lambda sheet: sheet.conditional_formatting.add(f"{column}1:{column}1048576", rule)
    )
    score = compare(result, book("b", DAYS, fill), "style", props=["bgcolor"])
    assert score.value == 1, score.reason


@pytest.mark.parametrize(
    "formula", ["BESSELJ(B1,2)>0", "OR(B1={10,20})", "WEEKDAY(A1,)=7", "B1>LIMIT", "B1>MAX(Sales[Sum])"]
)
def test_a_formula_that_we_cannot_work_out_gives_no_score(book, formula):
    def change(sheet):
        sheet.parent.defined_names.add(DefinedName("Limit", attr_text="Sheet1!$B$3"))
        sheet.conditional_formatting.add("B1:B4", FormulaRule([formula], fill=RED))

    result = book("a", DAYS, change)
    with pytest.raises(UnsupportedError, match=re.escape(formula[:7])):
        compare(result, book("b", DAYS), "style", props=["bgcolor"])
    assert compare(result, book("b", DAYS), "style", props=["font_bold"]).value == 1


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (b'subtotal="sum"', b'subtotal="max"', "data_fields is ['max of column"),
        (b'<item x="1"', b'<item h="1" x="1"', "filter is"),
        (b"rowFields", b"colFields", "row_fields is []"),
    ],
)
def test_a_changed_pivot_table_is_noticed(tmp_path, old, new, reason):
    gold = CASES / "compare_table--pivot-one-of-two-missing" / "gold.xlsx"
    result = rewrite(gold, tmp_path / "a.xlsx", "xl/pivotTables/*.xml", lambda xml: xml.replace(old, new))
    keys = {"sheet_idx0": 1, "sheet_idx1": "EI1", "pivot_props": ["row_fields", "data_fields", "filter"]}
    assert compare(gold, gold, "pivot_table", **keys).value == 1
    assert reason in compare(result, gold, "pivot_table", **keys).reason


def test_a_missing_export_scores_0(tmp_path):
    case = CASES / "compare_table--print-wrong-decimals"
    score = compare(
        shutil.copy(case / "gold.xlsx", tmp_path / "mine.xlsx"), case / "gold.xlsx", "sheet_print"
    )
    assert (score.value, score.reason) == (0, "mine-Sheet1.csv does not exist")


@pytest.mark.parametrize(
    ("content", "score"),
    [
        ("\ufeffname,port\r\nZoë,Oslo\r\n".encode(), 1),
        ("name,port\rZoë,Oslo".encode(), 1),
        ("name,port\nZoë,Oslo\n\n".encode(), 1),
        ("name,port\nZoë,Oslo\n".encode("latin-1"), 0),
        ("name;port\nZoë;Oslo\n".encode(), 0),
        ("name,port\n\nZoë,Oslo\n".encode(), 0),
    ],
)
def test_a_csv_file_is_compared_by_its_lines(tmp_path, content, score):
    result, gold, other = (tmp_path / f"{name}.csv" for name in ("result", "gold", "other"))
    result.write_bytes(content)
    gold.write_bytes("name,port\nZoë,Oslo\n".encode())
    other.write_bytes(b"something,else\n")
    assert judge("compare_csv", result, [other, gold]).value == score
