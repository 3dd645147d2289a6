"""Top-level windows, as the window manager lists them (EWMH), or as the X server does if there is none."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from Xlib import X, error

from osw.errors import NotFoundError, PreconditionError, UnavailableError
from osw.scope import wait_for
from osw.v1.geometry_pb2 import Box
from osw.v1.window_pb2 import Window, WindowQuery
from osw_guest.x11.connection import Connection

_FROM_A_PAGER = 2  # Such requests pass the window manager's guard against focus stealing.
_ACTIVATION_ATTEMPTS = 10
_DRAWING_SECONDS = 30
_MAX_TITLE_WORDS = 1024
_OTHER_WINDOW_TYPES = ("SPLASH", "DOCK", "DESKTOP", "NOTIFICATION")


class Windows:
    def __init__(self) -> None:
        self._x = Connection()
        self._drawn_by = 0.0  # One deadline for all calls, since the host gives up on each and calls again.

    def await_manager(self, seconds: float) -> None:
        """Wait until the window manager answers and the desktop is drawn.

        Raises UnavailableError if no window manager comes within `seconds`.
        """

        def managed() -> bool:
            with self._x.locked():
                # It announces itself before it has bound its shortcuts, so also wait for an answer.
                # GNOME Shell drops a question that comes while it starts, which is then asked again.
                announced = self._x.numbers(self._x.root, "_NET_SUPPORTED")
                return bool(announced) and (self._x.await_manager(0.25) or not self._x.manager_answers())

        if not wait_for(managed, seconds, 0.005):
            raise UnavailableError("The desktop has no window manager; check that its session starts.")
        # osw's own sessions keep this file until their panels are drawn. A desktop whose user has turned
        # those off is still a desktop, so running out of time is no error.
        starting = Path(os.environ.get("XDG_RUNTIME_DIR", "/run"), "session-starting")
        self._drawn_by = self._drawn_by or time.monotonic() + _DRAWING_SECONDS
        wait_for(lambda: not starting.exists() or time.monotonic() > self._drawn_by, seconds, 0.005)

    def await_listing(self, seconds: float) -> None:
        """Wait until the window manager has taken in the windows that were opened so far."""
        with self._x.locked():
            self._x.await_manager(seconds)

    def all(self) -> list[Window]:
        """The applications' windows, oldest first. Splash screens and panels are left out."""
        found = []
        with self._x.locked():
            for _ in self._x.events():  # Discard the keymap changes that every client is sent.
                pass
            active = self._active()
            other_types = {self._x.atom(f"_NET_WM_WINDOW_TYPE_{kind}") for kind in _OTHER_WINDOW_TYPES}
            for window in map(self._x.window, self._top_level()):
                with suppress(error.XError):
                    if other_types.isdisjoint(self._x.numbers(window, "_NET_WM_WINDOW_TYPE")):
                        found.append(self._describe(window, window.id == active))
        return found

    def find(self, query: WindowQuery) -> Window:
        """Wait for a window that matches, and return the oldest. Raises NotFoundError if none comes."""
        found = wait_for(lambda: [each for each in self.all() if _matches(each, query)], query.wait_seconds)
        if found:
            return found[0]
        what = "class" if query.by_class else "title"
        names = ", ".join(repr(_label(window, query)) for window in self.all())
        raise NotFoundError(
            f"No window's {what} {'is' if query.strict else 'holds'} {query.name!r}; "
            + (f"the open ones have {names}." if names else "none is open.")
        )

    def activate(self, window: Window) -> Window:
        """Raise a window, and wait until it or a dialog of its application has the focus."""
        # A window that is just appearing can take the focus back, so one request may not be enough.
        for _ in range(_ACTIVATION_ATTEMPTS):
            self._request_focus(window)
            focused = wait_for(lambda: self._has_focus(window), 1, 0.005)
            now = next((each for each in self.all() if each.id == window.id), None)
            if now is None:
                raise NotFoundError(f"The window {window.title!r} closed before it had the focus.")
            if focused:
                return now
        raise PreconditionError(f"The window {window.title!r} does not take the focus.")

    def close(self, window: Window) -> None:
        """Ask a window to close, as its close button does, without waiting for it."""
        x = self._x
        with x.locked():
            target = x.window(window.id)
            if x.has_manager():
                x.ask_manager(target, "_NET_CLOSE_WINDOW", [X.CurrentTime, _FROM_A_PAGER])
            else:
                x.ask_application(target, [x.atom("WM_DELETE_WINDOW"), X.CurrentTime])
            x.display.sync()

    def await_application(self, window: Window, seconds: float) -> None:
        """Wait until the window's application is reading its events, if it answers pings."""
        with self._x.locked(), suppress(error.XError):
            target = self._x.window(window.id)
            if self._x.answers_pings(target):
                self._x.ping(target, seconds)

    def _top_level(self) -> list[int]:
        x = self._x
        if x.has_manager() and (managed := x.numbers(x.root, "_NET_CLIENT_LIST")):
            return managed
        # The windows that no manager has taken yet, or that one left behind, are children of the root.
        found = []
        for window in x.root.query_tree().children:
            with suppress(error.XError):
                state = window.get_attributes()
                showing = state.map_state == X.IsViewable and not state.override_redirect
                if showing and self._text(window, "WM_CLASS", "latin-1"):
                    found.append(window.id)
        return found

    def _active(self) -> int:
        """The id of the top-level window that has the keyboard, or 0."""
        x = self._x
        if x.has_manager():
            return next(iter(x.numbers(x.root, "_NET_ACTIVE_WINDOW")), 0)
        window = x.display.get_input_focus().focus
        with suppress(error.XError):
            while not isinstance(window, int):  # A toolkit may pass the focus on to an inner window.
                if (parent := window.query_tree().parent) == x.root:
                    return int(window.id)
                window = parent
        return 0

    def _request_focus(self, window: Window) -> None:
        x = self._x
        with x.locked():
            target = x.window(window.id)
            if x.has_manager():
                x.ask_manager(target, "_NET_ACTIVE_WINDOW", [_FROM_A_PAGER, X.CurrentTime])
            else:
                target.configure(stack_mode=X.Above)
                target.set_input_focus(X.RevertToPointerRoot, X.CurrentTime)
            x.display.sync()

    def _has_focus(self, window: Window) -> bool:
        x = self._x
        with x.locked(), suppress(error.XError):
            if active := self._active():
                if active == window.id:
                    return True
                modal = x.atom("_NET_WM_STATE_MODAL") in x.numbers(x.window(active), "_NET_WM_STATE")
                return modal and x.numbers(x.window(active), "_NET_WM_PID") == [window.pid]
        return False

    def _describe(self, window: Any, active: bool) -> Window:
        geometry, origin = window.get_geometry(), self._x.root.translate_coords(window, 0, 0)
        return Window(
            id=window.id,
            title=self._text(window, "_NET_WM_NAME", "utf-8") or self._text(window, "WM_NAME", "latin-1"),
            wm_class=self._text(window, "WM_CLASS", "latin-1").rstrip("\0").replace("\0", "."),
            pid=next(iter(self._x.numbers(window, "_NET_WM_PID")), 0),
            box=Box(x=origin.x, y=origin.y, width=geometry.width, height=geometry.height),
            active=active,
        )

    def _text(self, window: Any, name: str, encoding: str) -> str:
        found = window.get_property(self._x.atom(name), X.AnyPropertyType, 0, _MAX_TITLE_WORDS)
        return bytes(found.value).decode(encoding, "replace") if found and found.format == 8 else ""


def _label(window: Window, query: WindowQuery) -> str:
    return window.wm_class if query.by_class else window.title


def _matches(window: Window, query: WindowQuery) -> bool:
    label = _label(window, query)
    return label == query.name if query.strict else query.name.casefold() in label.casefold()
