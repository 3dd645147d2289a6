"""Each value that a cell can hold is read as it is, however the file spells it."""

import re
import struct
from datetime import date, datetime, time, timedelta
from zipfile import ZipFile, ZipInfo

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.chart import BarChart
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from osw_evaluator.formats.workbook.book import Workbook
from osw_evaluator.formats.workbook.cells import ErrorValue
from osw_evaluator.judgement import UnreadableError
from osw_evaluator.vocabulary.metric_call import judge
from tests.support.office import workbooks
from tests.support.office.parts import rewrite
from tests.support.office.sheets import DATE, DURATION, MAIN, REGIONAL_DATE, TIME, cell, handwritten, text

DATA = workbooks.FAMILY.checks["data"].options


def read(path):
    return Workbook(path).sheet(0).rows


def score(folder, result, gold):
    sides = handwritten(folder / "result.xlsx", result), handwritten(folder / "gold.xlsx", gold)
    return judge("compare_table", *sides, DATA).value


@pytest.mark.parametrize(
    ("xml", "value"),
    [
        (cell(-18000, DATE), date(1850, 9, 18)),
        (cell(-0.25, TIME), datetime(1899, 12, 29, 18)),
        (cell(0.75, TIME), time(18)),
        (cell(45293.5, DATE), datetime(2024, 1, 2, 12)),
        (cell(45292.99999999999, DATE), date(2024, 1, 2)),
        (cell(45293, REGIONAL_DATE), date(2024, 1, 2)),
        (cell(1e12, DATE), 1e12),
        (cell(-1.25, DURATION), timedelta(hours=-30)),
        (cell(1.7e9, DURATION), 1.7e9),
        (cell(1, DATE, "b"), True),
        (cell("#N/A", DATE, "e"), ErrorValue("#N/A")),
        (cell("2024-01-02T00:00:00", DATE, "d"), date(2024, 1, 2)),
        (cell("2024-01-02T00:00:00Z", 0, "d"), date(2024, 1, 2)),
        (cell("2024-01-02T10:00:00+02:00", DATE, "d"), datetime(2024, 1, 2, 8)),
        (cell("1850-01-02T03:04:05.678", DATE, "d"), datetime(1850, 1, 2, 3, 4, 5, 678000)),
        (cell("1899-12-30T12:30:00", TIME, "d"), time(12, 30)),
        (cell("T12:30:00", TIME, "d"), time(12, 30)),
        (cell("12:30:00", DURATION, "d"), timedelta(hours=12.5)),
        (cell("PT36H", DURATION, "d"), timedelta(hours=36)),
        (cell("soon", DATE, "d"), "soon"),
        (cell(" a ", 0, "str"), " a "),
        (text("<t> a\n</t>"), " a\n"),
        (text("<t> </t>"), " "),
        (text('<t xml:space="default"> a </t>'), " a "),
        (text("<r><t>a </t></r><r><t> </t></r><r><t>b</t></r><rPh><t>sound</t></rPh>"), "a  b"),
        (text("<t><![CDATA[<t> ]]></t>"), "<t> "),
    ],
)
def test_a_cell_has_its_value(tmp_path, xml, value):
    [[found]] = read(handwritten(tmp_path / "book.xlsx", xml))
    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize(
    ("style", "first", "second"),
    [
        (DATE, -18000, -9000),
        (DATE, 59, 60),
        (TIME, -0.25, 0.75),
        (DURATION, 1.7e9, 1.8e9),
        (DATE, -1e9, -2e9),
    ],
)
def test_different_counts_of_days_differ(tmp_path, style, first, second):
    assert score(tmp_path, cell(first, style), cell(first, style)) == 1
    assert score(tmp_path, cell(first, style), cell(second, style)) == 0


def test_a_date_is_not_its_count_of_days(tmp_path):
    assert score(tmp_path, cell(45293), cell(45293, DATE)) == 0


def test_outer_spaces_count(tmp_path):
    assert score(tmp_path, text('<t xml:space="preserve">Town </t>'), text("<t>Town </t>")) == 1
    assert score(tmp_path, text("<t>Town</t>"), text("<t>Town </t>")) == 0


def test_every_kind_of_line_break_is_the_same(tmp_path):
    assert score(tmp_path, text("<t>a\nb</t>"), text("<t>a_x000D_\nb</t>")) == 1
    assert score(tmp_path, text("<t>a b</t>"), text("<t>a_x000D_\nb</t>")) == 0


@given(st.datetimes(datetime(1900, 3, 1)) | st.datetimes(max_value=datetime(1899, 12, 1)), st.booleans())
def test_a_moment_is_the_same_in_each_way_of_storing_it(tmp_path_factory, moment, at_midnight):
    moment = datetime.combine(moment, time()) if at_midnight else moment.replace(microsecond=0)
    path = tmp_path_factory.getbasetemp() / "moment.xlsx"
    for from_1904, epoch in ((False, datetime(1899, 12, 30)), (True, datetime(1904, 1, 1))):
        days = (moment - epoch) / timedelta(1)
        if not 0 <= days < 1:
            cells = cell(days, DATE) + cell(moment.isoformat(), DATE, "d", "B1")
            wanted = moment.date() if moment.time() == time() else moment
            assert read(handwritten(path, cells, from_1904=from_1904)) == [[wanted, wanted]]


@pytest.mark.parametrize("settings", [{"iso_dates": True}, {"epoch": CALENDAR_MAC_1904}])
def test_openpyxls_ways_of_storing_dates_are_equal(tmp_path, settings):
    for name, chosen in (("gold", {}), ("result", settings)):
        book = openpyxl.Workbook()
        for key, value in chosen.items():
            setattr(book, key, value)
        book.active.append([datetime(2024, 1, 2), date(1850, 3, 4), time(6, 7), timedelta(hours=50)])
        book.save(tmp_path / f"{name}.xlsx")
    assert judge("compare_table", tmp_path / "result.xlsx", tmp_path / "gold.xlsx", DATA).value == 1


SPELLINGS = {
    "no addresses": lambda xml: re.sub(rb' r="\w+"', b"", xml),
    "single quotes": lambda xml: xml.replace(b'"', b"'"),
    "style first": lambda xml: re.sub(rb'(r="\w+") (s="\d+")', rb"\2 \1", xml),
    "prefixes": lambda xml: re.sub(rb"<(/?)", rb"<\1x:", xml).replace(b"xmlns", b"xmlns:x"),
    "UTF-16": lambda xml: xml.decode().encode("utf-16"),
    "byte-order mark": lambda xml: b"\xef\xbb\xbf" + xml,
    "indented": lambda xml: xml.replace(b"><", b">\r\n  <"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_any_spelling_of_the_xml_gives_the_same_values(tmp_path, spelling):
    cells = cell(-5, DATE) + cell(0, 0, "s", "B1") + cell("2024-01-02", DATE, "d", "C1")
    usual = handwritten(tmp_path / "usual.xlsx", cells, strings="<si><t> é </t></si>")
    other = rewrite(usual, tmp_path / "other.xlsx", "book/cells-*", SPELLINGS[spelling])
    assert read(other) == read(usual) == [[date(1899, 12, 25), " é ", date(2024, 1, 2)]]


def test_a_cell_that_names_no_style_has_the_first(tmp_path):
    usual = handwritten(tmp_path / "usual.xlsx", '<c r="A1"><v>45293</v></c>')
    dated = rewrite(usual, tmp_path / "dated.xlsx", "*styles.xml", lambda xml: xml.replace(b'"0"', b'"14"'))
    assert read(dated) == [[date(2024, 1, 2)]]


@pytest.mark.parametrize("spelling", [bytes, SPELLINGS["single quotes"], SPELLINGS["prefixes"]])
def test_a_far_away_cell_is_refused_in_any_spelling(tmp_path, spelling):
    usual = handwritten(tmp_path / "usual.xlsx", cell(1) + cell(1, address="XFD1048576"))
    far = rewrite(usual, tmp_path / "far.xlsx", "*cells-1.xml", lambda xml: spelling(xml) + b"\n")
    with pytest.raises(UnreadableError, match="as far as Sheet1!XFD1048576"):
        read(far)


def test_a_sheet_that_is_no_sheet_is_not_read_as_empty(tmp_path):
    usual = handwritten(tmp_path / "usual.xlsx", cell(1))
    other = rewrite(usual, tmp_path / "other.xlsx", "*cells-1.xml", lambda _: f"<page {MAIN}/>")
    with pytest.raises(UnreadableError, match="has no sheetData"):
        read(other)


def test_a_chart_sheet_has_no_values(tmp_path):
    book = openpyxl.Workbook()
    book.create_chartsheet(index=0).add_chart(BarChart())
    book.save(tmp_path / "book.xlsx")
    assert read(tmp_path / "book.xlsx") == []


def test_shared_strings_that_nothing_uses_may_be_missing(tmp_path):
    usual = handwritten(tmp_path / "usual.xlsx", cell(1))
    assert read(rewrite(usual, tmp_path / "other.xlsx", "*strings.xml", lambda _: None)) == [[1]]


@pytest.mark.parametrize(
    ("rename", "extra"),
    [
        (str, struct.pack("<HHB3I", 0x5455, 13, 2, 0, 0, 0)),  # Three times, but the flags of one.
        (str, struct.pack("<HHI", 0x000A, 4, 0)),  # A field for Windows' times, with none in it.
        (str.upper, b""),
        (lambda name: name.replace("/", "\\"), b""),
    ],
)
def test_an_odd_zip_container_is_read(tmp_path, rename, extra):
    gold = workbooks.FAMILY.write(tmp_path / "gold")
    with ZipFile(gold) as usual, ZipFile(tmp_path / "odd.xlsx", "w") as odd:
        for name in usual.namelist():
            entry = ZipInfo(rename(name))
            entry.extra = extra
            odd.writestr(entry, usual.read(name))
    assert judge("compare_table", tmp_path / "odd.xlsx", gold, DATA).value == 1
