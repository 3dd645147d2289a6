"""The table that OSWorld's agents make of the XML and put in their prompts."""

from collections.abc import Iterator

from osw.tree.walk import walk
from osw.tree.xml import tag_of, writable
from osw.v1.accessibility_pb2 import Node, Tree

_HEADER = "tag\tname\ttext\tclass\tdescription\tposition (top-left x&y)\tsize (w&h)"
_TAG_ENDINGS = (
    *("item", "button", "heading", "label", "scrollbar", "searchbox"),
    *("textbox", "link", "tabelement", "textfield", "textarea", "menu"),
)
_TAGS = {
    *("alert", "canvas", "check-box", "combo-box", "entry", "icon", "image", "paragraph"),
    *("scroll-bar", "section", "slider", "static", "table-cell", "terminal", "text"),
}
_USABLE = {"enabled", "editable", "expandable", "checkable"}


def listed(tree: Tree, *, images: bool = False) -> Iterator[Node]:
    """Yield the nodes that OSWorld shows an agent, and with `images` also pictures that have no name."""
    for _, node in walk(tree):
        tag, box = tag_of(node.role), node.box
        if (
            (tag in _TAGS or tag.endswith(_TAG_ENDINGS) or tag.startswith("document"))
            and min(box.x, box.y) >= 0
            and min(box.width, box.height) > 0
            and (states := set(node.states)) >= {"showing", "visible"}
            and not states.isdisjoint(_USABLE)
            and (writable(node.name) or writable(node.text) or (images and node.image))
        ):
            yield node


def describe(node: Node) -> str:
    """Return a node's tag, name and text, separated by tabs."""
    text = writable(node.text)
    if not text or '"' in text:
        text = '"' + text.replace('"', '""') + '"'
    return f"{tag_of(node.role)}\t{writable(node.name)}\t{text}"


def to_table(tree: Tree) -> str:
    """Return the tree as OSWorld's linearised table. As there, `class` and `description` are empty."""
    rows = [_HEADER]
    for node in listed(tree):
        box = node.box
        rows.append(f"{describe(node)}\t\t\t({box.x}, {box.y})\t({box.width}, {box.height})")
    return "\n".join(rows)
