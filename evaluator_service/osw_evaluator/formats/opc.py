"""Office Open XML packages (xlsx, docx, pptx): parts, and the relationships that lead to them."""

import posixpath
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from osw_evaluator.formats.xml import Element, local_name, malformed, parse_xml
from osw_evaluator.formats.zipped import Container
from osw_evaluator.judgement import UnreadableError

RELATIONSHIP = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"

# Strict Open XML has the same elements as the usual kind, in namespaces of its own.
_STRICT = b"http://purl.oclc.org/ooxml/"
_STRICT_NAMESPACE = re.compile(rb"""(xmlns(?::[\w.-]+)?\s*=\s*["'])%s(\w+)/""" % re.escape(_STRICT))
_USUAL_NAMESPACE = rb"\1http://schemas.openxmlformats.org/\2/2006/"


@dataclass(frozen=True)
class Link:
    """A relationship. `kind` is the last word of its type; `target` is a part's name, or else a URL."""

    kind: str
    target: str
    external: bool


class Part:
    """One member of a package. It is read and parsed at most once, when first needed."""

    def __init__(self, container: Container, name: str, known: dict[str, "Part"]) -> None:
        self.container = container
        self.name = name
        self._known = known

    def read(self) -> bytes:
        return self.container.read(self.name)

    @cached_property
    def root(self) -> Element:
        return self.parse(self.read())

    def parse(self, xml: bytes) -> Element:
        """Parse this part's XML, or a shortened copy of it. Strict namespaces become the usual ones."""
        if _STRICT in xml:
            xml = _STRICT_NAMESPACE.sub(_USUAL_NAMESPACE, xml)
        return parse_xml(self.container.path, xml)

    @cached_property
    def links(self) -> dict[str, Link]:
        folder, file = posixpath.split(self.name.replace("\\", "/"))
        name = posixpath.join(folder, "_rels", f"{file}.rels")
        if not self.container.spelling(name):
            return {}
        links = {}
        for entry in self._part(name).root:
            target, external = entry.get("Target", ""), entry.get("TargetMode") == "External"
            if not external:
                target = posixpath.normpath(posixpath.join(folder, target)).lstrip("/")
            links[entry.get("Id", "")] = Link(entry.get("Type", "").rpartition("/")[2], target, external)
        return links

    def link(self, element: Element, name: str = "id") -> Link:
        """The relationship that an attribute of one of this part's elements names."""
        link = self.links.get(element.get(RELATIONSHIP + name, ""))
        if link is None:
            raise malformed(element, "refers to a part that is not there")
        return link

    def follow(self, element: Element, name: str = "id") -> "Part":
        return self._part(self.link(element, name).target)

    def all_related(self, kind: str) -> list["Part"]:
        links = self.links.values()
        return [self._part(link.target) for link in links if link.kind == kind and not link.external]

    def related(self, kind: str) -> "Part | None":
        return next(iter(self.all_related(kind)), None)

    def related_root(self, kind: str) -> Element | None:
        part = self.related(kind)
        return None if part is None else part.root

    def _part(self, name: str) -> "Part":
        if name not in self._known:
            stored = self.container.spelling(name) or self.container.spelling(unquote(name)) or name
            self._known[name] = Part(self.container, stored, self._known)
        return self._known[name]


def open_package(path: Path, kind: str, root: str) -> Part:
    """The part that a package starts from, whose root element must be called `root`."""
    part = Part(Container(path, kind), "", {}).related("officeDocument")
    if part is None or local_name(part.root) != root:
        raise UnreadableError(path, f"is not {kind}")
    return part
