"""An odt document with no highlights left in it."""

from odf.opendocument import OpenDocumentText
from odf.style import Style, TextProperties
from odf.text import H, P, S, Span

from tests.support.office.family import Check, Family, words


def build(rng, size):
    document = OpenDocumentText()
    document.text.addElement(H(outlinelevel=1, text="Harbour notes"))
    bold = style(document, "text", fontweight="bold")
    for _ in range(size):
        paragraph = P(text=words(rng, 8) + " ")
        paragraph.addElement(Span(stylename=bold, text=words(rng, 1)))
        document.text.addElement(paragraph)
    return document


def style(document, family, *, named=False, **properties):
    made = Style(name=f"S{len(document.getElementsByType(Style))}", family=family)
    made.addElement(TextProperties(**properties))
    (document.styles if named else document.automaticstyles).addElement(made)
    return made


FAMILY = Family(
    "odt",
    ".odt",
    build,
    {"text": Check("compare_docx_files"), "highlights": Check("check_highlighted_words")},
)
edit = FAMILY.edit


def restyle(document, rng, kind, **settings):
    made = style(document, "text" if kind is Span else "paragraph", **settings)
    rng.choice(document.getElementsByType(kind)).setAttribute("stylename", made)


@edit()
def nothing(document, rng):
    pass


@edit("highlights")
def word_highlighted(document, rng):
    restyle(document, rng, Span, backgroundcolor="#ffff00")


@edit()
def highlight_cleared(document, rng):
    restyle(document, rng, Span, backgroundcolor=rng.choice(["transparent", "#ffffff"]))


@edit("highlights", departs="highlights")
def paragraph_highlighted(document, rng):
    """OSWorld looks only at spans."""
    restyle(document, rng, rng.choice([P, H]), backgroundcolor="#ffff00")


@edit("highlights", departs="highlights")
def highlighted_by_a_named_style(document, rng):
    """OSWorld looks only at automatic styles."""
    restyle(document, rng, Span, named=True, backgroundcolor="#ffff00")


@edit("highlights", departs="highlights")
def highlighted_in_green(document, rng):
    """OSWorld looks only for yellow."""
    restyle(document, rng, Span, backgroundcolor="#00ff00")


@edit("text highlights")
def word_added(document, rng):
    rng.choice(document.getElementsByType(P)).addText(" again")


@edit("text highlights", departs="text highlights")
def heading_changed(document, rng):
    """OSWorld leaves headings out of the text."""
    document.getElementsByType(H)[0].addText(" again")


@edit()
def spaces_added(document, rng):
    rng.choice(document.getElementsByType(P)).addElement(S(c=3))
