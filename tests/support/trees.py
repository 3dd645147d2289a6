"""Finding nodes, and judging trees by other means than the code under test."""

import json
import re
from difflib import unified_diff
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree

from osw.scope import wait_for
from osw.tree import NAMESPACES, walk

KEPT_TAG = re.compile(
    "document.*|.*(item|button|heading|label|scrollbar|searchbox|textbox|link|tabelement|textfield|textarea|menu)"
    "|alert|canvas|check-box|combo-box|entry|icon|image|paragraph|scroll-bar|section|slider|static|table-cell"
    "|terminal|text"
)


def find(tree, role, name=None):
    return next((node for _, node in walk(tree) if node.role == role and name in (None, node.name)), None)


def wait_for_node(desktop, role, name=None):
    node = wait_for(lambda: find(desktop.tree(), role, name), 60, 0.1)
    assert node, f"no {role} named {name} appeared"
    return node


def rectangle(box):
    return box.x, box.y, box.x + box.width, box.y + box.height


def inside(inner, outer):
    """Whether one box has an area, and all of it lies in another."""
    (left, top, right, bottom), limits = rectangle(inner), rectangle(outer)
    return limits[0] <= left < right <= limits[2] and limits[1] <= top < bottom <= limits[3]


def agree(ours, theirs):
    """An application may change between the two reads, whereas a stale tree stays stale."""
    for _ in range(4):
        if (mine := ours()) == (other := theirs()):
            break
        print("reading again")
    lines = [each.splitlines() if isinstance(each, str) else list(map(str, each)) for each in (mine, other)]
    assert mine == other, "\n".join(islice(unified_diff(*lines, n=0), 40))


def assert_current(desktop):
    """The full tree takes nothing from earlier reads, and unlike `fresh` it mends nothing for later ones."""
    agree(lambda: showing_part(desktop.tree()), lambda: showing_part(desktop.tree(full=True)))


def centre(node):
    return node.box.x + node.box.width // 2, node.box.y + node.box.height // 2


def steady(text):
    """Without what changes by itself: Chromium puts a tab's use of memory in its name."""
    return re.sub(r" - (High m|M)emory usage - [\d.,]+ \w+", "", text)


def linearise(xml):
    """The table that an OSWorld agent makes of XML."""
    rows = ["tag\tname\ttext\tclass\tdescription\tposition (top-left x&y)\tsize (w&h)"]
    for element in ElementTree.fromstring(xml).iter():
        states = {
            key.partition("}")[2] for key in element.attrib if key.startswith(f"{{{NAMESPACES['st']}}}")
        }
        corner, size = (
            element.get(f"{{{NAMESPACES['cp']}}}{key}", "(-1, -1)") for key in ("screencoord", "size")
        )
        x, y, width, height = map(int, re.findall(r"-?\d+", corner + size))
        name, text = element.get("name"), element.text or ""
        if (
            KEPT_TAG.fullmatch(element.tag)
            and states >= {"showing", "visible"}
            and states & {"enabled", "editable", "expandable", "checkable"}
            and (name or text)
            and min(x, y, width - 1, height - 1) >= 0
        ):
            shown = '"{}"'.format(text.replace('"', '""')) if '"' in text or not text else text
            rows.append("\t".join([element.tag, name, shown, "", "", corner, size]))
    return "\n".join(rows)


def pyatspi_walks(desktop, times=1):
    """The stand-in for OSWorld: the `xml` of each walk, and the `seconds` that it took."""
    desktop.write("/tmp/pyatspi_walk.py", Path(__file__).with_name("pyatspi_walk.py").read_bytes())
    done = desktop.run(["python", "/tmp/pyatspi_walk.py"], stdin=b"\n" * times, timeout=280, max_output=2**28)
    assert done.code == 0, done.stderr.decode()
    return [json.loads(line) for line in done.stdout.splitlines()]


def showing_part(tree):
    """A line for each node that is showing or holds one that is, with all that is known of it."""
    lines, wanted_depth = [], 0
    for depth, node in reversed(list(walk(tree))):
        if "showing" in node.states or depth <= 1 or depth < wanted_depth:
            wanted_depth = depth
            facts = [(field.name, value) for field, value in node.ListFields() if field.name != "children"]
            facts = [(key, sorted(value.items()) if key == "attributes" else value) for key, value in facts]
            lines.append(steady(f"{depth} {facts}"))
    return lines[::-1]
