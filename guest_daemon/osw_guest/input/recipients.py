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
from osw_guest.x11.connection import Connection

# How long a program may take to read its input, and the applications to do the work that it causes.
READING_SECONDS = 10
_WORKING_SECONDS = 5
# A question is asked again after this long, unless its program turns out to be stopped.
_QUESTION_SECONDS = 2
# A program that has already failed to answer is given only this long.
_RECHECK_SECONDS = 0.02
_TICK_SECONDS = 0.01
# The processor time in a tick that still counts as idle.
_HOUSEKEEPING_SECONDS = 0.002


class Recipients:
    """Waits for the programs that receive input. Call its methods with the connection locked.

    A program that uses up its time is not waited for again, so one that is stopped, hung or always
    busy delays a batch once, and not at every action.
    """

    def __init__(self, x: Connection) -> None:
        self._x = x
        self._unresponsive: set[int] = set()
        self._always_busy: set[int] = set()

    def retry_slow_programs(self) -> None:
        """Wait again for the programs that used up their time, unless they are still stopped or busy."""
        self._unresponsive = set(filter(activity.is_stopped, self._unresponsive))
        self._always_busy = set(filter(activity.is_working, self._always_busy))

    def await_manager(self) -> bool:
        """Wait until the window manager has read the events so far, or has gone. False if it is silent."""
        if not self._x.manager_answers():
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
        """Wait until the application that has the keyboard has read the events so far, if it can tell."""
        if window := self._x.focused_application():
            self.await_application(window)

    def await_idle(self, seconds: float) -> None:
        """Wait until the applications have been idle for `seconds` in all, and are so now.

        A program that has read an event may not have acted on it yet. It may leave that to an idle
        handler, the next frame, another thread or another process.
        """
        meter, stopwatch, idle = activity.CpuMeter(self._always_busy), Stopwatch(), 0.0
        seen_working: set[int] = set()
        while idle < seconds:
            if stopwatch.seconds > _WORKING_SECONDS:
                self._always_busy |= seen_working
                return
            current_scope().sleep(_TICK_SECONDS)
            self._x.display.sync()
            everyone = {process.pid for process in activity.applications()} - self._always_busy
            working = set(filter(activity.is_working, everyone))
            spent = sum(meter.read().values())
            stopwatch.advance(spent, working=bool(working))
            seen_working |= working
            if not working and spent < _HOUSEKEEPING_SECONDS:
                idle += _TICK_SECONDS

    def _await_answer(self, pid: int, ask: Callable[[float], bool], seconds: float) -> bool:
        if pid in self._unresponsive and activity.is_stopped(pid):
            return False
        meter, stopwatch = activity.CpuMeter(), Stopwatch()
        while not ask(_RECHECK_SECONDS if pid in self._unresponsive else _QUESTION_SECONDS):
            stopwatch.advance(meter.read().get(pid, 0), working=activity.is_working(pid))
            if pid in self._unresponsive or activity.is_stopped(pid) or stopwatch.seconds >= seconds:
                self._unresponsive.add(pid)
                return False
        self._unresponsive.discard(pid)
        return True

    def _owner(self, window_id: int) -> int | None:
        """The process that made a window: 0 if the X server does not know it, and None if it has gone."""
        with suppress(error.XError):
            self._x.window(window_id).get_attributes()
            query = [{"client": window_id, "mask": res.LocalClientPIDMask}]
            found = self._x.display.res_query_client_ids(query).ids
            return next((int(each.value[0]) for each in found if each.value), 0)
        return None
