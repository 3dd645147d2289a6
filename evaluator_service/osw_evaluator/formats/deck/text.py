"""The paragraphs and runs of a shape or a table cell."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from osw_evaluator.formats.color import Color
from osw_evaluator.formats.deck.theme import A, Theme
from osw_evaluator.formats.xml import Element, child, flag, integer, local_name, number

Format = dict[str, Any]

_PLAIN: Format = {
    "font": "+mn-lt",
    "size": 18.0,
    "bold": False,
    "italic": False,
    "underline": "none",
    "strike": "noStrike",
    "alignment": "l",
    "bullet": "none",
}
_OTHER_FILLS = {A + name for name in ("noFill", "gradFill", "blipFill", "pattFill")}


@dataclass(frozen=True)
class Run:
    """`format` has its font, size, bold, italic, underline, strike and color.

    None is what the application decides: the colour of a link, or what a table's style gives.
    """

    text: str
    format: Format
    is_field: bool


@dataclass(frozen=True)
class Paragraph:
    text: str
    runs: list[Run]
    level: int
    alignment: str
    bullet: str


@dataclass(frozen=True)
class Inheritance:
    """The sources of a text's format, weakest first. Each is a list style, or one format for all levels."""

    theme: Theme
    roles: dict[str, str]
    layers: list[Element | Format | None]

    def at_level(self, level: int) -> Format:
        format = _PLAIN | {"color": self.theme.named("tx1", self.roles)}
        for layer in self.layers:
            if isinstance(layer, dict):
                format |= layer
            elif (settings := child(layer, f"{A}lvl{level + 1}pPr")) is not None:
                format |= _paragraph_format(settings) | self.run_format(child(settings, A + "defRPr"))
        return format

    def run_format(self, settings: Element | None) -> Format:
        """What an <a:rPr> sets."""
        if settings is None:
            return {}
        format = {
            _SWITCHES[name][0]: _SWITCHES[name][1](settings, name)
            for name in settings.attrib
            if name in _SWITCHES
        }
        for part in settings:
            tag = part.tag
            if tag == A + "solidFill":
                format["color"] = self.color(part)
            elif tag in _OTHER_FILLS:
                format["color"] = None
            elif tag == A + "latin" and part.get("typeface"):
                format["font"] = part.get("typeface")
            elif tag == A + "hlinkClick":
                format |= {"color": None, "underline": None}
        return format

    def color(self, holder: Element | None) -> Color | None:
        return self.theme.color(holder, self.roles)


_SWITCHES: dict[str, tuple[str, Callable[[Element, str], object]]] = {
    # Impress keeps a size in hundredths of a millimetre, and saves 16.8 pt as 16.79.
    "sz": ("size", lambda element, name: round(number(element, name) / 100, 1)),
    "b": ("bold", flag),
    "i": ("italic", flag),
    "u": ("underline", Element.get),
    "strike": ("strike", Element.get),
}


def paragraphs(body: Element | None, inheritance: Inheritance) -> list[Paragraph]:
    """Return at least one paragraph. Empty ones at the end are left out, since Impress drops them."""
    levels: dict[int, Format] = {}
    found = []
    for element in () if body is None else body.iterchildren(A + "p"):
        settings = child(element, A + "pPr")
        level = integer(settings, "lvl")
        if level not in levels:
            levels[level] = inheritance.at_level(level)
        base = levels[level] | _paragraph_format(settings)
        runs = []
        for part in element.iterchildren(A + "r", A + "fld"):
            if text := _text(part):
                format = base | inheritance.run_format(child(part, A + "rPr"))
                format["font"] = inheritance.theme.font(format["font"])
                runs.append(Run(text, format, part.tag == A + "fld"))
        found.append(Paragraph(plain_text(element), runs, level, base["alignment"], base["bullet"]))
    while found and not found[-1].text:
        found.pop()
    return found or [Paragraph("", [], 0, "l", "none")]


def plain_text(paragraph: Element) -> str:
    return "".join(map(_text, paragraph.iterchildren(A + "r", A + "fld", A + "br")))


def _text(part: Element) -> str:
    if part.tag == A + "br":
        return "\v"
    kind = part.get("type", "").rstrip("0123456789")
    if kind in ("slidenum", "datetime"):
        return f"<{kind}>"  # The saved text depends on the day and on the application.
    text = child(part, A + "t")
    return "" if text is None else text.text or ""


def _paragraph_format(settings: Element | None) -> Format:
    if settings is None:
        return {}
    format: Format = {"alignment": settings.get("algn")} if settings.get("algn") else {}
    for bullet in settings.iterchildren(A + "buNone", A + "buChar", A + "buAutoNum", A + "buBlip"):
        kind = "none" if local_name(bullet) == "buNone" else "a picture"
        format["bullet"] = bullet.get("char") or bullet.get("type") or kind
    return format
