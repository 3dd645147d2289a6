"""Reading one accessible object, and keeping what was read."""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b

from osw.v1.accessibility_pb2 import Node, Tree
from osw_guest.tree import atspi
from osw_guest.tree.area import Rect, View, intersection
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
        *("_data", "_linked", "_view", "box", "children", "drawn", "id", "interfaces", "is_popover"),
        *("node", "on", "reported", "role", "showing", "states", "truncated", "views"),
    )

    def __init__(self, identity: int, on: bytes) -> None:
        self.id, self.on = identity, on
        self.states = 0
        self.role = ""
        self.interfaces: frozenset[str] = frozenset()
        self.is_popover = False
        self.reported: Rect | None = None  # Its box in the application's own coordinates.
        self.box: Rect | None = None  # The same on the screen. `place` sets this and the next two.
        self.drawn: Rect | None = None  # The part of that box which is in view.
        self.showing = False
        self.children: Sequence[str] = ()
        self.node: Node | None = None
        self.truncated = False
        self.views: tuple[View, View] | None = None  # The view that it was placed in, and the one inside it.
        self._view: View | None = None
        self._linked: Sequence[int] | None = None
        self._data = b""

    def identify(self) -> Job[None]:
        """Learn what kind of object it is."""
        role, interfaces = yield [(self.on, atspi.GET_ROLE), (self.on, atspi.GET_INTERFACES)]
        self.role, self.interfaces = atspi.role(role), atspi.interfaces(interfaces)
        if not self.role:
            (name,) = yield [(self.on, atspi.GET_ROLE_NAME)]
            self.role = atspi.text(name) or "unknown"

    def describe(self, extents: wire.Method) -> Job[None]:
        """Read its name, attributes, text, value and actions, and its box with the given call."""
        has = self.interfaces
        questions = [atspi.GET_NAME, atspi.GET_ATTRIBUTES]
        if "Component" in has and self.states & atspi.ON_SCREEN == atspi.ON_SCREEN:
            questions.append(extents)
        if "Text" in has:
            questions.append(atspi.GET_TEXT)
        if "Value" in has:
            questions += [atspi.GET_VALUE, *atspi.GET_RANGE]
        if "Action" in has:
            questions.append(atspi.GET_ACTION_COUNT)
        answers = dict(zip(questions, (yield [(self.on, what) for what in questions]), strict=True))
        node = self.record(atspi.name(answers[atspi.GET_NAME]), answers, answers.get(extents, b""))
        for index in range(min(atspi.count(answers.get(atspi.GET_ACTION_COUNT, b"")), _MAX_ACTIONS)):
            name, description, keys = map(atspi.text, (yield [(self.on, q) for q in atspi.get_action(index)]))
            node.actions.add(name=name, description=description, key_binding=keys)

    def record(self, name: str, answers: dict[wire.Method, bytes], extents: bytes) -> Node:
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
        box = atspi.extents(extents)
        # A negative size says that the application does not know.
        self.reported, self._view = box if box and box[2] >= 0 and box[3] >= 0 else None, None
        return node

    @property
    def is_widget(self) -> bool:
        """Whether GTK, rather than the application, says where it is."""
        return self.node is not None and "toolkit" in self.node.attributes

    def place(self, view: View) -> None:
        """Give the node the part of its box that is in view. With no such part, it is not showing."""
        if view == self._view or not (node := self.node) or not self.states & atspi.SHOWING:
            return
        placed_before, self._view, self._linked = self._view is not None, view, None
        self.box = box = self.reported and view.coordinates.to_screen(self.reported)
        self.drawn = drawn = box and view.clip and intersection(box, view.clip)
        self.showing = bool(drawn if box else view.clip)
        if drawn:
            place = node.box
            place.x, place.y, place.width, place.height = drawn
        else:
            node.ClearField("box")
        if placed_before or not self.showing:
            node.states[:] = atspi.state_names(self.states if self.showing else self.states & ~atspi.SHOWING)

    def encode(self, children: Sequence[int] = ()) -> bytes:
        """The node with these children, as `encoded` gives it."""
        if self.node and children != self._linked:
            self.node.children[:] = self._linked = children
            self._data = encoded(self.node)
        return self._data


@lru_cache(64)
def _attributes(body: bytes) -> dict[str, str]:
    return {key: value for key, value in wire.struct_array(body, 2) if key}
