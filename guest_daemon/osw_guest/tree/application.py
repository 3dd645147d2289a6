"""One application on the accessibility bus, and what is known of it between reads."""

import struct
import time
from contextlib import suppress

from osw_guest import procfs
from osw_guest.tree import atspi, wire
from osw_guest.tree.area import Sight, contains, overlaps
from osw_guest.tree.connection import BUS, Connection, Job, Patience, within
from osw_guest.tree.entry import Entry, node_id
from osw_guest.tree.limits import MAX_TEXT, Budget
from osw_guest.tree.news import News
from osw_guest.tree.peer import Peer
from osw_guest.tree.survey import Knowledge, Survey

_SILENCE_SECONDS = 3.0
_FULL_SILENCE_SECONDS = 10.0  # A score may hang on the full tree.
_STILL_SILENT_SECONDS = 0.2
_IDLE_CPU_SECONDS = 0.005


class UnresponsiveError(Exception):
    """The application is there, but does not answer."""


class Application:
    def __init__(self, bus: Connection, bus_name: str) -> None:
        self.id = node_id(bus_name + atspi.ROOT)
        self.news = News(everything=True)
        self._bus, self._bus_name = bus, bus_name
        asking = wire.method("org.freedesktop.DBus", "GetConnectionUnixProcessID", "s", bus_name)
        self.pid = int.from_bytes(bus.ask([(BUS, asking)], within(_SILENCE_SECONDS))[0], "little")
        self.name = self._status("Name") or bus_name
        self._peer: Peer | None = None
        self._known = Knowledge()
        self._encoded = b""
        self._cpu_seconds = 0.0
        self._silent = False

    def read(self, sight: Sight, budget: Budget, *, full: bool, fresh: bool) -> bytes:
        """Its nodes, encoded; none if it has gone."""
        busy = self._cpu_time() - self._cpu_seconds > _IDLE_CPU_SECONDS
        patient = self._patience(budget, _FULL_SILENCE_SECONDS if full else 0)
        try:
            if not (peer := self._reach(patient)):
                return b""
            if full:
                return Survey(peer, Knowledge(), News(), sight, budget, full=True).run(patient)
            news, self.news = self.news, News()
            if fresh or news.everything:
                self._known = Knowledge()
            stirred = busy or news.sources or self._known.lagging_until or self._is_touched(sight)
            if stirred or not budget.take_all(self._size(), len(self._encoded)):
                survey = Survey(peer, self._known, news, sight, budget, full=False)
                self._encoded = survey.run(patient)
                if survey.shaken:
                    survey = Survey(peer, Knowledge(), news, sight, budget, full=False)
                    self._encoded = survey.run(patient)
                self._known = survey.found
                self.news.everything |= survey.shaken
            self.news.everything |= budget.truncated
            self._cpu_seconds = self._cpu_time()
            return self._encoded
        except (OSError, struct.error) as error:
            return self._lost(error)

    def terminal_text(self, budget: Budget) -> str | None:
        """The text of its terminal, if one has the focus."""
        patient, texts = self._patience(budget, 0), []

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
            if peer := self._reach(patient):
                peer.connection.run([search(peer, atspi.ROOT, 0)], patient)
        except (OSError, struct.error) as error:
            with suppress(UnresponsiveError):
                self._lost(error)
        return texts[0] if texts else None

    def close(self) -> None:
        if self._peer and self._peer.direct:
            self._peer.connection.close()
        self._peer = None

    def _reach(self, patient: Patience) -> Peer | None:
        """Call it through the bus, which its events also take: by the reply, all earlier ones have come."""
        root = wire.target(atspi.ROOT, self._bus_name)
        (name,) = self._bus.ask([(root, atspi.GET_NAME)], patient)
        if not name:
            return None
        self.name, self._silent = atspi.name(name) or self.name, False
        if not self._peer:
            # A socket of its own, where it offers one, saves the bus's share of the time.
            address = atspi.text(self._bus.ask([(root, atspi.GET_ADDRESS)], patient)[0])
            try:
                self._peer = Peer(self._bus_name, Connection(address, patient), direct=True)
            except (ConnectionError, FileNotFoundError, PermissionError):
                self._peer = Peer(self._bus_name, self._bus, direct=False)
        return self._peer

    def _lost(self, error: Exception) -> bytes:
        self.close()
        self.news.everything = self._silent = True
        if isinstance(error, ConnectionError):
            return b""  # It has just quit.
        raise UnresponsiveError from error

    def _patience(self, budget: Budget, at_least: float) -> Patience:
        def patient(silence: float) -> bool:
            allowed = max(at_least, _STILL_SILENT_SECONDS if self._silent else _SILENCE_SECONDS)
            overdue = time.monotonic() > budget.deadline + _SILENCE_SECONDS
            return silence < allowed and not overdue and not self._status("State").startswith("T")

        return patient

    def _is_touched(self, sight: Sight) -> bool:
        """Whether any change on the screen can be its own."""
        if sight.rearranged or not (root := self._known.entries.get(atspi.ROOT)):
            return True
        for window in filter(None, map(self._known.entries.get, root.children)):
            if window.box:
                covers = [] if window.states & atspi.ACTIVE else sight.covers(window.box)
                seen = [change for change in sight.changed if not any(contains(c, change) for c in covers)]
                if overlaps(window.box, seen):
                    return True
        return False

    def _size(self) -> int:
        return len(self._known.entries) + sum(len(sheet.cells) for sheet in self._known.sheets.values())

    def _cpu_time(self) -> float:
        used = procfs.cpu_seconds(self.pid)
        return float("inf") if used is None else used

    def _status(self, key: str) -> str:
        for line in procfs.read(f"{self.pid}/status").decode(errors="replace").splitlines():
            if line.startswith(f"{key}:"):
                return line.partition("\t")[2]
        return ""
