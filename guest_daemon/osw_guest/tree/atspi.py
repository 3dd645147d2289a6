"""AT-SPI's vocabulary: the calls that the reader makes, and what their replies mean."""

from functools import lru_cache
from struct import pack, unpack, unpack_from

from osw_guest.tree.area import Rect
from osw_guest.tree.dbus import wire

PREFIX = "org.a11y.atspi."
ROOT = "/org/a11y/atspi/accessible/root"
REGISTRY = PREFIX + "Registry"

# In the order of their numbers, spelled as libatspi and pyatspi do, which differs from ATK's spelling.
_ROLES = (  # noqa: SIM905
    "invalid, accelerator label, alert, animation, arrow, calendar, canvas, check box, check menu item, "
    "color chooser, column header, combo box, date editor, desktop icon, desktop frame, dial, dialog, "
    "directory pane, drawing area, file chooser, filler, focus traversable, font chooser, frame, "
    "glass pane, html container, icon, image, internal frame, label, layered pane, list, list item, menu,"
    " menu bar, menu item, option pane, page tab, page tab list, panel, password text, popup menu, "
    "progress bar, push button, radio button, radio menu item, root pane, row header, scroll bar, "
    "scroll pane, separator, slider, spin button, split pane, status bar, table, table cell, "
    "table column header, table row header, tearoff menu item, terminal, text, toggle button, tool bar, "
    "tool tip, tree, tree table, unknown, viewport, window, extended, header, footer, paragraph, ruler, "
    "application, autocomplete, editbar, embedded, entry, chart, caption, document frame, heading, page, "
    "section, redundant object, form, link, input method window, table row, tree item, "
    "document spreadsheet, document presentation, document text, document web, document email, comment, "
    "list box, grouping, image map, notification, info bar, level bar, title bar, block quote, audio, "
    "video, definition, article, landmark, log, marquee, math, rating, timer, static, math fraction, "
    "math root, subscript, superscript, description list, description term, description value, footnote, "
    "content deletion, content insertion, mark, suggestion, push button menu"
).split(", ")
_STATES = (  # noqa: SIM905
    "invalid, active, armed, busy, checked, collapsed, defunct, editable, enabled, expandable, expanded, "
    "focusable, focused, has_tooltip, horizontal, iconified, modal, multi_line, multiselectable, opaque, "
    "pressed, resizable, selectable, selected, sensitive, showing, single_line, stale, transient, "
    "vertical, visible, manages_descendants, indeterminate, required, truncated, animated, invalid_entry,"
    " supports_autocompletion, selectable_text, is_default, visited, checkable, has_popup, read_only"
).split(", ")

ACTIVE, EDITABLE, FOCUSED, SELECTED, SHOWING, VISIBLE = (
    1 << _STATES.index(name) for name in ("active", "editable", "focused", "selected", "showing", "visible")
)
ENABLED, SENSITIVE = (1 << _STATES.index(name) for name in ("enabled", "sensitive"))
ON_SCREEN = SHOWING | VISIBLE
IN_WINDOW = 1  # Asks for coordinates that are relative to the window. With 0 they are the screen's.
_LABELLED_BY = 2


def _method(interface: str, member: str, signature: str = "", *arguments: str | int | bytes) -> wire.Method:
    return wire.method(PREFIX + interface, member, signature, *arguments)


def _property(interface: str, name: str) -> wire.Method:
    # GetAll is not used, because it cannot report that one property failed, and Chromium's do fail.
    return wire.method("org.freedesktop.DBus.Properties", "Get", "ss", PREFIX + interface, name)


GET_ADDRESS = _method("Application", "GetApplicationBusAddress")
GET_TOOLKIT = [_property("Application", name) for name in ("ToolkitName", "Version")]
GET_STATE = _method("Accessible", "GetState")
GET_ROLE = _method("Accessible", "GetRole")
GET_ROLE_NAME = _method("Accessible", "GetRoleName")
GET_INTERFACES = _method("Accessible", "GetInterfaces")
GET_ATTRIBUTES = _method("Accessible", "GetAttributes")
GET_CHILDREN = _method("Accessible", "GetChildren")
GET_RELATIONS = _method("Accessible", "GetRelationSet")
GET_CHILD_COUNT = _property("Accessible", "ChildCount")
GET_NAME = _property("Accessible", "Name")
GET_COLUMN_COUNT = _property("Table", "NColumns")
GET_PARENT = _property("Accessible", "Parent")
GET_EXTENTS = _method("Component", "GetExtents", "u", 0)
GET_WINDOW_EXTENTS = _method("Component", "GetExtents", "u", IN_WINDOW)
GET_LAYER = _method("Component", "GetLayer")
GET_TEXT = _method("Text", "GetText", "ii", 0, -1)
GET_CHARACTER_COUNT = _property("Text", "CharacterCount")
# GetActions is not used, because Thunderbird answers it from a freed string, and aborts.
GET_ACTION_COUNT = _property("Action", "NActions")
GET_VALUE = _property("Value", "CurrentValue")
GET_RANGE = [_property("Value", name) for name in ("MinimumValue", "MaximumValue", "MinimumIncrement")]
# These take their arguments from `wire.with_numbers`.
GET_CELL = _method("Table", "GetAccessibleAt", "ii", 0, 0)
GET_AT_POINT = _method("Component", "GetAccessibleAtPoint", "iiu", 0, 0, 0)
GET_TEXT_EXTENTS = _method("Text", "GetRangeExtents", "iiu", 0, 0, 0)
CONTAINS = _method("Component", "Contains", "iiu", 0, 0, 0)
# The rule asks for all of one state, and of no attributes, roles or interfaces.
_SHOWING_RULE = pack("<IIIi I4xi Ii Ii I", 8, SHOWING, 0, 1, 0, 1, 0, 1, 0, 1, 0)
GET_SHOWING_CHILDREN, GET_SHOWING_DESCENDANTS = (
    _method("Collection", "GetMatches", "(aiia{ss}iaiiasib)uib", _SHOWING_RULE, 1, 0, deep) for deep in (0, 1)
)


@lru_cache(64)
def get_action(index: int) -> list[wire.Method]:
    return [
        _method("Action", member, "i", index) for member in ("GetName", "GetDescription", "GetKeyBinding")
    ]


def register_event(kind: str) -> wire.Method:
    return _method("Registry", "RegisterEvent", "s", kind)


# Each of these takes the body of a reply, which is empty if the call failed.


def states(body: bytes) -> int:
    return int.from_bytes(body[4:12], "little")


def unsigned(body: bytes) -> int:
    return int.from_bytes(body, "little")


def role(body: bytes) -> str:
    """Empty for a role that has no number, whose name must be asked for."""
    number = unsigned(body)
    return _ROLES[number] if number < len(_ROLES) and _ROLES[number] != "extended" else ""


@lru_cache(256)
def interfaces(body: bytes) -> frozenset[str]:
    return frozenset(name.removeprefix(PREFIX) for name in wire.string_array(body))


def text(body: bytes) -> str:
    return wire.string(body).replace("\ufffc", "").replace("\ufffd", "") if body else ""


def name(body: bytes) -> str:
    return wire.string(body[4:]) if body else ""


def count(body: bytes) -> int:
    return int.from_bytes(body[4:8], "little", signed=True)


def number(body: bytes) -> float | None:
    return unpack_from("<d", body, 8)[0] if len(body) == 16 else None


def extents(body: bytes) -> Rect | None:
    return unpack("<4i", body) if len(body) == 16 else None


def path(body: bytes) -> str:
    """The object that a reply refers to; empty if none."""
    found = wire.reference(body)[1] if body else ""
    return "" if found.endswith("/null") else found


def label(body: bytes) -> str:
    """The object that labels another, according to that one's relations; empty if none."""
    at = 8
    while at < len(body):
        kind, length = unpack_from("<II", body, at)
        if kind == _LABELLED_BY and length:
            return path(body[at + 8 :])
        at += 8 + length + -length % 8
    return ""


@lru_cache(256)
def state_names(bits: int) -> list[str]:
    return [name for index, name in enumerate(_STATES) if bits >> index & 1]
