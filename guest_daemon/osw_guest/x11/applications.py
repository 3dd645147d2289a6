"""What the X server knows of the applications: who has a window, and whether the active one answers."""

from contextlib import suppress
from typing import Any

from Xlib import error
from Xlib.ext import res

from osw_guest.x11.connection import Connection


class ApplicationWindows:
    def __init__(self, x: Connection) -> None:
        """`x` is a locked connection that is receiving ping answers. Nobody else may read its events."""
        self._x = x
        self._ping: tuple[int, int] | None = None  # The window and the number of the unanswered ping.
        self._owners = {0: 0}  # The process of each window that was asked about.

    def active(self) -> int:
        """The active window, or 0. Openbox goes on naming the last one after it has gone."""
        named = next(iter(self._numbers(self._x.root, "_NET_ACTIVE_WINDOW")), 0)
        return named if named in self._numbers(self._x.root, "_NET_CLIENT_LIST") else 0

    def ping(self, window_id: int) -> None:
        """Ask a window to answer once it has handled every event so far, if it knows how."""
        window = self._x.window(window_id)
        can_answer = window_id and self._x.answers_pings(window)
        self._ping = (window_id, self._x.send_ping(window)) if can_answer else None

    def answered(self) -> bool:
        """Whether the last ping has been answered, or its window is no longer the active one."""
        answers = self._x.ping_answers()
        if self._ping and self._ping[1] in answers:
            self._ping = None
        return not self._ping or self._ping[0] != self.active()

    def by_process(self) -> dict[int, list[int]]:
        """Each process that is connected to the X server, and its top-level windows."""
        pids = self._client_processes()
        owned: dict[int, list[int]] = {pid: [] for pid in pids.values()}
        for window_id in self._numbers(self._x.root, "_NET_CLIENT_LIST"):
            if pid := pids.get(self._client(window_id)):
                owned[pid].append(window_id)
        return owned

    def active_process(self) -> int:
        """The process that owns the active window, or 0."""
        return self._owner(self.active())

    def manager_process(self) -> int:
        """The window manager's process, or 0."""
        return self._owner(next(iter(self._numbers(self._x.root, "_NET_SUPPORTING_WM_CHECK")), 0))

    def await_manager(self, seconds: float) -> bool:
        """Wait until the window manager, if it can tell, has read its events. Returns False if it is late."""
        return self._x.await_manager(seconds) or not (self._x.has_manager() and self._x.manager_answers())

    def is_fullscreen(self, window_id: int) -> bool:
        states = self._numbers(self._x.window(window_id), "_NET_WM_STATE")
        return self._x.atom("_NET_WM_STATE_FULLSCREEN") in states

    def box(self, window_id: int) -> tuple[int, int, int, int] | None:
        """The x, y, width and height of a window's contents, if it is showing."""
        window = self._x.window(window_id)
        with suppress(error.XError):
            if self._x.is_showing(window):
                size, corner = window.get_geometry(), self._x.root.translate_coords(window, 0, 0)
                return corner.x, corner.y, size.width, size.height
        return None

    def _owner(self, window_id: int) -> int:
        if window_id not in self._owners:
            self._owners[window_id] = self._client_processes().get(self._client(window_id), 0)
        return self._owners[window_id]

    def _client_processes(self) -> dict[int, int]:
        query = [{"client": 0, "mask": res.LocalClientPIDMask}]
        clients = self._x.display.res_query_client_ids(query).ids
        return {found.spec.client: found.value[0] for found in clients if found.value}

    def _client(self, window_id: int) -> int:
        return int(window_id & ~self._x.display.display.info.resource_id_mask)

    def _numbers(self, window: Any, name: str) -> list[int]:
        with suppress(error.XError):
            return self._x.numbers(window, name)
        return []
