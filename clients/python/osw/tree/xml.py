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
_DECLARATIONS = "".join(f' xmlns:{prefix}="{uri}"' for prefix, uri in NAMESPACES.items())
_ILLEGAL = "\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff"  # XML 1.0 cannot hold these, even escaped.
_UNWRITABLE = re.compile(f"[{_ILLEGAL}]")
_SPECIAL = re.compile(f'[{_ILLEGAL}&<>"\t\n\r]')
_ENTITIES = {
    "&": "&amp;",
    "<": "&lt;",
    ">": "&gt;",
    '"': "&quot;",
    "\t": "&#9;",
    "\n": "&#10;",
    "\r": "&#13;",
}
_VALUE_NAMES = {"current": "value", "minimum": "min", "maximum": "max", "step": "step"}
_MAX_NAME = 100
_MAX_REMEMBERED_BYTES = 1024


def to_xml(tree: Tree) -> str:
    """The tree as OSWorld's XML. The root carries `truncated` and `unresponsive` when they apply."""
    parts: list[str] = []
    ends: list[str] = []
    for depth, node in walk(tree):
        while len(ends) > depth:
            parts.append(ends.pop())
        if depth:
            data = node.SerializeToString()
            start, end = _remembered(data) if len(data) <= _MAX_REMEMBERED_BYTES else _tags(node)
        else:
            start, end = _tags(node, _root_attributes(tree))
        parts.append(start)
        ends.append(end)
    return "".join(parts + ends[::-1]) or "".join(_tags(Node(role="desktop frame"), _root_attributes(tree)))


@lru_cache(1024)
def tag_of(role: str) -> str:
    """The element's name for a role."""
    return _xml_name(role.strip() or "unknown")


def writable(text: str) -> str:
    """The text as it comes out of the XML again."""
    return _UNWRITABLE.sub("", text)


def _root_attributes(tree: Tree) -> str:
    truncated = ' truncated="true"' if tree.truncated else ""
    silent = f' unresponsive="{_escape(", ".join(tree.unresponsive))}"' if tree.unresponsive else ""
    return _DECLARATIONS + truncated + silent


@lru_cache(8192)
def _remembered(serialized: bytes) -> tuple[str, str]:
    """From one step to the next, few nodes change."""
    return _tags(Node.FromString(serialized))


def _tags(node: Node, extra: str = "") -> tuple[str, str]:
    """The element up to its children, and its end."""
    tag = tag_of(node.role)
    start = f'<{tag}{extra} name="{_escape(node.name)}"{_states(tuple(node.states))}'
    if attributes := node.attributes:
        start += _attributes({f"attr:{_xml_name(key)}": attributes[key] for key in sorted(attributes) if key})
    if node.HasField("box"):
        box = node.box
        start += f' cp:screencoord="({box.x}, {box.y})" cp:size="({box.width}, {box.height})"'
    if node.image:
        start += ' image="true"'
    if node.selection:
        start += ' selection="true"'
    if node.HasField("value"):
        start += _value(node.value.SerializeToString())
    if node.actions:
        named = {}
        for action in node.actions:
            named[f"act:{_xml_name(action.name + '_desc')}"] = action.description
            named[f"act:{_xml_name(action.name + '_kb')}"] = action.key_binding
        start += _attributes(named)
    return f"{start}>{_escape(node.text)}", f"</{tag}>"


@lru_cache(256)
def _states(states: tuple[str, ...]) -> str:
    return _attributes({f"st:{_xml_name(state)}": "true" for state in states})


@lru_cache(256)
def _value(serialized: bytes) -> str:
    numbers = Node.Value.FromString(serialized).ListFields()
    return "".join([f' val:{_VALUE_NAMES[field.name]}="{number}"' for field, number in numbers])


def _attributes(values: dict[str, str]) -> str:
    return "".join([f' {name}="{_escape(value)}"' for name, value in values.items()])


def _xml_name(name: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_.-]", "-", name[:_MAX_NAME])
    return name if name[:1].isalpha() else "_" + name.removeprefix("_")


def _escape(text: str) -> str:
    return _SPECIAL.sub(_entity, text)


def _entity(match: re.Match[str]) -> str:
    return _ENTITIES.get(match[0], "")
