"""An upright deck whose slides have placeholders, a text box, a picture, a group, a table and notes."""

from copy import deepcopy

from lxml import etree
from pptx import Presentation
from pptx.dml.color import RGBColor
from pptx.enum.dml import MSO_THEME_COLOR
from pptx.enum.text import PP_ALIGN
from pptx.oxml.ns import qn
from pptx.util import Cm, Pt

from tests.support.office.family import Check, Family, picture, words

TITLE, BODY, BOX, PICTURE, GROUP, TABLE = range(1, 7)
RED = RGBColor(255, 0, 0)


def build(rng, size):
    deck = Presentation()
    deck.slide_width, deck.slide_height = Cm(25.4), Cm(28)
    number = deck.slide_master.placeholders[-1].element
    for settings in number.xpath(".//a:defRPr"):
        settings.remove(settings[0])
        etree.SubElement(etree.SubElement(settings, qn("a:solidFill")), qn("a:srgbClr"), val="FF0000")
    # OSWorld wants the colour to be the last but one in the master.
    number.xpath(".//a:fld/a:rPr")[0].append(deepcopy(number.xpath(".//a:defRPr/a:solidFill")[0]))
    for _ in range(max(size // 3, 2)):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        shapes = slide.shapes
        cover = shapes.add_picture(picture(1), 0, 0, deck.slide_width, deck.slide_height).element
        shapes.element.insert(2, cover)
        slide.background.fill.solid()
        slide.background.fill.fore_color.rgb = RGBColor(0, 0, 255)
        shapes.title.text = words(rng, 2)
        slide.placeholders[1].text = f"{words(rng, 4)}\n{words(rng, 5)}"
        shapes.add_textbox(Cm(2), Cm(14), Cm(9), Cm(1.1)).text_frame.text = words(rng, 3)
        shapes[BOX].text_frame.word_wrap = True
        shapes.add_picture(picture(2), Cm(14), Cm(14), Cm(4))
        shapes.add_group_shape().shapes.add_textbox(Cm(2), Cm(17), Cm(9), Cm(1.1)).text_frame.text = words(
            rng, 2
        )
        shapes[GROUP].shapes[0].text_frame.word_wrap = True
        for cell in shapes.add_table(2, 2, Cm(2), Cm(20), Cm(12), Cm(4)).table.iter_cells():
            cell.text = words(rng, 1)
        slide.notes_slide.notes_text_frame.text = words(rng, 6)
    etree.SubElement(etree.SubElement(deck.slides[0].element, qn("p:transition")), qn("p:dissolve"))
    return deck


FAMILY = Family(
    "deck",
    ".pptx",
    build,
    {
        "all": Check("compare_pptx_files"),
        "anywhere": Check("compare_pptx_files", options={"examine_shape": False}),
        "height": Check(
            "compare_pptx_files", options={"examine_shape": False, "examine_modify_height": True}
        ),
        "upright": Check("check_slide_orientation_Portrait", None),
        "transition": Check("check_transition", {"slide_idx": 0, "transition_type": "dissolve"}),
        "blue": Check(
            "evaluate_presentation_fill_to_rgb_distance", {"rgb": [0, 0, 255], "original_rgb": [255] * 3}
        ),
        "number": Check("check_page_number_colors", {"color": "red"}),
        "cover": Check("check_image_stretch_and_center"),
    },
)
edit = FAMILY.edit
COMPARED = "all anywhere height"


def any_shape(deck, rng, *among):
    return rng.choice(list(deck.slides)).shapes[rng.choice(among)]


def any_paragraph(deck, rng):
    return rng.choice(any_shape(deck, rng, TITLE, BODY, BOX).text_frame.paragraphs)


def reformat(paragraph, rng):
    changes = [
        ("bold", True),
        ("italic", True),
        ("underline", True),
        ("size", Pt(9)),
        ("name", "Courier New"),
    ]
    setattr(paragraph.runs[0].font, *rng.choice(changes))


@edit()
def nothing(deck, rng):
    pass


@edit(COMPARED)
def text_changed(deck, rng):
    any_paragraph(deck, rng).runs[0].text += "s"


@edit(COMPARED)
def run_reformatted(deck, rng):
    reformat(any_paragraph(deck, rng), rng)


@edit(COMPARED)
def run_split(deck, rng):
    paragraph = any_paragraph(deck, rng)
    paragraph.runs[0].text, paragraph.add_run().text = paragraph.text[:2], paragraph.text[2:]


@edit(COMPARED, departs=COMPARED)
def run_colored(deck, rng):
    """OSWorld skips the colour unless both runs give one as RGB."""
    color = any_paragraph(deck, rng).runs[0].font.color
    setattr(color, *rng.choice([("rgb", RED), ("theme_color", MSO_THEME_COLOR.ACCENT_2)]))


@edit(departs=COMPARED)
def inherited_format_spelt_out(deck, rng):
    """OSWorld does not see what the master sets."""
    paragraph = any_shape(deck, rng, TITLE).text_frame.paragraphs[0]
    paragraph.alignment, font = PP_ALIGN.CENTER, paragraph.runs[0].font
    font.name, font.size, font.color.rgb = "Calibri", Pt(44), RGBColor(0, 0, 0)


@edit(COMPARED)
def paragraph_moved(deck, rng):
    setattr(any_paragraph(deck, rng), *rng.choice([("alignment", PP_ALIGN.RIGHT), ("level", 1)]))


@edit(COMPARED)
def bullet_added(deck, rng):
    paragraph = any_shape(deck, rng, BOX).text_frame.paragraphs[0]
    etree.SubElement(paragraph._p.get_or_add_pPr(), qn("a:buChar"), char="•")


@edit(COMPARED, departs=COMPARED)
def grouped_text_reformatted(deck, rng):
    """OSWorld skips fonts inside groups."""
    reformat(any_shape(deck, rng, GROUP).shapes[0].text_frame.paragraphs[0], rng)


@edit(COMPARED)
def cell_changed(deck, rng):
    any_shape(deck, rng, TABLE).table.cell(rng.randrange(2), rng.randrange(2)).text += "s"


@edit(COMPARED, departs=COMPARED)
def cell_resized(deck, rng):
    """OSWorld skips a table's font sizes."""
    any_shape(deck, rng, TABLE).table.cell(1, rng.randrange(2)).text_frame.paragraphs[0].runs[
        0
    ].font.size = Pt(9)


@edit("all height")
def box_moved(deck, rng):
    any_shape(deck, rng, BOX).left += Cm(rng.choice([-1, 0.2, 3]))


@edit()
def box_nudged(deck, rng):
    any_shape(deck, rng, BOX).top += rng.randrange(-9000, 9000)


@edit(departs="all")
def cover_nudged(deck, rng):
    """OSWorld's tolerance is only relative, so it has none at 0."""
    any_shape(deck, rng, 0).left = 360


@edit("all")
def picture_moved(deck, rng):
    any_shape(deck, rng, PICTURE).left += Cm(rng.randrange(1, 5))


@edit("all height")
def picture_stretched(deck, rng):
    any_shape(deck, rng, PICTURE).height += Cm(rng.randrange(1, 5))


def replace_picture(shape, file):
    shape.element.blipFill[0].rEmbed = shape.part.get_or_add_image_part(file)[1]


@edit(COMPARED, departs=COMPARED)
def picture_replaced(deck, rng):
    """OSWorld never looks at a picture."""
    replace_picture(any_shape(deck, rng, PICTURE), picture(rng.randrange(3, 99)))


@edit()
def picture_compressed(deck, rng):
    replace_picture(any_shape(deck, rng, PICTURE), picture(2, "JPEG", (200, 150)))


@edit("all height cover")
def cover_shrunk(deck, rng):
    deck.slides[0].shapes[0].height -= Cm(rng.randrange(2, 9))


@edit(COMPARED)
def shape_deleted(deck, rng):
    element = any_shape(deck, rng, BOX, PICTURE, GROUP, TABLE).element
    element.getparent().remove(element)


@edit(COMPARED)
def note_changed(deck, rng):
    rng.choice(list(deck.slides)).notes_slide.notes_text_frame.text += " again"


@edit(f"{COMPARED} blue")
def background_changed(deck, rng):
    rng.choice(list(deck.slides)).background.fill.fore_color.rgb = RGBColor(*rng.randbytes(2), 200)


@edit(f"{COMPARED} blue", departs=f"{COMPARED} blue")
def background_from_the_theme(deck, rng):
    """OSWorld crashes on a theme's colour, or gives it no credit."""
    rng.choice(list(deck.slides)).background.fill.fore_color.theme_color = MSO_THEME_COLOR.ACCENT_1


@edit(f"{COMPARED} blue")
def slide_added(deck, rng):
    deck.slides.add_slide(deck.slide_layouts[6])


@edit("upright")
def turned_sideways(deck, rng):
    deck.slide_width = Cm(rng.randrange(28, 40))


@edit("transition")
def transition_changed(deck, rng):
    deck.slides[0].element[-1][0].tag = qn(rng.choice(["p:fade", "p:wipe"]))


@edit("number", departs="number")
def number_recolored(deck, rng):
    """OSWorld reads the colour's digits one place off."""
    value = rng.choice(["0F0000", "FF00FF", "888888"])
    for color in deck.slide_master.element.xpath(".//a:srgbClr"):
        color.set("val", value)
