"""The process that talks to applications, so that one which hangs or crashes it harms nothing else.

Its arguments are the ids of the processes that have windows. It takes a JSON line for each request,
and answers with a length and a serialized message.
"""

import json
import os
import select
import sys

from osw.v1.accessibility_pb2 import GetTerminalTextResponse, Node, Tree
from osw_guest import procfs
from osw_guest.tree import atspi, wire
from osw_guest.tree.application import Application, UnresponsiveError
from osw_guest.tree.area import Sight
from osw_guest.tree.connection import BUS, Connection, SilenceError, within
from osw_guest.tree.entry import encoded
from osw_guest.tree.limits import DESERTED_BUS, SILENT_BUS, Budget

_PATIENT = within(10)
_ROOT_ID = 1


class Desktop:
    """The applications on the accessibility bus."""

    def __init__(self, showing: list[int]) -> None:
        session = Connection.to_bus(os.environ.get("DBUS_SESSION_BUS_ADDRESS", ""), _PATIENT)
        launcher = wire.target("/org/a11y/bus", "org.a11y.Bus")
        (address,) = session.ask([(launcher, wire.method("org.a11y.Bus", "GetAddress"))], _PATIENT)
        session.close()
        self.bus = Connection.to_bus(atspi.text(address), _PATIENT)
        self.bus.on_signal = self._hear
        self._applications: dict[str, Application] = {}
        # A bus that is killed is started again on demand, but most applications do not return to it.
        born = procfs.start_time(self.bus.peer_pid()) or 0
        self._older = {pid: start for pid in showing if (start := procfs.start_time(pid)) and start < born}
        registry = wire.target("/org/a11y/atspi/registry", atspi.REGISTRY)
        for kind in ("Object", "Window", "Document"):
            rule = f"type='signal',interface='{atspi.PREFIX}Event.{kind}'"
            listen = wire.method("org.freedesktop.DBus", "AddMatch", "s", rule)
            self.bus.ask([(BUS, listen), (registry, atspi.register_event(f"{kind.lower()}:"))], _PATIENT)

    def tree(self, sight: Sight, *, full: bool, fresh: bool) -> bytes:
        budget, root, silent, parts = Budget(), Node(id=_ROOT_ID, role="desktop frame", name="main"), [], []
        for application in self._list():
            try:
                if part := application.read(sight, budget, full=full, fresh=fresh):
                    parts.append(part)
                    root.children.append(application.id)
            except UnresponsiveError:
                silent.append(application.name)
        notes = Tree(truncated=budget.truncated, unresponsive=silent + self._cut_off())
        return b"".join([encoded(root), *parts, notes.SerializeToString()])

    def terminal_text(self) -> bytes:
        budget = Budget()
        texts = (application.terminal_text(budget) for application in self._list())
        text = next((text for text in texts if text is not None), None)
        return GetTerminalTextResponse(text=text).SerializeToString()

    def _list(self) -> list[Application]:
        (listed,) = self.bus.ask([(wire.target(atspi.ROOT, atspi.REGISTRY), atspi.GET_CHILDREN)], _PATIENT)
        if not listed:
            raise ConnectionRefusedError("the accessibility registry does not answer")
        names = dict.fromkeys(name for name, _ in wire.struct_array(listed, 2))
        for name in self._applications.keys() - names:
            self._applications.pop(name).close()
        for name in names - self._applications.keys():
            self._applications[name] = Application(self.bus, name)
        if not names and self._cut_off():
            sys.exit(DESERTED_BUS)
        return [self._applications[name] for name in names]

    def _cut_off(self) -> list[str]:
        """The names of the running applications that are older than the bus, and are not on it."""
        absent = self._older.keys() - {application.pid for application in self._applications.values()}
        return [procfs.name(pid) for pid in sorted(absent) if procfs.start_time(pid) == self._older[pid]]

    def _hear(self, fields: dict[int, str], body: bytes) -> None:
        if application := self._applications.get(fields.get(wire.SENDER, "")):
            application.news.add(fields[wire.PATH], fields[wire.MEMBER], body)


def main() -> None:
    desktop = Desktop([int(pid) for pid in sys.argv[1:]])
    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    while True:
        if desktop.bus in select.select([requests, desktop.bus], [], [])[0]:
            desktop.bus.receive()
            if not select.select([requests], [], [], 0.005)[0]:  # Events come in bursts.
                continue
        if not (line := requests.readline()):
            return
        if request := json.loads(line):
            reply = desktop.tree(Sight(*request["sight"]), full=request["full"], fresh=request["fresh"])
        else:
            reply = desktop.terminal_text()
        replies.write(wire.UINT.pack(len(reply)) + reply)
        replies.flush()


if __name__ == "__main__":
    try:
        main()
    except SilenceError:
        sys.exit(SILENT_BUS)
