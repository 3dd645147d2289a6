"""XML and HTML from files that are not trusted: no entities, no network, and a bounded size."""

from pathlib import Path
from typing import cast

from lxml import etree

from osw_evaluator.formats.text import MAX_TEXT_BYTES
from osw_evaluator.judgement import UnreadableError

Element = etree._Element
Units = dict[str, float]
"""What one of each unit, such as "pt" or "%", is worth as a bare number."""

# A tree takes about ten times the room of its text.
MAX_XML_BYTES = 96 * 2**20


class _Parser(etree.XMLParser):
    """A parser that remembers its file, so that an error deep in the tree can name that file."""

    path: Path


def parse_xml(path: Path, data: bytes) -> Element:
    """The root of `data`, which is the file `path` or a part of it."""
    if len(data) > MAX_XML_BYTES:
        raise UnreadableError(path, f"holds more than {MAX_XML_BYTES // 2**20} MiB of XML in one piece")
    parser = _Parser(
        resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True, collect_ids=False
    )
    parser.path = path
    try:
        return etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        problem = f"is not well-formed XML ({error.msg})" if data else "is empty"
        raise UnreadableError(path, problem) from error


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def malformed(element: Element, problem: str) -> UnreadableError:
    """The error for an element that breaks its format's rules."""
    path = cast(_Parser, element.getroottree().parser).path
    return UnreadableError(path, f"is damaged (its <{local_name(element)}> {problem})")


def child(element: Element | None, tag: str) -> Element | None:
    """The first child with this tag. Several times faster than `find`, which takes a path."""
    return None if element is None else next(element.iterchildren(tag), None)


def required(element: Element, path: str) -> Element:
    found = element.find(path)
    if found is None:
        raise malformed(element, f"has no {path.replace('{*}', '')}")
    return found


def attribute(element: Element | None, path: str, name: str = "val") -> str | None:
    """An attribute of the first element at `path`, if there is one."""
    found = None if element is None else element.find(path)
    return None if found is None else found.get(name)


def number(element: Element | None, name: str, default: float = 0, units: Units | None = None) -> float:
    """An attribute's number, which may end in one of `units`. Raises UnreadableError if it is no number."""
    text = None if element is None else element.get(name)
    if element is None or text is None:
        return default
    digits, scale = text, 1.0
    for unit, size in (units or {}).items():
        if text.endswith(unit):
            digits, scale = text.removesuffix(unit), size
    try:
        value = float(digits) * scale
    except ValueError:
        value = float("nan")
    if not abs(value) < 1e18:
        raise malformed(element, f"has {text!r} for a number")
    return value


def integer(element: Element | None, name: str, default: int = 0, units: Units | None = None) -> int:
    return round(number(element, name, default, units))


def lengths(per_point: int) -> Units:
    """Return the size of each unit of length, for an attribute whose bare numbers are `per_point` a point."""
    points = {"pt": 1, "pc": 12, "pi": 12, "in": 72, "cm": 72 / 2.54, "mm": 72 / 25.4}
    return {unit: size * per_point for unit, size in points.items()}


def flag(element: Element | None, name: str, default: bool = False) -> bool:
    text = None if element is None else element.get(name)
    return default if text is None else text in ("1", "true", "on")


def parse_html(path: Path, data: bytes) -> Element:
    """Parse `data`, which is the file `path` or a part of it. A page with no elements gives an empty root."""
    if len(data) > MAX_TEXT_BYTES:
        raise UnreadableError(path, f"holds a page of more than {MAX_TEXT_BYTES // 2**20} MiB")
    parser = etree.HTMLParser(encoding="utf-8", no_network=True, collect_ids=False)
    root: Element | None = etree.fromstring(data.removeprefix(b"\xef\xbb\xbf") or b" ", parser)
    return etree.Element("html") if root is None else root
