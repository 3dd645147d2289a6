"""Waiting for the programs that read our input: the window manager, and the applications."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from Xlib import error
from Xlib.ext import res

from osw.scope import current_scope
from osw_guest import activity
from osw_guest.settling.stopwatch import Stopwatch
from osw_guest.x11 import Connection

# How long a program may take to read its input, and the applications to do the work that it causes.
READING_SECONDS = 10
_WORKING_SECONDS = 5
# A question is asked again after this long, unless its program turns out to be stopped.
_QUESTION_SECONDS = 2
# What a program gets that has already failed to answer.
_GLANCE_SECONDS = 0.02
_TICK_SECONDS = 0.01
# The processor time in a tick that still counts as rest.
_HOUSEKEEPING_SECONDS = 0.002


class Readers:
    """Call its methods with the connection locked.

    A program that uses up its time is not waited for again, so one that is stopped, hung or always
    busy delays a batch once, and not at every action.
    """

    def __init__(self, x: Connection) -> None:
        self._x = x
        self._silent: set[int] = set()
        self._tireless: set[int] = set()

    def forgive(self) -> None:
        """Wait again for the programs that used up their time, unless they are still stopped or busy."""
        self._silent = set(filter(activity.is_stopped, self._silent))
        self._tireless = set(filter(activity.is_working, self._tireless))

    def await_manager(self) -> bool:
        """Wait until the window manager has read the events so far, or has gone. False if it cannot say."""
        if self._x.atom("_NET_REQUEST_FRAME_EXTENTS") not in self._x.numbers(self._x.root, "_NET_SUPPORTED"):
            return False

        def ask(seconds: float) -> bool:
            return self._x.await_manager(seconds) or not self._x.has_manager()

        own_windows = self._x.numbers(self._x.root, "_NET_SUPPORTING_WM_CHECK")
        pid = self._owner(own_windows[0]) if own_windows else None
        return pid is not None and self._await_answer(pid, ask, READING_SECONDS)

    def await_application(self, window: Any, seconds: float = READING_SECONDS) -> bool:
        """Wait until a window's application has read the events so far or has gone, and say whether so."""
        pid = self._owner(window.id)
        return pid is None or self._await_answer(pid, partial(self._x.ping, window), seconds)

    def await_focused(self) -> None:
        """Wait until the application that has the keyboard has read the events so far, if it can say."""
        if window := self._x.focused_application():
            self.await_application(window)

    def await_rest(self, seconds: float) -> None:
        """Wait until the applications have been at rest for `seconds` in all, and are so now.

        To have read an event is not to have acted on it: that may be left to an idle handler, the
        next frame, another thread or another process.
        """
        meter, stopwatch, rested = activity.Meter(self._tireless), Stopwatch(), 0.0
        seen_working: set[int] = set()
        while rested < seconds:
            if stopwatch.seconds > _WORKING_SECONDS:
                self._tireless |= seen_working
                return
            current_scope().sleep(_TICK_SECONDS)
            self._x.display.sync()
            everyone = {process.pid for process in activity.applications()} - self._tireless
            working = set(filter(activity.is_working, everyone))
            spent = sum(meter.read().values())
            stopwatch.advance(spent, working=bool(working))
            seen_working |= working
            if not working and spent < _HOUSEKEEPING_SECONDS:
                rested += _TICK_SECONDS

    def _await_answer(self, pid: int, ask: Callable[[float], bool], seconds: float) -> bool:
        if pid in self._silent and activity.is_stopped(pid):
            return False
        meter, stopwatch = activity.Meter(), Stopwatch()
        while not ask(_GLANCE_SECONDS if pid in self._silent else _QUESTION_SECONDS):
            stopwatch.advance(meter.read().get(pid, 0), working=activity.is_working(pid))
            if pid in self._silent or activity.is_stopped(pid) or stopwatch.seconds >= seconds:
                self._silent.add(pid)
                return False
        self._silent.discard(pid)
        return True

    def _owner(self, window_id: int) -> int | None:
        """The process that made a window: 0 if the X server does not know it, and None if it has gone."""
        with suppress(error.XError):
            self._x.window(window_id).get_attributes()
            query = [{"client": window_id, "mask": res.LocalClientPIDMask}]
            found = self._x.display.res_query_client_ids(query).ids
            return next((int(each.value[0]) for each in found if each.value), 0)
        return None
