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
        query = [{"client": 0, "mask": res.LocalClientPIDMask}]
        pids = {
            found.spec.client: found.value[0]
            for found in self._x.display.res_query_client_ids(query).ids
            if found.value
        }
        owned: dict[int, list[int]] = {pid: [] for pid in pids.values()}
        for window_id in self._numbers(self._x.root, "_NET_CLIENT_LIST"):
            if pid := pids.get(self._client(window_id)):
                owned[pid].append(window_id)
        return owned

    def active_process(self) -> int:
        """The process that owns the active window, or 0."""
        active = self.active()
        return next((pid for pid, windows in self.by_process().items() if active in windows), 0)

    def shows_dialog_or_menu(self) -> bool:
        """Whether the active window belongs to another, or its program has a pop-up open."""
        active = self.active()
        if self._numbers(self._x.window(active), "WM_TRANSIENT_FOR"):
            return True
        # Its ordinary windows are inside the window manager's frames, so a child of the root is a pop-up.
        children = self._x.root.query_tree().children
        return any(self.box(each.id) for each in children if self._client(each.id) == self._client(active))

    def box(self, window_id: int) -> tuple[int, int, int, int] | None:
        """The x, y, width and height of a window's contents, if it is showing."""
        window = self._x.window(window_id)
        with suppress(error.XError):
            if self._x.is_showing(window):
                size, corner = window.get_geometry(), self._x.root.translate_coords(window, 0, 0)
                return corner.x, corner.y, size.width, size.height
        return None

    def _client(self, window_id: int) -> int:
        return int(window_id & ~self._x.display.display.info.resource_id_mask)

    def _numbers(self, window: Any, name: str) -> list[int]:
        with suppress(error.XError):
            return self._x.numbers(window, name)
        return []
