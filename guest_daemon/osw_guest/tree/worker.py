"""The process that talks to applications, so that a hang or a crash here leaves the daemon unharmed.

Its arguments are the ids of the processes that have windows. It takes a JSON line for each request,
and answers with a length and a serialized message.
"""

import json
import os
import select
import sys

from osw.v1.accessibility_pb2 import GetTerminalTextResponse, Node, Tree
from osw_guest import procfs
from osw_guest.tree import atspi
from osw_guest.tree.application import Application, UnresponsiveError
from osw_guest.tree.area import ScreenChanges, Toplevel
from osw_guest.tree.dbus import wire
from osw_guest.tree.dbus.connection import BUS, DBusConnection, SilenceError, within
from osw_guest.tree.entry import encoded
from osw_guest.tree.limits import EXIT_BUS_EMPTY, EXIT_BUS_SILENT, Budget

_BUS_TIMEOUT = within(10)
_ROOT_ID = 1


class AccessibilityBus:
    """The applications on the accessibility bus."""

    def __init__(self, showing: list[int]) -> None:
        session = DBusConnection.to_bus(os.environ.get("DBUS_SESSION_BUS_ADDRESS", ""), _BUS_TIMEOUT)
        launcher = wire.target("/org/a11y/bus", "org.a11y.Bus")
        (address,) = session.ask([(launcher, wire.method("org.a11y.Bus", "GetAddress"))], _BUS_TIMEOUT)
        session.close()
        self.bus = DBusConnection.to_bus(atspi.text(address), _BUS_TIMEOUT)
        self.bus.on_signal = self._on_event
        self._applications: dict[str, Application] = {}
        # A bus that is killed is started again on demand, but most applications do not reconnect.
        bus_started = procfs.start_time(self.bus.peer_pid()) or 0
        self._older = {
            pid: start for pid in showing if (start := procfs.start_time(pid)) and start < bus_started
        }
        registry = wire.target("/org/a11y/atspi/registry", atspi.REGISTRY)
        for kind in ("Object", "Window", "Document"):
            rule = f"type='signal',interface='{atspi.PREFIX}Event.{kind}'"
            listen = wire.method("org.freedesktop.DBus", "AddMatch", "s", rule)
            self.bus.ask([(BUS, listen), (registry, atspi.register_event(f"{kind.lower()}:"))], _BUS_TIMEOUT)

    def tree(self, screen: ScreenChanges, *, full: bool, fresh: bool) -> bytes:
        budget, root, silent, parts = Budget(), Node(id=_ROOT_ID, role="desktop frame", name="main"), [], []
        for application in sorted(self._list(), key=lambda each: not each.is_shell):
            try:
                if part := application.read(screen, budget, full=full, fresh=fresh):
                    parts.append(part)
                    root.children.append(application.id)
            except UnresponsiveError:
                silent.append(application.name)
            if application.shows_overview:
                screen = screen._replace(toplevels=[each._replace(hidden=True) for each in screen.toplevels])
        notes = Tree(truncated=budget.truncated, unresponsive=silent + self._disconnected())
        return b"".join([encoded(root), *parts, notes.SerializeToString()])

    def terminal_text(self) -> bytes:
        budget = Budget()
        texts = (application.terminal_text(budget) for application in self._list())
        text = next((text for text in texts if text is not None), None)
        return GetTerminalTextResponse(text=text).SerializeToString()

    def _list(self) -> list[Application]:
        (listed,) = self.bus.ask(
            [(wire.target(atspi.ROOT, atspi.REGISTRY), atspi.GET_CHILDREN)], _BUS_TIMEOUT
        )
        if not listed:
            raise ConnectionRefusedError("the accessibility registry does not answer")
        names = dict.fromkeys(name for name, _ in wire.struct_array(listed, 2))
        for name in self._applications.keys() - names:
            self._applications.pop(name).close()
        for name in names - self._applications.keys():
            self._applications[name] = Application(self.bus, name)
        if not names and self._disconnected():
            sys.exit(EXIT_BUS_EMPTY)
        return [self._applications[name] for name in names]

    def _disconnected(self) -> list[str]:
        """The names of the running applications that are older than the bus, and are not on it."""
        absent = self._older.keys() - {application.pid for application in self._applications.values()}
        return [procfs.name(pid) for pid in sorted(absent) if procfs.start_time(pid) == self._older[pid]]

    def _on_event(self, fields: dict[int, str], body: bytes) -> None:
        if application := self._applications.get(fields.get(wire.SENDER, "")):
            application.events.add(fields[wire.PATH], fields[wire.MEMBER], body)


def main() -> None:
    accessibility = AccessibilityBus([int(pid) for pid in sys.argv[1:]])
    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    while True:
        if accessibility.bus in select.select([requests, accessibility.bus], [], [])[0]:
            accessibility.bus.receive()
            if not select.select([requests], [], [], 0.005)[0]:  # Events come in bursts.
                continue
        if not (line := requests.readline()):
            return
        if request := json.loads(line):
            *changes, toplevels = request["screen"]
            screen = ScreenChanges._make([*changes, list(map(Toplevel._make, toplevels))])
            reply = accessibility.tree(screen, full=request["full"], fresh=request["fresh"])
        else:
            reply = accessibility.terminal_text()
        replies.write(wire.UINT.pack(len(reply)) + reply)
        replies.flush()


if __name__ == "__main__":
    try:
        main()
    except SilenceError:
        sys.exit(EXIT_BUS_SILENT)
