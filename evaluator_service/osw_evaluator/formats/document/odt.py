"""OpenDocument text. The words come straight from its XML, which is fast; odfpy reads the styles."""

from collections.abc import Iterator
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any

from osw_evaluator.formats.xml import Element, integer, parse_xml
from osw_evaluator.formats.zipped import Container, damage_as_unreadable
from osw_evaluator.judgement import UnreadableError

_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}table"
_PARAGRAPHS = (_TEXT + "p", _TEXT + "h")
_CHARACTERS = {_TEXT + "tab": "\t", _TEXT + "line-break": "\n"}
_MAX_SPACES = 1000


class Odt:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._container = Container(path, "an odt document")
        body = parse_xml(path, self._container.read("content.xml")).find("{*}body/{*}text")
        if body is None:
            raise UnreadableError(path, "is not an odt document")
        for deleted in body.findall(_TEXT + "tracked-changes"):
            body.remove(deleted)
        self._body = body

    @property
    def texts(self) -> list[str]:
        """The text of each paragraph and heading outside tables."""
        return [_text(each) for each in self._body.iter(*_PARAGRAPHS) if each not in self._in_tables]

    @property
    def table_texts(self) -> list[str]:
        return [_text(each) for each in self._in_tables]

    @property
    def table_count(self) -> int:
        return sum(1 for _ in self._body.iter(_TABLE))

    @cached_property
    def _in_tables(self) -> dict[Element, None]:
        return dict.fromkeys(each for table in self._body.iter(_TABLE) for each in table.iter(*_PARAGRAPHS))

    @cached_property
    def highlights(self) -> list[tuple[str, str]]:
        """Each stretch of text that has a background, with that colour as #rrggbb."""
        from odf.namespaces import FONS, STYLENS, TEXTNS

        document = self._load()
        styles = {
            (style.getAttrNS(STYLENS, "family"), style.getAttrNS(STYLENS, "name")): style
            for style in (*document.styles.childNodes, *document.automaticstyles.childNodes)
            if style.tagName == "style:style"
        }

        def background(family: str, name: str | None) -> str | None:
            for _ in styles:  # No style has more ancestors than there are styles.
                if not (style := styles.get((family, name))):
                    break
                for part in style.childNodes:
                    if part.tagName == "style:text-properties" and (
                        color := part.getAttrNS(FONS, "background-color")
                    ):
                        return str(color).lower()
                name = style.getAttrNS(STYLENS, "parent-style-name")
            return None

        def walk(element: Any, color: str) -> Iterator[tuple[str, str]]:
            if element.tagName in ("text:p", "text:h"):
                color = background("paragraph", element.getAttrNS(TEXTNS, "style-name")) or "transparent"
            elif element.tagName == "text:span":
                color = background("text", element.getAttrNS(TEXTNS, "style-name")) or color
            for node in element.childNodes:
                if node.nodeType == node.ELEMENT_NODE and node.tagName != "text:tracked-changes":
                    yield from walk(node, color)
                if color != "transparent" and node.tagName in ("Text", "text:s", "text:tab"):
                    yield str(node) or " ", color

        return [*walk(document.body, "transparent"), *walk(document.masterstyles, "transparent")]

    def _load(self) -> Any:
        from xml.sax import SAXException

        from odf.opendocument import load

        # odfpy prints a part that it cannot parse and carries on without it.
        for name in ("styles.xml", "meta.xml", "settings.xml"):
            if name in self._container:
                parse_xml(self.path, self._container.read(name))
        try:
            with damage_as_unreadable(self.path):
                return load(BytesIO(self._container.content))
        except (AssertionError, AttributeError, KeyError, ValueError, SAXException) as error:
            raise UnreadableError(self.path, f"is damaged ({error})") from error


def _text(element: Element) -> str:
    text = element.text or ""
    for part in element:
        tag = str(part.tag)
        if tag == _TEXT + "s":
            text += " " * min(integer(part, _TEXT + "c", 1), _MAX_SPACES)
        elif tag in _CHARACTERS:
            text += _CHARACTERS[tag]
        elif tag.startswith(_TEXT) and tag != _TEXT + "note":  # Notes and frames have their own paragraphs.
            text += _text(part)
        text += part.tail or ""
    return text
