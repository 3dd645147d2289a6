"""The paragraphs and runs of a Word document, with the formatting that a reader sees."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from osw_evaluator.formats.color import BLACK, Color, hex_color
from osw_evaluator.formats.document.word_styles import VAL, Styles, W, style_name
from osw_evaluator.formats.xml import Element, child, flag, integer, lengths, number

_HALF_POINTS, TWIPS = lengths(2), lengths(20)
_R, _T, _BR = (W + name for name in ("r", "t", "br"))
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
SUBSCRIPT_TAGS = (W + "vertAlign", _RUN_STYLE)
_CHARACTERS = {W + "tab": "\t", W + "ptab": "\t", W + "cr": "\n", W + "noBreakHyphen": "-"}
_SIDES = {"start": "left", "end": "right"}


def children(parent: Element, *tags: str) -> Iterator[Element]:
    """The children with one of these tags, including those inside a link, an insertion or the like."""
    for each in parent:
        found = each.tag
        if found in tags:
            yield each
        elif found in _WRAPPERS:
            yield from children(each, *tags)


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


class LineSpacing(NamedTuple):
    """The spacing of lines: `amount` is in lines, or in points if it is `fixed`."""

    amount: float
    fixed: bool = False

    def __str__(self) -> str:
        return f"{round(self.amount, 2):g}{' pt' if self.fixed else ''}"

    def matches(self, other: "LineSpacing") -> bool:
        """Compare with a tolerance, since Writer rounds a spacing when it saves."""
        return self.fixed == other.fixed and abs(self.amount - other.amount) < 0.015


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
        """Whether the run is italic only because of its paragraph's style."""
        return self.italic and not self._own.keys() & {W + "i", _RUN_STYLE}

    @property
    def struck(self) -> bool:
        return self._is_on("strike")

    @property
    def subscript(self) -> bool:
        """Whether the run is lower than the rest of its line. A paragraph's style does not count."""
        setting = self._setting("vertAlign") if self._own.keys() & SUBSCRIPT_TAGS else None
        return setting is not None and setting.get(VAL) == "subscript"

    @property
    def points(self) -> float:
        return number(self._setting("sz"), VAL, 20, _HALF_POINTS) / 2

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
        self._runs = [(run, _text(run)) for run in children(element, _R)]
        self.text = "".join([text for _, text in self._runs])

    @property
    def runs(self) -> list[Run]:
        """The runs that hold more than white space."""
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
    def line_spacing(self) -> LineSpacing:
        for spacing in self._settings("spacing"):
            in_lines = spacing.get(W + "lineRule", "auto") == "auto"
            if spacing.get(W + "line") is not None:
                height = integer(spacing, W + "line", units=TWIPS)
                return LineSpacing(height / 240) if in_lines else LineSpacing(height / 20, fixed=True)
            if spacing.get(W + "lineRule") == "auto":
                break  # Writer shows a rule with no height, which Google Docs writes, as single spacing.
        return LineSpacing(1)

    @property
    def tab_stops(self) -> list[tuple[str, int]]:
        """The alignment and position, in twips, of the paragraph's own tab stops that have an effect."""
        tabs = self._element.iterfind(f"{W}pPr/{W}tabs/{W}tab")
        stops = [
            (_SIDES.get(side := tab.get(VAL, ""), side), integer(tab, W + "pos", units=TWIPS)) for tab in tabs
        ]
        return [stop for stop in stops if stop[0] != "clear" and stop != ("left", 0)]
