"""Reading one accessible object, and keeping what was read."""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b

from osw.v1.accessibility_pb2 import Node, Tree
from osw_guest.tree import atspi
from osw_guest.tree.area import Rect, Shift, shifted
from osw_guest.tree.dbus import wire
from osw_guest.tree.dbus.connection import Job
from osw_guest.tree.limits import MAX_TEXT

_MAX_ACTIONS = 64


def node_id(name: str) -> int:
    """An id that is the same in every read of an object, and small enough for JavaScript."""
    return int.from_bytes(blake2b(name.encode(), digest_size=8).digest()) >> 11


def encoded(node: Node) -> bytes:
    """Serialize a tree of one node. Concatenated, such trees parse as one tree with all the nodes."""
    return Tree(nodes=[node]).SerializeToString()


class Entry:
    """One object. If it is not showing, only its states and children are known until `describe` runs."""

    __slots__ = (
        "_data",
        "_linked",
        "box",
        "children",
        "id",
        "interfaces",
        "node",
        "on",
        "role",
        "states",
        "truncated",
    )

    def __init__(self, identity: int, on: bytes) -> None:
        self.id, self.on = identity, on
        self.states = 0
        self.role = ""
        self.interfaces: frozenset[str] = frozenset()
        self.box: Rect | None = None
        self.children: Sequence[str] = ()
        self.node: Node | None = None
        self.truncated = False
        self._linked: Sequence[int] | None = None
        self._data = b""

    def identify(self) -> Job[None]:
        """Learn what kind of object it is."""
        role, interfaces = yield [(self.on, atspi.GET_ROLE), (self.on, atspi.GET_INTERFACES)]
        self.role, self.interfaces = atspi.role(role), atspi.interfaces(interfaces)
        if not self.role:
            (name,) = yield [(self.on, atspi.GET_ROLE_NAME)]
            self.role = atspi.text(name) or "unknown"

    def describe(self, shift: Shift = (0, 0)) -> Job[None]:
        """Read its name, attributes, box, text, value and actions."""
        has = self.interfaces
        questions = [atspi.GET_NAME, atspi.GET_ATTRIBUTES]
        if "Component" in has and self.states & atspi.ON_SCREEN == atspi.ON_SCREEN:
            questions.append(atspi.GET_EXTENTS)
        if "Text" in has:
            questions.append(atspi.GET_TEXT)
        if "Value" in has:
            questions += [atspi.GET_VALUE, *atspi.GET_RANGE]
        if "Action" in has:
            questions.append(atspi.GET_ACTION_COUNT)
        answers = dict(zip(questions, (yield [(self.on, what) for what in questions]), strict=True))
        node = self.record(atspi.name(answers[atspi.GET_NAME]), answers, shift)
        for index in range(min(atspi.count(answers.get(atspi.GET_ACTION_COUNT, b"")), _MAX_ACTIONS)):
            name, description, keys = map(atspi.text, (yield [(self.on, q) for q in atspi.get_action(index)]))
            node.actions.add(name=name, description=description, key_binding=keys)

    def record(self, name: str, answers: dict[wire.Method, bytes], shift: Shift) -> Node:
        """Make the node out of the replies to calls."""
        has, text = self.interfaces, atspi.text(answers.get(atspi.GET_TEXT, b""))
        node = Node(
            id=self.id,
            role=self.role,
            name=name,
            text=text[-MAX_TEXT:],
            states=atspi.state_names(self.states),
            attributes=_attributes(answers[atspi.GET_ATTRIBUTES]),
            image="Image" in has,
            selection="Selection" in has,
        )
        if "Value" in has:
            numbers = (atspi.number(answers[what]) for what in (atspi.GET_VALUE, *atspi.GET_RANGE))
            for field, number in zip(("current", "minimum", "maximum", "step"), numbers, strict=True):
                if number is not None:
                    setattr(node.value, field, number)
        self.node, self.truncated, self._linked = node, len(text) > MAX_TEXT, None
        self.box = atspi.extents(answers.get(atspi.GET_EXTENTS, b""))
        self.move(shift)
        return node

    @property
    def is_widget(self) -> bool:
        """Whether GTK, rather than the application, says where it is."""
        return self.node is not None and "toolkit" in self.node.attributes

    def move(self, shift: Shift) -> None:
        """Correct the box that it has just reported."""
        if self.node and (box := self.corrected(self.box, shift)):
            place = self.node.box
            place.x, place.y, place.width, place.height = self.box = box

    def corrected(self, reported: Rect | None, shift: Shift) -> Rect | None:
        return shifted(reported, shift) if any(shift) and not self.is_widget else reported

    def encode(self, children: Sequence[int] = ()) -> bytes:
        """The node with these children, as `encoded` gives it."""
        if self.node and children != self._linked:
            self.node.children[:] = self._linked = children
            self._data = encoded(self.node)
        return self._data


@lru_cache(64)
def _attributes(body: bytes) -> dict[str, str]:
    return {key: value for key, value in wire.struct_array(body, 2) if key}
