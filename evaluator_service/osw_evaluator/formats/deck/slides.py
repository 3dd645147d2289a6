"""A deck's slides and their shapes."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from osw_evaluator.formats.color import Color
from osw_evaluator.formats.deck.text import Format, Inheritance, Paragraph, paragraphs, plain_text
from osw_evaluator.formats.deck.theme import A, P, Theme
from osw_evaluator.formats.opc import RELATIONSHIP, Part, open_package
from osw_evaluator.formats.xml import Element, child, integer, lengths, local_name, malformed, required
from osw_evaluator.judgement import UnreadableError

_SHAPES = tuple(P + name for name in ("sp", "pic", "grpSp", "graphicFrame", "cxnSp"))
_ALTERNATIVES = "{http://schemas.openxmlformats.org/markup-compatibility/2006}AlternateContent"
_EMU = lengths(12_700)
_ON_MASTER = {"ctrTitle": "title", "title": "title", "dt": "dt", "ftr": "ftr", "sldNum": "sldNum"}
_MASTER_STYLES = {"title": "titleStyle", "body": "bodyStyle"}


class Box(NamedTuple):
    """In EMU: 360,000 to a centimetre."""

    left: int
    top: int
    width: int
    height: int


def _check_known(elements: Iterable[Element], namespace: str) -> None:
    """Refuse elements of another namespace. They would read as empty, so any two would be equal."""
    for element in elements:
        if not str(element.tag).startswith(namespace):
            raise malformed(element, "is of an unknown kind of XML")


def _shapes_in(group: Element) -> Iterator[Element]:
    for each in group:
        if each.tag != _ALTERNATIVES:
            _check_known([each], P)
            if each.tag in _SHAPES:
                yield each
        # Ink and similar content counts as its fallback shapes. An equation's fallback is skipped, since it
        # is a picture that each application draws differently.
        elif (plain := child(each, "{*}Fallback")) is not None and each.find(".//{*}oMath") is None:
            yield from _shapes_in(plain)


class Deck:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.part = open_package(path, "a pptx deck", "presentation")
        _check_known([self.part.root], P)
        self._pages: dict[Part, Page] = {}
        self.slides = [
            self.page(self.part.follow(each)) for each in self.part.root.iterfind(f"{P}sldIdLst/*")
        ]

    @property
    def size(self) -> tuple[int, int]:
        size = required(self.part.root, P + "sldSz")
        return integer(size, "cx"), integer(size, "cy")

    @property
    def masters(self) -> list["Page"]:
        return [self.page(self.part.follow(each)) for each in self.part.root.iterfind(f"{P}sldMasterIdLst/*")]

    @cached_property
    def saved_by_impress(self) -> bool:
        name = "docProps/app.xml"
        return name in self.part.container and b">LibreOffice" in self.part.container.read(name)

    def slide(self, index: int) -> "Page":
        if not 0 <= index < len(self.slides):
            raise UnreadableError(self.path, f"has no slide {index + 1}")
        return self.slides[index]

    def page(self, part: Part) -> "Page":
        return self._pages.setdefault(part, Page(self, part))


class Page:
    """A slide, a layout or a master."""

    def __init__(self, deck: Deck, part: Part) -> None:
        self.deck = deck
        self.part = part

    @cached_property
    def lineage(self) -> list["Page"]:
        """This page, then those that it is based on. The last is the master."""
        parent_kind = {"sld": "slideLayout", "sldLayout": "slideMaster"}.get(local_name(self.part.root))
        if parent_kind is None:
            return [self]
        parent = self.part.related(parent_kind)
        if parent is None or local_name(parent.root) != parent_kind.replace("slide", "sld"):
            raise malformed(self.part.root, f"has no {parent_kind}")
        return [self, *self.deck.page(parent).lineage]

    @cached_property
    def theme(self) -> Theme:
        master = self.lineage[-1]
        return Theme(self.part) if master is self else master.theme

    @cached_property
    def roles(self) -> dict[str, str]:
        """Which of the theme's colours is the text's, the background's and so on."""
        own = self.part.root.find(f"{P}clrMapOvr/{A}overrideClrMapping")
        if own is not None:
            return dict(own.items())
        return self.lineage[1].roles if self.lineage[1:] else self.theme.roles

    @cached_property
    def shapes(self) -> list["Shape"]:
        tree = required(self.part.root, f"{P}cSld/{P}spTree")
        return [Shape(self, each) for each in _shapes_in(tree)]

    @property
    def background(self) -> Color | str | None:
        """Its colour, "a picture or a pattern", or None if nothing is set."""
        for page in self.lineage:
            for fill in page.part.root.iterfind(f"{P}cSld/{P}bg/*"):
                if fill.tag == P + "bgRef" and self.theme.is_plain_background(integer(fill, "idx")):
                    return self.theme.color(fill, self.roles)
                if (solid := child(fill, A + "solidFill")) is not None:
                    return self.theme.color(solid, self.roles)
                if child(fill, A + "noFill") is None:
                    return "a picture or a pattern"
        return None

    @property
    def notes(self) -> str:
        root = self.part.related_root("notesSlide")
        for shape in () if root is None else root.iter(P + "sp"):
            if shape.find(f"*/{P}nvPr/{P}ph[@type='body']") is not None:
                return "\n".join(map(plain_text, shape.iter(A + "p")))
        return ""

    @property
    def transitions(self) -> list[str]:
        effects = (effect for each in self.part.root.iter(P + "transition") for effect in each)
        return list(dict.fromkeys(map(local_name, effects)))


class Shape:
    def __init__(self, page: Page, element: Element) -> None:
        self._page = page
        self._element = element
        self._about = child(element, "*")
        self._settings = next(element.iterchildren(P + "spPr", P + "grpSpPr"), element)
        self.placeholder = child(child(self._about, P + "nvPr"), P + "ph")
        _check_known(element.iterfind(P + "txBody/*"), A)
        _check_known(element.iterchildren("{*}graphic"), A)

    @property
    def name(self) -> str:
        names = child(self._about, P + "cNvPr")
        return "" if names is None else names.get("name", "")

    @property
    def takes_text(self) -> bool:
        return self._element.tag == P + "sp"

    @property
    def is_picture(self) -> bool:
        """Whether it is a plain picture: not in a placeholder, and not the cover of a video or a sound."""
        extras = self._element.iterfind(f"*/{P}nvPr/*")
        return self._element.tag == P + "pic" and all(each.tag == P + "extLst" for each in extras)

    @property
    def is_freeform(self) -> bool:
        return self.placeholder is None and child(self._settings, A + "custGeom") is not None

    @cached_property
    def members(self) -> list["Shape"]:
        """The shapes of a group."""
        members = _shapes_in(self._element) if self._element.tag == P + "grpSp" else ()
        return [Shape(self._page, each) for each in members]

    def walk(self) -> Iterator["Shape"]:
        yield self
        for member in self.members:
            yield from member.walk()

    @cached_property
    def box(self) -> Box:
        frame = child(self._settings, "{*}xfrm")
        if frame is None and self._base_shape:
            return self._base_shape.box
        corner, size = child(frame, A + "off"), child(frame, A + "ext")
        left, top = (integer(corner, name, units=_EMU) for name in "xy")
        return Box(left, top, *(integer(size, name, units=_EMU) for name in ("cx", "cy")))

    @property
    def grid_box(self) -> Box | None:
        """For a table, its box as its columns and rows set it, before its text makes any row taller."""
        if self._table is None:
            return None
        columns, rows = self._table.iterfind(f"{A}tblGrid/{A}gridCol"), self._table.iterchildren(A + "tr")
        return self.box._replace(
            width=sum(integer(column, "w", units=_EMU) for column in columns),
            height=sum(integer(row, "h", units=_EMU) for row in rows),
        )

    @property
    def saved_by_impress(self) -> bool:
        return self._page.deck.saved_by_impress

    @property
    def fitted(self) -> tuple[str, ...]:
        """The dimensions that Impress has fitted to the text. They depend on which fonts are installed."""
        if self.members:
            return min((member.fitted for member in self.members), key=len)
        body = child(child(self._element, P + "txBody"), A + "bodyPr")
        if body is None or child(body, A + "spAutoFit") is None or not self.saved_by_impress:
            return ()
        return ("width", "height") if body.get("wrap") == "none" else ("height",)

    @property
    def picture(self) -> bytes | None:
        """The bytes of the picture that the shape shows or is filled with, if any."""
        fill = (
            child(self._settings, A + "blipFill") if self.takes_text else child(self._element, P + "blipFill")
        )
        blip = child(fill, A + "blip")
        if blip is None or not blip.get(RELATIONSHIP + "embed"):
            return None
        return self._page.part.follow(blip, "embed").read()

    @cached_property
    def paragraphs(self) -> list[Paragraph]:
        return paragraphs(child(self._element, P + "txBody"), self._inheritance(self._layers))

    @property
    def text(self) -> str:
        return "\n".join(paragraph.text for paragraph in self.paragraphs)

    @property
    def _table(self) -> Element | None:
        return child(child(child(self._element, A + "graphic"), A + "graphicData"), A + "tbl")

    @cached_property
    def table(self) -> list[list[list[Paragraph]]] | None:
        """The rows of cells, if it is a table."""
        if (table := self._table) is None:
            return None
        styled = table.find(f"{A}tblPr/{A}tableStyleId") is not None
        inheritance = self._inheritance([{"color": None, "bold": None} if styled else None])
        return [
            [paragraphs(child(cell, A + "txBody"), inheritance) for cell in row.iterchildren(A + "tc")]
            for row in table.iterchildren(A + "tr")
        ]

    def _inheritance(self, layers: list[Element | Format | None]) -> Inheritance:
        defaults = child(self._page.deck.part.root, P + "defaultTextStyle")
        return Inheritance(self._page.theme, self._page.roles, [defaults, *layers])

    @cached_property
    def _layers(self) -> list[Element | Format | None]:
        layers: list[Element | Format | None] = []
        if self._base_shape:
            layers += self._base_shape._layers
        elif self.placeholder is not None:
            styles = child(self._page.lineage[-1].part.root, P + "txStyles")
            layers.append(child(styles, P + _MASTER_STYLES.get(self._role, "otherStyle")))
        font = child(child(self._element, P + "style"), A + "fontRef")
        if color := self._page.theme.color(font, self._page.roles):
            layers.append({"color": color})
        return [*layers, child(child(self._element, P + "txBody"), A + "lstStyle")]

    @property
    def _role(self) -> str:
        return "" if self.placeholder is None else _ON_MASTER.get(self.placeholder.get("type", ""), "body")

    @cached_property
    def _base_shape(self) -> "Shape | None":
        """The placeholder of the layout or the master that this one is based on."""
        if self.placeholder is None:
            return None
        index = self.placeholder.get("idx", "0")
        for page in self._page.lineage[1:]:
            alike = [shape for shape in page.shapes if shape._role == self._role]
            for shape in alike:
                if shape.placeholder is not None and shape.placeholder.get("idx", "0") == index:
                    return shape
            if alike:
                return alike[0]
        return None
