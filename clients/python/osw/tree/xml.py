"""The XML that OSWorld's server gives, which its agents and its tasks' selectors depend on."""

import re
from functools import lru_cache

from osw.tree.walk import walk
from osw.v1.accessibility_pb2 import Node, Tree

NAMESPACES = {
    prefix: f"https://accessibility.ubuntu.example.org/ns/{path}"
    for prefix, path in {
        "st": "state",
        "attr": "attributes",
        "cp": "component",
        "doc": "document",
        "docattr": "document/attributes",
        "txt": "text",
        "val": "value",
        "act": "action",
    }.items()
}
"""The XML's namespaces by prefix, for XPath and ElementTree."""
_DECLARATIONS = "".join(f' xmlns:{prefix}="{uri}"' for prefix, uri in NAMESPACES.items())
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")  # XML cannot hold these, even escaped.
_NOT_IN_NAME = re.compile(r"[^A-Za-z0-9_.-]")
_ENTITIES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
)
_VALUE_NAMES = {"current": "value", "minimum": "min", "maximum": "max", "step": "step"}
_MAX_NAME = 100
_MAX_CACHED_BYTES = 1024


def to_xml(tree: Tree) -> str:
    """Return the tree as OSWorld's XML. The root has `truncated` and `unresponsive` when they apply."""
    parts: list[str] = []
    ends: list[str] = []
    for depth, node in walk(tree) if tree.nodes else [(0, Node(role="desktop frame"))]:
        while len(ends) > depth:
            parts.append(ends.pop())
        serialized = node.SerializeToString()
        start, end = _cached_element(serialized) if len(serialized) <= _MAX_CACHED_BYTES else _element(node)
        parts.append(start)
        ends.append(end)
    parts[0] = parts[0].replace(" ", _root_attributes(tree) + " ", 1)
    return "".join(parts + ends[::-1])


def tag_of(role: str) -> str:
    """Return the name of the XML element for a role."""
    return _xml_name(role.strip() or "unknown")


def writable(text: str) -> str:
    """Return the text without the characters that XML cannot hold."""
    return _UNWRITABLE.sub("", text)


def _root_attributes(tree: Tree) -> str:
    truncated = ' truncated="true"' if tree.truncated else ""
    silent = f' unresponsive="{_escape(", ".join(tree.unresponsive))}"' if tree.unresponsive else ""
    return _DECLARATIONS + truncated + silent


@lru_cache(8192)
def _cached_element(serialized: bytes) -> tuple[str, str]:
    """Few nodes change in a step, and rendering all of them again would take longer than reading the tree."""
    return _element(Node.FromString(serialized))


def _element(node: Node) -> tuple[str, str]:
    """Return the XML that comes before a node's children, and the XML that comes after them."""
    found = {"name": node.name} | {f"st:{_xml_name(state)}": "true" for state in node.states}
    found |= {f"attr:{_xml_name(key)}": value for key, value in sorted(node.attributes.items()) if key}
    found |= {flag: "true" for flag in ("image", "selection") if getattr(node, flag)}
    for action in node.actions:
        found[f"act:{_xml_name(action.name + '_desc')}"] = action.description
        found[f"act:{_xml_name(action.name + '_kb')}"] = action.key_binding
    if node.HasField("box"):
        box = node.box
        found |= {"cp:screencoord": f"({box.x}, {box.y})", "cp:size": f"({box.width}, {box.height})"}
    found |= {f"val:{_VALUE_NAMES[field.name]}": str(number) for field, number in node.value.ListFields()}
    tag = tag_of(node.role)
    attributes = "".join(f' {name}="{_escape(value)}"' for name, value in found.items())
    return f"<{tag}{attributes}>{_escape(node.text)}", f"</{tag}>"


def _xml_name(name: str) -> str:
    name = _NOT_IN_NAME.sub("-", name[:_MAX_NAME])
    return name if name[:1].isalpha() else "_" + name.removeprefix("_")


def _escape(text: str) -> str:
    return writable(text).translate(_ENTITIES)
