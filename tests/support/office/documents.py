"""A docx document with all that the document metrics look for."""

from copy import deepcopy

from docx import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_BREAK, WD_TAB_ALIGNMENT
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Cm, Pt, RGBColor

from tests.support.office.family import Check, Family, picture, words

FONT = "Times New Roman"
RED, BLUE = RGBColor(255, 0, 0), RGBColor(0, 0, 255)


def write(paragraph, text, **settings):
    run = paragraph.add_run(text)
    for name, value in {"name": FONT, **settings}.items():
        setattr(run.font, name, value)
    return run


def build(rng, size):
    document = Document()
    title = document.add_paragraph()
    title.alignment = WD_ALIGN_PARAGRAPH.CENTER
    write(title, "Water is H")
    write(title, "2", subscript=True)
    write(title, "O")
    for number in range(size):
        paragraph = document.add_paragraph()
        paragraph.paragraph_format.line_spacing = 2.0
        paragraph.paragraph_format.tab_stops.add_tab_stop(Cm(12), WD_TAB_ALIGNMENT.RIGHT)
        write(paragraph, f"Line {number} {words(rng, 1)}\t{words(rng, 9)} ")
        write(paragraph, words(rng, 1), italic=True, size=Pt(14))
    for row in document.add_table(min(max(size // 4, 2), 40), 3).rows:
        for cell in row.cells:
            word = words(rng, 1)
            write(cell.paragraphs[0], word).font.color.rgb = RED if word[0] in "aeiou" else BLUE
    write(document.add_paragraph(), "").add_picture(picture(1))
    write(document.add_paragraph(), "").add_break(WD_BREAK.PAGE)
    write(document.add_paragraph(), "References")
    write(document.add_paragraph(), words(rng, 12))
    write(document.add_paragraph(), words(rng, 12), strike=True)
    footer = document.sections[0].footer.paragraphs[0]
    for kind in ("begin", None, "separate", "1", "end"):
        run = footer.add_run("1" if kind == "1" else "")._r
        if kind is None:
            run.append(OxmlElement("w:instrText"))
            run[-1].text = " PAGE "
        elif kind != "1":
            run.append(OxmlElement("w:fldChar", {qn("w:fldCharType"): kind}))
    return document


FAMILY = Family(
    "document",
    ".docx",
    build,
    {
        "text": Check("compare_docx_files"),
        "exact": Check("compare_docx_files", options={"ignore_blanks": False}),
        "loose": Check("compare_docx_files", options={"ignore_case": True, "ignore_order": True}),
        "fuzzy": Check("compare_docx_files", options={"fuzzy_match": True}),
        "lines": Check("compare_docx_files_and_ignore_new_lines", options={"ignore_blanks": False}),
        "references": Check("compare_references", options={"reference_base_result": 0.6}),
        "tables": Check("compare_docx_tables"),
        "pictures": Check("compare_docx_images"),
        "spacing": Check("compare_line_spacing"),
        "tabs": Check("check_tabstops"),
        "subscript": Check("compare_subscript_contains"),
        "italic": Check("check_italic_font_size_14"),
        "strike": Check("evaluate_strike_through_last_paragraph"),
        "colors": Check("evaluate_colored_words_in_tables"),
        "font": Check("compare_font_names", {"font_name": FONT}),
        "breaks": Check("contains_page_break", {"page_break_count": 1}),
        "centered": Check("is_first_line_centered", None),
        "footer": Check("has_page_numbers_in_footers", None),
    },
)
edit = FAMILY.edit
WORDING = "text exact fuzzy lines spacing italic strike colors"


def any_line(document, rng):
    return document.paragraphs[rng.randrange(1, 6)]


def any_cell(document, rng):
    return document.tables[0].cell(rng.randrange(2), rng.randrange(3))


def remove(element):
    element.getparent().remove(element)


@edit()
def nothing(document, rng):
    pass


@edit(f"{WORDING} loose", departs="fuzzy")
def word_added(document, rng):
    """The likeness takes in the table's text."""
    any_line(document, rng).runs[0].text += "again "


@edit(WORDING, departs="loose fuzzy")
def case_changed(document, rng):
    """OSWorld sorts before it folds case, and its likeness leaves out the table's text."""
    run = any_line(document, rng).runs[0]
    run.text = run.text.swapcase()


@edit(WORDING, departs="fuzzy")
def paragraphs_swapped(document, rng):
    """The likeness takes in the table's text."""
    line = any_line(document, rng)._p
    line.addprevious(line.getnext())


@edit("exact lines")
def space_doubled(document, rng):
    any_line(document, rng).runs[0].text += " "


@edit("exact spacing")
def empty_paragraph_added(document, rng):
    rng.choice([document.add_paragraph, any_line(document, rng).insert_paragraph_before])()


@edit()
def run_split(document, rng):
    run = any_line(document, rng).runs[1]
    twin, text = deepcopy(run._r), run.text
    run._r.addnext(twin)
    run.text, twin.text = text[:2], text[2:]


@edit(f"{WORDING} loose references", departs="fuzzy")
def reference_changed(document, rng):
    """The likeness takes in the table's text."""
    document.paragraphs[-2].runs[0].text += words(rng, rng.randrange(1, 12))


@edit(f"{WORDING} loose tables", departs=f"{WORDING} loose")
def cell_changed(document, rng):
    """OSWorld leaves tables out of a document's text."""
    any_cell(document, rng).paragraphs[0].runs[0].text += "s"


@edit(f"{WORDING} loose tables", departs=f"{WORDING} loose")
def table_deleted(document, rng):
    """As above."""
    remove(document.tables[0]._tbl)


@edit("colors")
def word_miscolored(document, rng):
    color = any_cell(document, rng).paragraphs[0].runs[0].font.color
    color.rgb = rng.choice([RED if color.rgb == BLUE else BLUE, RGBColor(200, 0, 60), RGBColor(60, 60, 255)])


@edit()
def word_nearly_colored(document, rng):
    color = any_cell(document, rng).paragraphs[0].runs[0].font.color
    color.rgb = RGBColor(*(abs(channel - rng.randrange(6)) for channel in color.rgb))


@edit("font")
def font_changed(document, rng):
    rng.choice(any_line(document, rng).runs).font.name = "Arial"


@edit("font", departs="font")
def font_changed_in_the_table(document, rng):
    """OSWorld skips tables."""
    any_cell(document, rng).paragraphs[0].runs[0].font.name = "Arial"


@edit(departs="font spacing centered")
def formatted_through_a_style(document, rng):
    """OSWorld does not see what a style sets."""
    body, title = (document.styles.add_style(name, 1) for name in ("Prose", "Banner"))
    body.font.name, body.paragraph_format.line_spacing = FONT, 2.0
    title.paragraph_format.alignment = WD_ALIGN_PARAGRAPH.CENTER
    line = any_line(document, rng)
    line.style, line.paragraph_format.line_spacing, line.runs[0].font.name = body, None, None
    document.paragraphs[0].style, document.paragraphs[0].alignment = title, None


@edit("spacing")
def spacing_changed(document, rng):
    any_line(document, rng).paragraph_format.line_spacing = rng.choice([None, 1.5, Pt(24)])


@edit("centered")
def title_moved(document, rng):
    document.paragraphs[0].alignment = rng.choice([None, WD_ALIGN_PARAGRAPH.RIGHT])


@edit("tabs")
def tab_stop_moved(document, rng):
    any_line(document, rng).paragraph_format.tab_stops[0].position = Cm(rng.randrange(2, 11))


@edit("tabs")
def tab_stop_turned(document, rng):
    any_line(document, rng).paragraph_format.tab_stops[0].alignment = WD_TAB_ALIGNMENT.CENTER


@edit("italic")
def italic_resized(document, rng):
    any_line(document, rng).runs[1].font.size = rng.choice([None, Pt(12), Pt(14.5)])


@edit("italic", departs="italic")
def italic_removed(document, rng):
    """OSWorld only checks what is still italic."""
    any_line(document, rng).runs[1].font.italic = None


@edit("strike")
def strike_removed(document, rng):
    document.paragraphs[-1].runs[0].font.strike = rng.choice([None, False])


@edit("subscript")
def subscript_removed(document, rng):
    document.paragraphs[0].runs[1].font.superscript = True


@edit("subscript", departs="subscript")
def subscript_too_long(document, rng):
    """OSWorld does not look at which characters are lowered."""
    document.paragraphs[0].runs[rng.choice([0, 2])].font.subscript = True


@edit("breaks")
def page_break_added(document, rng):
    any_line(document, rng).runs[1].add_break(WD_BREAK.PAGE)


@edit("pictures")
def picture_replaced(document, rng):
    [link] = [link for link in document.part.rels.values() if link.reltype.endswith("image")]
    link.target_part._blob = picture(rng.randrange(2, 99)).read()


@edit("footer")
def footer_emptied(document, rng):
    document.sections[0].footer.paragraphs[0].text = words(rng, 2)


@edit("footer", departs="footer")
def page_number_typed(document, rng):
    """OSWorld takes any digit for a page number."""
    document.sections[0].footer.paragraphs[0].text = rng.choice(["1", "Report 2024"])


@edit(departs="footer")
def page_number_on_the_second_line(document, rng):
    """OSWorld reads only the footer's first paragraph."""
    document.sections[0].footer.paragraphs[0].insert_paragraph_before(words(rng, 2))
