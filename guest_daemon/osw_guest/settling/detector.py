"""The rule for when a desktop has settled."""

import math
import time
from collections import Counter
from functools import cache

from osw_guest import activity
from osw_guest.activity import Process
from osw_guest.screen.grabber import ScreenGrabber
from osw_guest.settling import libreoffice, startup, timers
from osw_guest.settling.libreoffice import LibreOfficeClock
from osw_guest.settling.motion import Motion
from osw_guest.settling.stopwatch import Stopwatch
from osw_guest.x11.applications import ApplicationWindows
from osw_guest.x11.damage import Damage

TICK_SECONDS = 0.015

# The desktop must be quiet for at least this long, even if no timer is pending.
_QUIET_SECONDS = 0.1
# What a timer sets off needs this long to show.
_SHOWING_SECONDS = 2 * TICK_SECONDS
# A timer of the focused program is waited for if it falls due this soon after the action (web pages
# commonly act on typing after 300 ms)...
_AFTER_ACTION_SECONDS = 0.33
# ...or this soon after the last thing that happened. Both allow for a timeout that was read a tick ago.
_AFTER_ACTIVITY_SECONDS = 0.17
# A timer that keeps firing to no effect hides the later timers of its process. It is watched only until
# this long after the action, because GTK clicks a button 250 ms after its key.
_TICKING_SECONDS = 0.255
# GNOME Shell has the keyboard when no window has. Its overview hides a window's title 750 ms after opening.
_SHELL_SECONDS = 0.8
# How long one look waits for the window manager's answer.
_MANAGER_SECONDS = 0.25
# LibreOffice repaints its toolbars and status bar in rounds, 300 ms apart. Two rounds after an action may
# paint nothing, and so may one after any round that paints.
_ROUND_SECONDS = 0.32
# More processor time than this in one burst is real work, and not a caret, a ping or housekeeping.
# Everything costs more on a slow machine, so there the threshold is the cost of a few of our own looks.
_BURST_SECONDS = 0.004
_BURST_LOOKS = 4
# The longest that one change of the screen counts as motion.
_FRAME_SECONDS = 0.25
# A program is not taken for background work on fewer looks than this.
_BACKGROUND_LOOKS = 20


class SettleDetector:
    """Decides, from repeated looks at the screen and the processes, when one wait is over.

    Its clock runs only while the applications are idle and answering. On a crowded or slow machine,
    time that a program spends in the queue for a processor says nothing about whether it is done.
    The clock also counts the time that is skipped for LibreOffice.
    """

    def __init__(
        self,
        grabber: ScreenGrabber,
        damage: Damage,
        windows: ApplicationWindows,
        office_clock: LibreOfficeClock,
        ignored: set[int],
    ) -> None:
        self._grabber = grabber
        self._damage = damage
        self._windows = windows
        self._office_clock = office_clock
        self._has_movable_clock = cache(libreoffice.has_movable_clock)
        self._ignored = ignored
        self._meter = activity.CpuMeter(ignored)
        self.stopwatch = Stopwatch()
        """How long the wait has lasted, less the time that a crowded machine took from the applications."""
        self.in_motion = 0.0
        """For how many of the stopwatch's seconds the screen has been moving."""
        self._looked = time.monotonic()
        self._clock = self._last_moved = self._last_paint = self._last_activity = 0.0
        self._quiet = 0.0  # The real time on the clock since the last activity.
        self._idle = False
        self._awaited_timer = False  # Whether a timer was waited for since the last activity.
        self._manager_answered = False  # Whether the window manager has answered since then.
        self._burst = 0.0
        self._look_cost = math.inf
        self._looks = 0
        self._seen_working: Counter[int] = Counter()
        self._answered = True
        self._held_until = 0.0
        self.ping()
        damage.take()
        self._screen = grabber.capture().pixels
        self._motion = Motion(self._screen)

    def look(self) -> None:
        """Sample the screen and the processes, and advance the clock if all was quiet."""
        began = time.thread_time()
        spent, now = self._meter.read(), time.monotonic()
        elapsed, self._looked = now - self._looked, now
        working = list(filter(activity.is_working, {*spent, *self._seen_working}))
        self._seen_working.update(working)
        self.stopwatch.advance(sum(spent.values()), working=bool(working))
        self._looks += 1
        self._answered = self._windows.answered()
        if not self._answered and not working:  # A stopped program will not answer, and will not paint.
            self._answered = activity.is_stopped(self._windows.active_process())
        moved = self._moved()
        self._look_cost = min(self._look_cost, time.thread_time() - began)
        self._burst += sum(spent.values())
        if moved:
            self.in_motion += min(self.stopwatch.seconds - self._last_moved, _FRAME_SECONDS)
            self._last_moved = self.stopwatch.seconds
            if not self._motion.blinked:
                self._last_paint = self._clock
        self._idle = self._answered and not working
        if moved or self._burst > max(_BURST_SECONDS, _BURST_LOOKS * self._look_cost):
            self._note_activity()
        elif self._idle:
            counted = min(elapsed, 2 * TICK_SECONDS)
            self._clock, self._quiet, self._burst = self._clock + counted, self._quiet + counted, 0
            if self._quiet >= _QUIET_SECONDS / 2 and not self._manager_answered:
                self._ask_manager()

    def skip_timer(self) -> bool:
        """If LibreOffice is idle until a timer that would be waited for, make it due now, and say whether so.

        The next ping wakes LibreOffice. A slide show is left alone, as it would jump forward and back.
        """
        if not self._idle or not libreoffice.is_libreoffice(pid := self._windows.active_process()):
            return False
        sleep = timers.sleep_of(pid)
        if not (
            sleep
            and sleep.is_main_loop
            and self._clock + sleep.seconds < self._timer_cutoff(pid)
            and self._has_movable_clock(pid)
            and not self._windows.is_fullscreen(self._windows.active())
            and self._office_clock.advance(sleep.seconds)
        ):
            return False
        self._clock += sleep.seconds
        self._held_until = self._clock + _SHOWING_SECONDS
        return True

    def ping(self) -> None:
        """Ping the active window. That shows whether it reads events, and refreshes its sleep's timeout."""
        if self._answered:
            self._windows.ping(self._windows.active())

    def settled(self) -> bool:
        """Whether all has been quiet for long enough, and no program is about to do more."""
        if self._quiet < _QUIET_SECONDS or self._clock < self._held_until or not self._answered:
            return False
        everyone = [process for process in activity.applications() if process.pid not in self._ignored]
        if (until := self._timers_done(everyone)) is not None:
            self._held_until, self._awaited_timer = until, True
        elif self._anyone_working(everyone):
            self._held_until = self._clock + _SHOWING_SECONDS
        elif startup.is_starting(everyone, self._windows, self._screen):
            self._note_activity()
        else:
            return True
        return False

    def background(self) -> set[int]:
        """The processes that worked through most of the wait, in programs with no window."""
        if self._looks < _BACKGROUND_LOOKS:
            return set()
        showing = activity.groups(pid for pid, windows in self._windows.by_process().items() if windows)
        always_busy = [pid for pid, times in self._seen_working.items() if times > self._looks / 2]
        return {pid for pid in always_busy if not activity.groups([pid]) & showing}

    def _moved(self) -> bool:
        if not self._damage.take():
            return False
        self._office_clock.note_drawing()
        self._screen = self._grabber.capture().pixels
        return self._motion.moved(self._screen)

    def _ask_manager(self) -> None:
        """Make sure that the window manager is idle, and not blocked.

        GNOME Shell sleeps while the X server takes its frame, which on a crowded machine can outlast the
        quiet period. Until then the screen is old, and keys for the shell itself are unread.
        """
        stopped = activity.is_stopped(self._windows.manager_process())
        self._manager_answered = stopped or self._windows.await_manager(_MANAGER_SECONDS)
        if not self._manager_answered:
            self._note_activity()

    def _note_activity(self) -> None:
        self._last_activity, self._quiet, self._burst = self._clock, 0, 0
        self._awaited_timer = self._manager_answered = False

    def _timers_done(self, everyone: list[Process]) -> float | None:
        """When the next timer that is worth waiting for will have shown its effect, if there is one.

        Besides the focused program's timers, the window manager's count, as GNOME Shell draws from them.
        """
        focused = self._windows.active_process()
        group, cutoff = activity.groups([focused]), self._timer_cutoff(focused)
        helpers = [each.pid for each in everyone if each.group in group and each.pid != focused]
        manager_cutoff = max(self._soon(), 0 if focused else _SHELL_SECONDS)
        ends = [
            self._focused_timer_done(focused, cutoff) if focused and focused not in self._ignored else None,
            self._timer_done(self._windows.manager_process(), manager_cutoff),
            *(self._timer_done(pid, cutoff) for pid in helpers),
        ]
        return min(filter(None, ends), default=None)

    def _timer_done(self, pid: int, cutoff: float, unseen_seconds: float = math.inf) -> float | None:
        sleep = timers.sleep_of(pid)
        due = self._clock + (sleep.seconds if sleep else unseen_seconds)
        return due + _SHOWING_SECONDS if due < cutoff else None

    def _focused_timer_done(self, pid: int, cutoff: float) -> float | None:
        if self._awaited_timer and not libreoffice.is_libreoffice(pid) and timers.sleep_of(pid):
            cutoff = max(self._soon(), _TICKING_SECONDS)
            end = self._timer_done(pid, cutoff)
            return end and min(end, cutoff)
        return self._timer_done(pid, cutoff, unseen_seconds=0)  # A hidden timer may be due at any moment.

    def _soon(self) -> float:
        return self._last_activity + _AFTER_ACTIVITY_SECONDS

    def _timer_cutoff(self, focused: int) -> float:
        """The time on the clock after which the focused program's timers are not waited for."""
        soon = self._soon()
        if not libreoffice.is_libreoffice(focused):
            return max(soon, _AFTER_ACTION_SECONDS)
        painting_again = self._clock + self._office_clock.behind() + _SHOWING_SECONDS
        return max(soon, 3 * _ROUND_SECONDS, self._last_paint + 2 * _ROUND_SECONDS, painting_again)

    def _anyone_working(self, everyone: list[Process]) -> bool:
        """Whether any is working, even one that was woken and has not been given a processor yet."""
        working = [process.pid for process in everyone if activity.is_working(process.pid)]
        self._seen_working.update(working)
        return bool(working)
