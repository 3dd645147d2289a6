"""What the X server knows of the applications: who has a window, and whether the active one answers."""

import secrets
from contextlib import suppress

from Xlib import X, error
from Xlib.display import Display
from Xlib.ext import res
from Xlib.protocol.event import ClientMessage
from Xlib.xobject.drawable import Window

from osw_guest.screen.pixels import Rect


class Windows:
    def __init__(self, display: Display) -> None:
        """`display` is a connection on which nobody else reads events."""
        self._display = display
        self._root = display.screen().root
        self._ping: tuple[int, int] | None = None  # The window and the number of the unanswered ping.
        display.set_error_handler(lambda *_: None)  # A window may close at any moment.

    def listen(self, on: bool) -> None:
        """Answers to pings arrive among the root's other events, which would pile up between waits."""
        self._ping = None
        self._root.change_attributes(event_mask=X.SubstructureNotifyMask if on else 0)
        self._display.flush()

    def active(self) -> int:
        return next(iter(self._numbers(self._root, "_NET_ACTIVE_WINDOW")), 0)

    def ping(self, window_id: int) -> None:
        """Ask a window to answer once it has handled every event so far, if it knows how."""
        window = self._window(window_id)
        protocols, ping = map(self._display.get_atom, ("WM_PROTOCOLS", "_NET_WM_PING"))
        self._ping = None
        if window_id and ping in self._numbers(window, "WM_PROTOCOLS"):
            self._ping = window_id, secrets.randbits(31)
            data = (32, [ping, self._ping[1], window_id, 0, 0])
            window.send_event(ClientMessage(window=window, client_type=protocols, data=data))
            self._display.flush()

    def answered(self) -> bool:
        """Whether the last ping has been answered, or its window is no longer the active one."""
        while self._display.pending_events():
            event = self._display.next_event()
            if self._ping and event.type == X.ClientMessage and event.data[1][1] == self._ping[1]:
                self._ping = None
        return not self._ping or self._ping[0] != self.active()

    def by_process(self) -> dict[int, list[int]]:
        """Each process that is connected to the X server, and its top-level windows."""
        query = [{"client": 0, "mask": res.LocalClientPIDMask}]
        pids = {
            found.spec.client: found.value[0]
            for found in self._display.res_query_client_ids(query).ids
            if found.value
        }
        owned: dict[int, list[int]] = {pid: [] for pid in pids.values()}
        for window_id in self._numbers(self._root, "_NET_CLIENT_LIST"):
            if pid := pids.get(window_id & ~self._display.display.info.resource_id_mask):
                owned[pid].append(window_id)
        return owned

    def box(self, window_id: int) -> Rect | None:
        """Where a window's contents are, if it is showing."""
        window = self._window(window_id)
        with suppress(error.XError):
            if window.get_attributes().map_state == X.IsViewable:
                size, corner = window.get_geometry(), self._root.translate_coords(window, 0, 0)
                return Rect(corner.x, corner.y, size.width, size.height)
        return None

    def _window(self, window_id: int) -> Window:
        return self._display.create_resource_object("window", window_id)

    def _numbers(self, window: Window, name: str) -> list[int]:
        with suppress(error.XError):
            found = window.get_property(self._display.get_atom(name), X.AnyPropertyType, 0, 1024)
            if found and found.format == 32:
                return list(found.value)
        return []
