"""One application on the accessibility bus, and what is known of it between reads."""

import struct
import time
from contextlib import suppress

from osw_guest import activity, procfs
from osw_guest.tree import atspi
from osw_guest.tree.area import ScreenChanges, Toplevel, contains, overlaps
from osw_guest.tree.dbus import wire
from osw_guest.tree.dbus.connection import BUS, DBusConnection, Job, KeepWaiting, Peer, within
from osw_guest.tree.entry import Entry, node_id
from osw_guest.tree.events import Events
from osw_guest.tree.limits import MAX_TEXT, Budget
from osw_guest.tree.scan import Scan, ScanResult
from osw_guest.tree.toolkits import Toolkit, shows_overview, toolkit_named

_SILENCE_SECONDS = 3.0
_FULL_SILENCE_SECONDS = 10.0  # Longer, because a score may depend on the full tree.
_STILL_SILENT_SECONDS = 0.2
_IDLE_CPU_SECONDS = 0.005


class UnresponsiveError(Exception):
    """The application is there, but does not answer."""


class Application:
    def __init__(self, bus: DBusConnection, bus_name: str) -> None:
        self.id = node_id(bus_name + atspi.ROOT)
        self.events = Events(all_stale=True)
        self._bus, self._bus_name = bus, bus_name
        asking = wire.method("org.freedesktop.DBus", "GetConnectionUnixProcessID", "s", bus_name)
        self.pid = int.from_bytes(bus.ask([(BUS, asking)], within(_SILENCE_SECONDS))[0], "little")
        self.name = procfs.name(self.pid) or bus_name
        self.shows_overview = False  # Whether it is the shell, and draws its overview instead of the windows.
        self._peer: Peer | None = None
        self._toolkit = Toolkit
        self._known = ScanResult()
        self._known_windows: list[Toplevel] = []
        self._encoded = b""
        self._cpu_seconds = 0.0
        self._silent = False

    @property
    def is_shell(self) -> bool:
        return self._toolkit.is_shell

    def read(self, screen: ScreenChanges, budget: Budget, *, full: bool, fresh: bool) -> bytes:
        """Return its encoded nodes, or none if it has gone. Raises UnresponsiveError if it is silent."""
        busy = self._cpu_time() - self._cpu_seconds > _IDLE_CPU_SECONDS
        keep_waiting = self._waiting_rule(budget, _FULL_SILENCE_SECONDS if full else 0)
        try:
            if not (peer := self._connect(keep_waiting)):
                return b""
            windows = self._windows(screen)

            def scan(known: ScanResult, events: Events) -> tuple[Scan, bytes]:
                one = Scan(peer, self._toolkit(windows), known, events, screen, budget, full)
                encoded = one.run(keep_waiting)
                self.shows_overview = self.is_shell and shows_overview(one.found.entries.values())
                return one, encoded

            if full:
                return scan(ScanResult(), Events())[1]
            events, self.events = self.events, Events()
            if fresh or events.all_stale:
                self._known = ScanResult()
            # The shell is busy whenever any window draws, so that says nothing about its own objects.
            stale = (busy and not self.is_shell) or events.sources or self._known.lagging_until
            stale = stale or windows != self._known_windows or self._overlaps_changes(screen)
            if stale or not budget.take_all(self._size(), len(self._encoded)):
                last, self._encoded = scan(self._known, events)
                if last.window_moved:
                    last, self._encoded = scan(ScanResult(), events)
                self._known, self._known_windows = last.found, windows
                self.events.all_stale |= last.window_moved
            self.events.all_stale |= budget.truncated
            self._cpu_seconds = self._cpu_time()
            return self._encoded
        except (OSError, struct.error) as error:
            return self._handle_failure(error)

    def terminal_text(self, budget: Budget) -> str | None:
        """The text of its terminal, if one has the focus."""
        keep_waiting, texts = self._waiting_rule(budget, 0), []

        def search(peer: Peer, path: str, needed: int) -> Job[None]:
            entry = Entry(0, peer.locate(path))
            states, count = yield [(entry.on, atspi.GET_STATE), (entry.on, atspi.GET_CHILD_COUNT)]
            if atspi.states(states) & needed != needed:
                return
            yield from entry.identify()
            if entry.role == "terminal" and atspi.states(states) & atspi.FOCUSED:
                texts.append(atspi.text((yield [(entry.on, atspi.GET_TEXT)])[0]).rstrip()[-MAX_TEXT:])
            elif "Table" not in entry.interfaces and budget.take_nodes(max(0, atspi.count(count))):
                for child in peer.own((yield [(entry.on, atspi.GET_CHILDREN)])[0]):
                    peer.connection.start(search(peer, child, atspi.SHOWING if needed else atspi.ACTIVE))

        try:
            if peer := self._connect(keep_waiting):
                peer.connection.run([search(peer, atspi.ROOT, 0)], keep_waiting)
        except (OSError, struct.error) as error:
            with suppress(UnresponsiveError):
                self._handle_failure(error)
        return texts[0] if texts else None

    def close(self) -> None:
        if self._peer and self._peer.direct:
            self._peer.connection.close()
        self._peer = None

    def _connect(self, keep_waiting: KeepWaiting) -> Peer | None:
        """Connect, or return None if it has gone. A call over the bus first brings in its earlier events."""
        root = wire.target(atspi.ROOT, self._bus_name)
        (name,) = self._bus.ask([(root, atspi.GET_NAME)], keep_waiting)
        if not name:
            return None
        self.name, self._silent = atspi.name(name) or self.name, False
        if not self._peer:
            questions = [(root, what) for what in atspi.GET_TOOLKIT]
            self._toolkit = toolkit_named(*map(atspi.name, self._bus.ask(questions, keep_waiting)))
            # A direct connection, if the application offers one, is faster than going through the bus.
            address = atspi.text(self._bus.ask([(root, atspi.GET_ADDRESS)], keep_waiting)[0])
            try:
                self._peer = Peer(self._bus_name, DBusConnection(address, keep_waiting), direct=True)
            except (ConnectionError, FileNotFoundError, PermissionError):
                self._peer = Peer(self._bus_name, self._bus, direct=False)
        return self._peer

    def _handle_failure(self, error: Exception) -> bytes:
        self.close()
        self.events.all_stale = self._silent = True
        self.shows_overview = False
        if isinstance(error, ConnectionError):
            return b""  # It has just quit.
        raise UnresponsiveError from error

    def _waiting_rule(self, budget: Budget, at_least: float) -> KeepWaiting:
        def keep_waiting(silence: float) -> bool:
            allowed = max(at_least, _STILL_SILENT_SECONDS if self._silent else _SILENCE_SECONDS)
            overdue = time.monotonic() > budget.deadline + _SILENCE_SECONDS
            return silence < allowed and not overdue and not activity.is_stopped(self.pid)

        return keep_waiting

    def _windows(self, screen: ScreenChanges) -> list[Toplevel]:
        """Its X windows, with the pop-ups that name no process. Empty if no window names its process."""
        if self.is_shell or all(window.pid != self.pid for window in screen.toplevels):
            return []
        return [each for each in screen.toplevels if each.pid == self.pid or (each.popup and not each.pid)]

    def _overlaps_changes(self, screen: ScreenChanges) -> bool:
        """Whether any change on the screen may be in one of its windows."""
        if screen.rearranged or not (root := self._known.entries.get(atspi.ROOT)):
            return True
        if self.is_shell:
            # Its window fills the screen, and its panels stand for the wallpaper and for other windows.
            controls = (each for each in self._known.entries.values() if each.role not in ("window", "panel"))
            return any(each.drawn and overlaps(each.drawn, screen.changed) for each in controls)
        for window in filter(None, map(self._known.entries.get, root.children)):
            if window.box:
                covers = [] if window.states & atspi.ACTIVE else screen.covers(window.box)
                seen = [change for change in screen.changed if not any(contains(c, change) for c in covers)]
                if overlaps(window.box, seen):
                    return True
        return False

    def _size(self) -> int:
        return len(self._known.entries) + sum(len(sheet.cells) for sheet in self._known.sheets.values())

    def _cpu_time(self) -> float:
        used = procfs.cpu_seconds(self.pid)
        return float("inf") if used is None else used
