"""Word documents. Formatting is what a reader sees, whether it is set directly or through a style."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, groupby
from pathlib import Path
from typing import cast

from osw_evaluator.formats.color import BLACK, Color, hex_color
from osw_evaluator.formats.document.word_styles import VAL, Styles, W, style_name
from osw_evaluator.formats.opc import RELATIONSHIP, Part, open_package
from osw_evaluator.formats.xml import Element, child, flag, integer, number, required

_MAX_COLUMNS = 1024
_P, _R, _T, _BR, _TBL, _TR, _TC = (W + name for name in ("p", "r", "t", "br", "tbl", "tr", "tc"))
# Elements that only wrap what is in them. Deleted text and text boxes are not among them.
_WRAPPERS = {
    W + name
    for name in (
        "hyperlink",
        "ins",
        "moveTo",
        "smartTag",
        "fldSimple",
        "sdt",
        "sdtContent",
        "customXml",
        "dir",
        "bdo",
    )
}
_RUN_SETTINGS, _RUN_STYLE = W + "rPr", W + "rStyle"
_MAY_LOWER = (W + "vertAlign", _RUN_STYLE)
_CHARACTERS = {W + "tab": "\t", W + "ptab": "\t", W + "cr": "\n", W + "noBreakHyphen": "-"}
# The runs that do not themselves name the font $font.
_NOT_SET_IN = "descendant::w:r[not(w:rPr/w:rFonts[@w:ascii = $font and not(@w:asciiTheme)])]"
_SIDES = {"start": "left", "end": "right"}


def _children(parent: Element, tag: str) -> Iterator[Element]:
    for each in parent:
        found = each.tag
        if found == tag:
            yield each
        elif found in _WRAPPERS:
            yield from _children(each, tag)


def _text(run: Element) -> str:
    text = ""
    for part in run:
        tag = part.tag
        if tag == _T:
            text += part.text or ""
        elif tag == _BR:
            text += "\n" if part.get(W + "type", "textWrapping") == "textWrapping" else ""
        else:
            text += _CHARACTERS.get(str(tag), "")
    return text


class Run:
    """A stretch of text with one format."""

    def __init__(self, element: Element, text: str, paragraph: "Paragraph") -> None:
        self.text = text
        self._paragraph = paragraph
        first = element[0]
        self._own = {each.tag: each for each in first} if first.tag == _RUN_SETTINGS else {}

    def _inherited(self, name: str) -> list[Element]:
        style = self._own.get(_RUN_STYLE)
        return self._paragraph.styles.settings(
            "rPr", name, None if style is None else style.get(VAL), self._paragraph.style
        )

    def _setting(self, name: str) -> Element | None:
        own = self._own.get(W + name)
        return next(iter(self._inherited(name)), None) if own is None else own

    def _is_on(self, name: str) -> bool:
        setting = self._setting(name)
        return setting is not None and flag(setting, VAL, True)

    @property
    def italic(self) -> bool:
        return self._is_on("i")

    @property
    def italic_by_style(self) -> bool:
        """Italic through its paragraph's style, with nothing of its own to say so."""
        return self.italic and not self._own.keys() & {W + "i", _RUN_STYLE}

    @property
    def struck(self) -> bool:
        return self._is_on("strike")

    @property
    def subscript(self) -> bool:
        """Lowered against the rest of its line, which a paragraph's style cannot do."""
        setting = self._setting("vertAlign") if self._own.keys() & _MAY_LOWER else None
        return setting is not None and setting.get(VAL) == "subscript"

    @property
    def points(self) -> float:
        return number(self._setting("sz"), VAL, 20) / 2

    @property
    def color(self) -> Color:
        setting = self._setting("color")
        if setting is None or setting.get(VAL, "auto") == "auto":
            return BLACK
        return hex_color(setting, setting.get(VAL, ""))

    @property
    def font(self) -> str | None:
        return self._font([self._own.get(W + "rFonts")]) or self._font(self._inherited("rFonts"))

    def _font(self, settings: Iterable[Element | None]) -> str | None:
        for fonts in settings:
            if fonts is None:
                continue
            if role := fonts.get(W + "asciiTheme"):
                return self._paragraph.styles.theme_font(role)
            if name := fonts.get(W + "ascii"):
                return name
        return None


class Paragraph:
    def __init__(self, element: Element, styles: Styles) -> None:
        self._element = element
        self.styles = styles
        self._runs = [(run, _text(run)) for run in _children(element, _R)]
        self.text = "".join([text for _, text in self._runs])

    @property
    def runs(self) -> list[Run]:
        """Those with something to see."""
        return [Run(run, text, self) for run, text in self._runs if text.strip()]

    @cached_property
    def style(self) -> str | None:
        return style_name(child(self._element, W + "pPr"), "pStyle")

    def _settings(self, name: str) -> Iterator[Element]:
        if (own := child(child(self._element, W + "pPr"), W + name)) is not None:
            yield own
        yield from self.styles.settings("pPr", name, None, self.style)

    @property
    def alignment(self) -> str:
        side = next((each.get(VAL, "") for each in self._settings("jc")), "left")
        return _SIDES.get(side, side)

    @property
    def line_spacing(self) -> str:
        """In lines, such as "1.5", or fixed, such as "14 pt"."""
        for spacing in self._settings("spacing"):
            if spacing.get(W + "line") is not None:
                height = number(spacing, W + "line")
                in_lines = spacing.get(W + "lineRule", "auto") == "auto"
                return f"{round(height / 240, 2):g}" if in_lines else f"{height / 20:g} pt"
        return "1"

    @property
    def tab_stops(self) -> list[tuple[str, int]]:
        """The paragraph's own stops that do something: their alignment, and their place in twips."""
        tabs = self._element.iterfind(f"{W}pPr/{W}tabs/{W}tab")
        stops = [(_SIDES.get(side := tab.get(VAL, ""), side), integer(tab, W + "pos")) for tab in tabs]
        return [stop for stop in stops if stop[0] != "clear" and stop != ("left", 0)]


class Docx:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._part = open_package(path, "a docx document", "document")
        self._body = required(self._part.root, W + "body")
        self._styles = Styles(self._part)

    @cached_property
    def paragraphs(self) -> list[Paragraph]:
        """Those outside tables."""
        return [Paragraph(each, self._styles) for each in _children(self._body, _P)]

    @cached_property
    def table_paragraphs(self) -> list[Paragraph]:
        return [Paragraph(each, self._styles) for each in self._in_tables()]

    def _in_tables(self) -> Iterator[Element]:
        cells = (cell for table in _children(self._body, _TBL) for cell in table.iter(_TC))
        return (each for cell in cells for each in _children(cell, _P))

    def _everywhere(self) -> Iterator[Element]:
        return chain(_children(self._body, _P), self._in_tables())

    @property
    def first_paragraph(self) -> Paragraph | None:
        """The first with any text, outside tables."""
        paragraphs = (Paragraph(each, self._styles) for each in _children(self._body, _P))
        return next((each for each in paragraphs if each.text.strip()), None)

    @property
    def has_text(self) -> bool:
        return any(Paragraph(each, self._styles).runs for each in self._everywhere())

    def runs_not_in(self, font: str) -> Iterator[Run]:
        """Those with something to see in another font, first outside tables and then in them."""
        unsure = cast(list[Element], self._body.xpath(_NOT_SET_IN, namespaces={"w": W[1:-1]}, font=font))
        holders = {paragraph for run in unsure for paragraph in run.iterancestors(_P)}
        for element in filter(holders.__contains__, self._everywhere()):
            yield from (run for run in Paragraph(element, self._styles).runs if run.font != font)

    def subscripts(self) -> Iterator[tuple[str, str]]:
        """For each subscript, the text before it in its paragraph, and its own. Both are without spaces."""
        marks = self._body.iter(*_MAY_LOWER)
        for element in dict.fromkeys(paragraph for mark in marks for paragraph in mark.iterancestors(_P)):
            before = ""
            for lowered, runs in groupby(
                Paragraph(element, self._styles).runs, key=lambda run: run.subscript
            ):
                text = "".join("".join(run.text.split()) for run in runs)
                if lowered:
                    yield before, text
                before += text

    @property
    def texts(self) -> list[str]:
        """The text of each paragraph outside tables."""
        return [paragraph.text for paragraph in self.paragraphs]

    @property
    def table_texts(self) -> list[str]:
        return [paragraph.text for paragraph in self.table_paragraphs]

    @property
    def table_count(self) -> int:
        return sum(1 for _ in _children(self._body, _TBL))

    @property
    def tables(self) -> list[list[list[str]]]:
        """Each table's rows. A merged cell's text stands in every place that it covers."""
        return [self._grid(table) for table in _children(self._body, _TBL)]

    def _grid(self, table: Element) -> list[list[str]]:
        rows: list[list[str]] = []
        for row in _children(table, _TR):
            above, texts = rows[-1] if rows else [], list[str]()
            for cell in _children(row, _TC):
                text = "\n".join(Paragraph(each, self._styles).text for each in _children(cell, _P))
                span = 1
                for setting in cell.iter(W + "gridSpan", W + "vMerge"):
                    if next(setting.iterancestors(_TC)) is not cell:
                        break  # It belongs to a table inside this cell.
                    if setting.tag == W + "gridSpan":
                        span = min(integer(setting, VAL, 1), _MAX_COLUMNS)
                    elif setting.get(VAL) != "restart" and len(texts) < len(above):
                        text = above[len(texts)]
                texts += [text] * span
            rows.append(texts)
        return rows

    @property
    def pictures(self) -> list[bytes]:
        """The files of the pictures that the body shows, each once."""
        uses = [(each, "embed") for each in self._body.iter("{*}blip")]
        uses += [(each, "id") for each in self._body.iter("{*}imagedata")]
        parts = [self._part.follow(each, name) for each, name in uses if each.get(RELATIONSHIP + name)]
        return [part.read() for part in dict.fromkeys(parts)]

    @property
    def page_breaks(self) -> int:
        breaks = (each for each in self._body.iter(_BR) if each.get(W + "type") == "page")
        return sum(next(each.iterancestors(_TBL, W + "del"), None) is None for each in breaks)

    @property
    def text_width(self) -> int:
        """Between the first section's margins, in twips."""
        section = next(self._body.iter(W + "sectPr"), self._body)
        margins = section.find(W + "pgMar")
        page = integer(section.find(W + "pgSz"), W + "w", 12240)
        return max(page - integer(margins, W + "left", 1440) - integer(margins, W + "right", 1440), 1)

    @property
    def footer_fields(self) -> list[set[str]]:
        """For each section, the fields in its footer, such as PAGE."""
        sections: list[set[str]] = []
        for section in self._body.iter(W + "sectPr"):
            own = section.find(f"{W}footerReference[@{W}type='default']")
            inherited = sections[-1] if sections else set()
            sections.append(inherited if own is None else _fields(self._part.follow(own)))
        return sections or [set()]


def _fields(part: Part) -> set[str]:
    codes = [""]
    for each in part.root.iter(W + "fldSimple", W + "fldChar", W + "instrText"):
        if each.tag == W + "instrText":
            codes[-1] += each.text or ""  # One field's code may be split over runs.
        else:
            codes += [each.get(W + "instr", ""), ""]
    return {words[0].upper() for words in map(str.split, codes) if words}
