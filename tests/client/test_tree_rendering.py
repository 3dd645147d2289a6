"""What the client makes of a tree, which may be anything that a guest sends."""

from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from PIL import Image

from osw.errors import UnavailableError
from osw.tree import NAMESPACES, mark, to_table, to_xml, walk
from osw.tree.stream import reassemble
from osw.v1.accessibility_pb2 import Node, Tree, WatchTreeResponse
from osw.v1.geometry_pb2 import Box
from tests.support.trees import linearise

USABLE = ["enabled", "showing", "visible"]
texts = st.text(
    st.one_of(st.sampled_from("<>&\"' \t\r\n\x00\x1b\ufffe:-_1a"), st.characters(codec="utf-8")), max_size=6
)
numbers = st.integers(-1, 3)
nodes = st.builds(
    Node,
    id=st.integers(0, 5),
    children=st.lists(st.integers(0, 7), max_size=5),
    role=st.sampled_from(["push button", "document web", "panel", "table cell", "xml"]) | texts,
    name=texts,
    text=texts,
    states=st.just(USABLE) | st.lists(st.sampled_from(USABLE) | texts, max_size=5),
    attributes=st.dictionaries(texts, texts, max_size=3),
    box=st.none() | st.builds(Box, x=numbers, y=numbers, width=numbers, height=numbers),
    value=st.none() | st.builds(Node.Value, current=st.floats()),
    actions=st.lists(st.builds(Node.Action, name=texts, description=texts), max_size=3),
)
trees = st.builds(Tree, nodes=st.lists(nodes, max_size=8), unresponsive=st.lists(texts, max_size=2))


@given(trees)
def test_any_tree_gives_valid_xml_and_the_table_that_an_agent_would_make_of_it(tree):
    xml = to_xml(tree)
    assert len(list(etree.fromstring(xml).iter())) == max(1, len(list(walk(tree))))
    assert to_table(tree) == linearise(xml)


def test_cycles_repeats_and_missing_children_are_passed_over():
    tree = Tree(
        nodes=[Node(id=1, children=[2, 9, 2, 3]), Node(id=2, children=[1, 3]), Node(id=3), Node(id=4)]
    )
    assert [(depth, node.id) for depth, node in walk(tree)] == [(0, 1), (1, 2), (2, 3)]


def test_a_bottomless_tree_gives_xml_that_lxml_accepts():
    tree = Tree(nodes=[Node(id=number, role="panel", children=[number + 1]) for number in range(60_000)])
    assert len(list(etree.fromstring(to_xml(tree)).iter())) == 201


def test_xml_has_osworlds_names():
    slider = Node(
        id=2,
        role="spin button",
        name="Size",
        text="12",
        states=["multi_line"],
        attributes={"class": "wide"},
        box=Box(x=1, y=2, width=3, height=4),
        value=Node.Value(current=0, maximum=99),
        actions=[Node.Action(name="press down", description="Less", key_binding="<Alt>d")],
        image=True,
    )
    root = ElementTree.fromstring(
        to_xml(Tree(nodes=[Node(id=1, role="desktop frame", children=[2]), slider]))
    )
    prefixes = {f"{{{uri}": f"{prefix}:" for prefix, uri in NAMESPACES.items()} | {"": ""}
    found = {
        prefixes[key.rpartition("}")[0]] + key.rpartition("}")[2]: value for key, value in root[0].items()
    }
    assert (root.tag, root[0].tag, root[0].text) == ("desktop-frame", "spin-button", "12")
    assert found == {
        "name": "Size",
        "st:multi_line": "true",
        "attr:class": "wide",
        "cp:screencoord": "(1, 2)",
        "cp:size": "(3, 4)",
        "val:value": "0.0",
        "val:max": "99.0",
        "act:press-down_desc": "Less",
        "act:press-down_kb": "<Alt>d",
        "image": "true",
    }


def test_marks_number_what_is_drawn_and_on_the_screen():
    picture = Image.new("RGB", (200, 100), "white")
    picture.putpixel((120, 50), (0, 0, 0))
    boxes = {"blank": (0, 0, 50, 50), "drawn": (100, 20, 60, 60), "outside": (500, 0, 2**31 - 1, 9)}
    buttons = [
        Node(id=number, role="push button", name=name, states=USABLE, box=Box(x=x, y=y, width=w, height=h))
        for number, (name, (x, y, w, h)) in enumerate(boxes.items(), 1)
    ]
    marked = mark(picture, Tree(nodes=[Node(children=[1, 2, 3]), *buttons]))
    assert marked.legend == 'index\ttag\tname\ttext\n1\tpush-button\tdrawn\t""'
    assert marked.centre(1) == (130, 50)
    assert (marked.image.getpixel((130, 20)), picture.getpixel((130, 20))) == ((255, 0, 0), (255, 255, 255))
    with pytest.raises(IndexError, match="no mark 0"):
        marked.centre(0)


def test_changes_are_applied_in_document_order():
    key = Tree(nodes=[Node(id=1, children=[2, 3]), Node(id=2), Node(id=3)])
    change = Tree(nodes=[Node(id=4), Node(id=1, children=[4, 3])], truncated=True)
    *_, last = reassemble(
        [WatchTreeResponse(key_frame=True, tree=key), WatchTreeResponse(tree=change, removed=[2])]
    )
    assert last.tree == Tree(nodes=[Node(id=1, children=[4, 3]), Node(id=4), Node(id=3)], truncated=True)


def test_a_change_without_its_key_frame_is_refused():
    key = WatchTreeResponse(key_frame=True, epoch=1, tree=Tree(nodes=[Node(id=1)]))
    with pytest.raises(UnavailableError, match="never sent"):
        list(reassemble([key, WatchTreeResponse(epoch=2)]))
