"""What LibreOffice changes unasked when it saves a file costs nothing, and hides no mistake."""

from datetime import date, datetime, timedelta

import pytest
from docx import Document
from docx.oxml.ns import qn
from openpyxl import Workbook
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from pptx import Presentation
from pptx.util import Cm, Pt

from osw_evaluator.vocabulary.metric_call import judge
from tests.support.office import workbooks
from tests.support.office.family import picture
from tests.support.office.parts import rewrite
from tests.support.office.resave import resave


def workbook(path, day=date(1850, 9, 18), town="Town ", seconds=1.7e9, from_1904=False):
    book = Workbook(iso_dates=not from_1904)
    if from_1904:
        book.epoch = CALENDAR_MAC_1904
    book.active.append([seconds, day, town, datetime(2024, 1, 2), timedelta(hours=-30), "two\r\nlines"])
    book.active["A1"].number_format = "[h]:mm:ss"
    book.save(path)
    return rewrite(path, path, "*", lambda xml: xml.replace(b' xml:space="preserve"', b"") + b"\n")


def document(path, columns=(2, 3), last="last ", spacing=1.16, apart=False, pictures=(1, 1)):
    made = Document()
    made.add_paragraph("A height").paragraph_format.line_spacing = spacing
    made.styles["Normal"].paragraph_format.line_spacing = 1.15
    rule_only = made.add_paragraph("A rule with no height")._p.get_or_add_pPr().get_or_add_spacing()
    rule_only.set(qn("w:lineRule"), "auto")
    for count in columns:
        table = made.add_table(2, count)
        for row in table.rows:
            for number, cell in enumerate(row.cells):
                cell.text = f"cell {number}"
        between = made.add_paragraph()._p
        if not apart:
            between.getparent().remove(between)
    table.cell(1, 0).text = "first \nsecond"
    table.cell(1, 1).text = last
    for seed in pictures:
        made.add_picture(picture(seed))
    made.save(path)
    return path


def deck(path, height=2, width=8, size=16.8, ending="\n"):
    made = Presentation()
    slide = made.slides.add_slide(made.slide_layouts[1])
    slide.shapes.title.text = "Year\tTitle"
    slide.shapes.title.text_frame.paragraphs[0].runs[0].font.size = Pt(size)
    slide.placeholders[1].text = f"A point{ending}"
    for cell in slide.shapes.add_table(2, 2, Cm(2), Cm(9), Cm(width), Cm(height)).table.iter_cells():
        cell.text = "several words that wrap over lines"
    made.save(path)
    return path


@pytest.mark.parametrize("from_1904", [False, True])
def test_calc_keeps_odd_values(desktop, tmp_path, from_1904):
    saved = resave(desktop, workbook(tmp_path / "book.xlsx", from_1904=from_1904))

    def score(**changes):
        gold = workbook(tmp_path / "gold.xlsx", **changes)
        return judge("compare_table", saved, gold, workbooks.FAMILY.checks["data"].options)

    assert score().value == 1, score().reason
    for changes in ({"day": date(1875, 5, 9)}, {"town": "Town"}, {"seconds": 1.8e9}):
        assert score(**changes).value == 0, changes


@pytest.mark.parametrize("columns", [(2, 2), (2, 3)])
def test_writer_joins_tables_trims_cells_and_rounds_spacing(desktop, tmp_path, columns):
    saved = resave(desktop, document(tmp_path / "text.docx", columns))

    def score(func, options=None, **changes):
        return judge(func, saved, document(tmp_path / "gold.docx", **{"columns": columns} | changes), options)

    for found in (
        score("compare_docx_files"),
        score("compare_docx_files", {"ignore_blanks": False}),
        score("compare_docx_tables"),
        score("compare_line_spacing"),
    ):
        assert found.value == 1, found.reason
    for func in ("compare_docx_files", "compare_docx_tables"):
        for changes in ({"last": "lost"}, {"apart": True}, {"columns": (2, 4)}, {"columns": (2,)}):
            assert score(func, **changes).value == 0, (func, changes)
    assert score("compare_line_spacing", spacing=1.2).value == 0


def test_a_picture_that_is_stored_twice_counts_once(tmp_path):
    two = document(tmp_path / "two.docx", pictures=(1, 2))
    twice = rewrite(two, tmp_path / "twice.docx", "word/media/*", lambda _: picture(1).read())
    once = document(tmp_path / "once.docx")
    assert judge("compare_docx_images", once, twice).value == 1
    assert judge("compare_docx_images", once, two).value == 0


def test_impress_fits_tables_splits_runs_and_rounds_sizes(desktop, tmp_path):
    saved = resave(desktop, deck(tmp_path / "deck.pptx"))

    def score(**changes):
        return judge("compare_pptx_files", saved, deck(tmp_path / "gold.pptx", **changes))

    assert score().value == 1, score().reason
    for changes in ({"height": 3}, {"height": 9}, {"width": 9}, {"size": 17}, {"ending": "\nAnother"}):
        assert score(**changes).value == 0, changes
