"""A connection to the X server, and the requests that several parts of the daemon make."""

import itertools
import select
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from Xlib import X, error
from Xlib.display import Display
from Xlib.protocol.event import ClientMessage

from osw.errors import PreconditionError, UnavailableError
from osw.scope import current_scope, holding, wait_for

_SERVER_START_SECONDS = 120
_POLL_SECONDS = 0.05
_pings = itertools.count(1)


def _connect() -> Display | None:
    try:
        display = Display()
    except (error.DisplayError, error.ConnectionClosedError, ConnectionError):
        return None
    # Ignore the errors of requests that have no reply, since a window can vanish at any moment.
    display.set_error_handler(lambda *_: None)
    return display


class Connection:
    """A connection that is made on first use, and again if it is lost. Use it only inside `locked()`."""

    display: Any
    root: Any

    def __init__(self) -> None:
        self.display = None
        self._hidden: Any = None  # A window that is never shown, made when it is first needed.
        self._lock = threading.RLock()

    @contextmanager
    def locked(self) -> Iterator[None]:
        with holding(self._lock):
            current_scope().check()
            if self.display is None:
                self.display = wait_for(_connect, _SERVER_START_SECONDS, 0.005)
                if self.display is None:
                    raise UnavailableError("The desktop's X server does not answer; revert the desktop.")
                self.root, self._hidden = self.display.screen().root, None
            try:
                yield
            except error.ConnectionClosedError:
                self.display = None
                raise UnavailableError("The desktop's X server has gone; revert the desktop.") from None
            except error.XError as refusal:
                raise PreconditionError(
                    f"The desktop's X server refused a request ({type(refusal).__name__}), "
                    "as it does when a window has just closed; try again."
                ) from None

    def atom(self, name: str) -> int:
        return int(self.display.get_atom(name))

    def window(self, window_id: int) -> Any:
        return self.display.create_resource_object("window", window_id)

    def numbers(self, window: Any, name: str) -> list[int]:
        """A property made of 32-bit values; empty if the window lacks it."""
        found = window.get_property(self.atom(name), X.AnyPropertyType, 0, 4096)
        return list(found.value) if found and found.format == 32 else []

    def is_showing(self, window: Any) -> bool:
        with suppress(error.XError):
            return bool(window.get_attributes().map_state == X.IsViewable)
        return False

    def events(self) -> Iterator[Any]:
        """The events that have arrived, without waiting for more."""
        while self.display.pending_events():
            yield self.display.next_event()

    def focused_application(self) -> Any | None:
        """The top-level window that has the keyboard, if its application answers pings."""
        window = self.display.get_input_focus().focus
        with suppress(error.XError):
            while not isinstance(window, int) and window != self.root:
                if self.answers_pings(window):
                    return window
                window = window.query_tree().parent
        return None

    def answers_pings(self, window: Any) -> bool:
        """Whether the window's application answers pings. False if the window has gone."""
        with suppress(error.XError):
            return self.atom("_NET_WM_PING") in self.numbers(window, "WM_PROTOCOLS")
        return False

    @contextmanager
    def receiving_ping_answers(self) -> Iterator[None]:
        """Receive the answers to pings during the block only, so that no events pile up afterwards."""
        # Answers go to the root window: GTK's with the first mask, and Qt's with the second.
        self.root.change_attributes(event_mask=X.SubstructureNotifyMask | X.StructureNotifyMask)
        try:
            yield
        finally:
            self.root.change_attributes(event_mask=0)
            self.display.flush()

    def send_ping(self, window: Any) -> int:
        """Ask an application to answer once it has read all earlier events. Returns the ping's number."""
        number = next(_pings)
        self.ask_application(window, [self.atom("_NET_WM_PING"), number, window.id])
        self.display.flush()
        return number

    def ping_answers(self) -> set[int]:
        """The numbers of the pings that were answered since the last call. Other events are discarded."""
        messages = [event.data[1] for event in self.events() if event.type == X.ClientMessage]
        return {message[1] for message in messages if message[0] == self.atom("_NET_WM_PING")}

    def ping(self, window: Any, seconds: float) -> bool:
        """Wait until the window's application has read all the events sent to it so far, or has gone."""
        deadline = time.monotonic() + seconds
        with self.receiving_ping_answers():
            number = self.send_ping(window)
            while self.is_showing(window) and number not in self.ping_answers():
                current_scope().check()
                if time.monotonic() > deadline:
                    return False
                select.select([self.display], [], [], _POLL_SECONDS)
            return True

    def has_manager(self) -> bool:
        """Whether a window manager is running. The properties that it set outlive one that is killed."""
        return bool(self.root.get_attributes().all_event_masks & X.SubstructureRedirectMask)

    def manager_answers(self) -> bool:
        """Whether the window manager supports the request that `await_manager` uses as a ping."""
        return self.atom("_NET_REQUEST_FRAME_EXTENTS") in self.numbers(self.root, "_NET_SUPPORTED")

    def await_manager(self, seconds: float) -> bool:
        """Wait until the window manager has read the events sent to it so far, or has ended.

        Returns whether it has read them.
        """
        if not self.manager_answers():
            return False
        # Each new child of the root makes GNOME Shell restack its windows, and paint its overview again.
        self._hidden = self._hidden or self.root.create_window(0, 0, 1, 1, 0, X.CopyFromParent)
        window = self._hidden.create_window(0, 0, 1, 1, 0, X.CopyFromParent)
        try:
            self.ask_manager(window, "_NET_REQUEST_FRAME_EXTENTS", [])
            answer = partial(self.numbers, window, "_NET_FRAME_EXTENTS")
            wait_for(lambda: answer() or not self.has_manager(), seconds, 0.001)
            return bool(answer())
        finally:
            window.destroy()

    def ask_manager(self, window: Any, kind: str, data: Sequence[int]) -> None:
        mask = X.SubstructureRedirectMask | X.SubstructureNotifyMask
        self.root.send_event(self._message(window, kind, data), event_mask=mask)

    def ask_application(self, window: Any, data: Sequence[int]) -> None:
        """Send a window one of the messages that its WM_PROTOCOLS lists."""
        window.send_event(self._message(window, "WM_PROTOCOLS", data))

    def _message(self, window: Any, kind: str, data: Sequence[int]) -> Any:
        return ClientMessage(window=window, client_type=self.atom(kind), data=(32, [*data, *[0] * 5][:5]))
