"""Where one toolkit's account of its objects differs from the others', and how it is put right."""

from collections.abc import Iterable, Sequence

from osw_guest.tree import atspi
from osw_guest.tree.area import Rect, Toplevel, contains
from osw_guest.tree.dbus import wire
from osw_guest.tree.dbus.connection import Job, Peer
from osw_guest.tree.entry import Entry

_MENU_BORDERS = 8  # By how many pixels a menu may be wider than its items.
_POPUP_LAYER = 5


class Toolkit:
    """What holds for a toolkit with no known faults, such as Thunderbird's. An instance serves one scan."""

    extents = atspi.GET_EXTENTS  # The call that asks for an object's box.
    boxes_in_window = False  # Whether those boxes are relative to the window, and not to the screen.
    nests_strictly = False  # Whether nothing is drawn inside an object that is not drawn itself.
    clips_everywhere = False  # Whether every object cuts its children off at its edges.
    pages_in_pixels = False  # Whether a web page's boxes are in pixels even if its window's are not.
    is_shell = False  # Whether it draws over all windows, and has none of its own.

    def __init__(self, windows: Sequence[Toplevel]) -> None:
        self.windows = windows  # The application's own.
        self.popups = [window for window in windows if window.popup]

    def states(self, entry: Entry, reported: int, parent: Entry | None) -> Job[int]:
        """Return an object's true states, given those that it reported."""
        yield ()
        return reported

    def menu_items(self, menu: Entry) -> Job[bytes]:
        """Return the references of a menu's items that may be showing. If empty, all must be read."""
        return (yield [(menu.on, atspi.GET_SHOWING_CHILDREN)])[0]

    def describe(self, entry: Entry, parent: Entry | None, peer: Peer) -> Job[None]:
        """Read an object's name, box and other details."""
        return entry.describe(self.extents)


class Chromium(Toolkit):
    """On a scaled screen, it measures its own controls in larger units than its pages."""

    pages_in_pixels = True


class Gtk2(Toolkit):
    """The items of an open menu lack the state `showing`, and those of a closed one keep their boxes."""

    def states(self, entry: Entry, reported: int, parent: Entry | None) -> Job[int]:
        if self.popups and parent and parent.role == "menu" and reported & atspi.ON_SCREEN == atspi.VISIBLE:
            box = atspi.extents((yield [(entry.on, self.extents)])[0])
            if box and any(_is_row_of(popup.box, box) for popup in self.popups):
                return reported | atspi.SHOWING
        return reported

    def menu_items(self, menu: Entry) -> Job[bytes]:
        return b"" if self.popups else (yield from super().menu_items(menu))


class Gtk3(Toolkit):
    """LibreOffice, which uses it, puts a shape's paragraphs at its left edge however they are aligned."""

    def describe(self, entry: Entry, parent: Entry | None, peer: Peer) -> Job[None]:
        yield from entry.describe(self.extents)
        if entry.role == "paragraph" and entry.reported and parent and parent.role == "panel" and parent.box:
            length = atspi.count((yield [(entry.on, atspi.GET_CHARACTER_COUNT)])[0])
            box = atspi.extents(
                (yield [(entry.on, wire.with_numbers(atspi.GET_TEXT_EXTENTS, 0, length, 0))])[0]
            )
            if box and min(box[2:]) > 0:
                entry.reported = box


class Gtk4(Toolkit):
    """No widget has the states `showing` or `enabled`, and none knows where its window is."""

    extents = atspi.GET_WINDOW_EXTENTS
    boxes_in_window = nests_strictly = True

    def states(self, entry: Entry, reported: int, parent: Entry | None) -> Job[int]:
        if not parent:
            return reported
        if reported & atspi.SENSITIVE:
            reported |= atspi.ENABLED
        box = atspi.extents((yield [(entry.on, self.extents)])[0])
        if not box:
            return reported | atspi.SHOWING  # It is no widget, but it may hold one, as a stack's page does.
        x, y, width, height = box
        if width > 0 and height > 0:
            # A hidden widget keeps its last box, but then it contains no point.
            middle = wire.with_numbers(atspi.CONTAINS, x + width // 2, y + height // 2, atspi.IN_WINDOW)
            questions = [middle, atspi.GET_LAYER] if self.popups else [middle]
            contained, *layer = map(atspi.unsigned, (yield [(entry.on, what) for what in questions]))
            entry.is_popover = layer == [_POPUP_LAYER]
            if contained:
                return reported | atspi.SHOWING
        return reported & ~atspi.SHOWING

    def menu_items(self, menu: Entry) -> Job[bytes]:
        yield ()
        return b""


class Qt(Toolkit):
    """Whatever is scrolled out of view, or is in a closed list, still has the state `showing`."""

    clips_everywhere = True


class Shell(Toolkit):
    """GNOME Shell. Nine in ten of its objects are hidden, and many controls leave their name to a label."""

    nests_strictly = is_shell = True

    def describe(self, entry: Entry, parent: Entry | None, peer: Peer) -> Job[None]:
        yield from entry.describe(self.extents)
        if not entry.node or entry.node.name or entry.role == "panel" or not entry.states & atspi.ENABLED:
            return
        if label := atspi.label((yield [(entry.on, atspi.GET_RELATIONS)])[0]):
            entry.node.name = atspi.name((yield [(peer.locate(label), atspi.GET_NAME)])[0])


def shows_overview(shell: Iterable[Entry]) -> bool:
    """Whether the shell's objects include its overview, in which no window is where it says it is."""
    return any(
        entry.role == "panel"
        and entry.states & atspi.SHOWING
        and entry.node
        and entry.node.name == "Overview"
        for entry in shell
    )


def toolkit_named(name: str, version: str) -> type[Toolkit]:
    """Return the class for the toolkit that an application says it uses."""
    if name.lower() == "gtk":
        return Gtk4 if version.startswith("4.") else Gtk3
    return {"Chromium": Chromium, "GAIL": Gtk2, "Qt": Qt, "clutter": Shell}.get(name, Toolkit)


def _is_row_of(menu: Rect, item: Rect) -> bool:
    return contains(menu, item) and menu[2] - item[2] <= _MENU_BORDERS
