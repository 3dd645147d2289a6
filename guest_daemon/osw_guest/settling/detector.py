"""The rule for when a desktop has settled."""

import math
import time
from collections import Counter

from osw_guest import activity
from osw_guest.activity import Process
from osw_guest.screen.grabber import ScreenGrabber
from osw_guest.settling import libreoffice, startup, timers
from osw_guest.settling.motion import Motion
from osw_guest.settling.stopwatch import Stopwatch
from osw_guest.x11.applications import ApplicationWindows
from osw_guest.x11.damage import Damage

TICK_SECONDS = 0.015

# The desktop must be quiet for at least this long, even if no timer is pending.
_QUIET_SECONDS = 0.1
# A timer of the focused program is waited for if it falls due this soon after the action (GTK clicks
# a button 250 ms after its key, and web pages commonly act on typing after 300 ms)...
_AFTER_ACTION_SECONDS = 0.33
# ...or this soon after the last thing that happened. Both allow for a timeout that was read a tick ago.
_AFTER_ACTIVITY_SECONDS = 0.17
# LibreOffice as it ships repaints its toolbars and status bar in rounds, 300 ms apart. The first round
# after an action may paint nothing, and any round that paints may call for another.
_ROUND_SECONDS = 0.33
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
    """

    def __init__(
        self, grabber: ScreenGrabber, damage: Damage, windows: ApplicationWindows, ignored: set[int]
    ) -> None:
        self._grabber = grabber
        self._damage = damage
        self._windows = windows
        self._ignored = ignored
        self._meter = activity.CpuMeter(ignored)
        self.stopwatch = Stopwatch()
        """How long the wait has lasted, less the time that a crowded machine took from the applications."""
        self.in_motion = 0.0
        """For how many of the stopwatch's seconds the screen has been moving."""
        self._looked = time.monotonic()
        self._clock = self._last_moved = self._last_paint = self._last_activity = 0.0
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
            self._last_moved, self._last_paint = self.stopwatch.seconds, self._clock
        if moved or self._burst > max(_BURST_SECONDS, _BURST_LOOKS * self._look_cost):
            self._last_activity, self._burst = self._clock, 0
        elif self._answered and not working:
            self._clock += min(elapsed, 2 * TICK_SECONDS)
            self._burst = 0

    def ping(self) -> None:
        """Ping the active window. That shows whether it reads events, and refreshes its sleep's timeout."""
        if self._answered:
            self._windows.ping(self._windows.active())

    def settled(self) -> bool:
        """Whether all has been quiet for long enough, and no program is about to do more."""
        if self._clock < max(self._last_activity + _QUIET_SECONDS, self._held_until) or not self._answered:
            return False
        everyone = [process for process in activity.applications() if process.pid not in self._ignored]
        if (due := self._next_timer(everyone)) is not None:
            self._held_until = due + 2 * TICK_SECONDS  # What the timer sets off needs time to show.
        elif self._anyone_working(everyone):
            self._held_until = self._clock + 2 * TICK_SECONDS
        elif startup.is_starting(everyone, self._windows, self._screen):
            self._last_activity = self._clock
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
        self._screen = self._grabber.capture().pixels
        return self._motion.moved(self._screen)

    def _next_timer(self, everyone: list[Process]) -> float | None:
        """When the focused program's next timer falls due, if that is soon enough to be waited for."""
        pid = self._windows.active_process()
        owner = next((process for process in everyone if process.pid == pid), None)
        if not owner or self._clock >= (cutoff := self._timer_cutoff(owner)):
            return None
        sleeps = {each: timers.sleep_of(each.pid) for each in everyone if each.group == owner.group}
        if not sleeps[owner]:  # A timer that cannot be seen may be due at any moment.
            return self._clock
        due = self._clock + min(sleep.seconds for sleep in sleeps.values() if sleep)
        return due if due < cutoff else None

    def _timer_cutoff(self, owner: Process) -> float:
        """The time on the clock after which this program's timers are not waited for."""
        soon = self._last_activity + _AFTER_ACTIVITY_SECONDS
        if libreoffice.is_libreoffice(owner):
            return max(soon, 2 * _ROUND_SECONDS, self._last_paint + _ROUND_SECONDS)
        return max(soon, _AFTER_ACTION_SECONDS)

    def _anyone_working(self, everyone: list[Process]) -> bool:
        """Whether any is working, even one that was woken and has not been given a processor yet."""
        working = [process.pid for process in everyone if activity.is_working(process.pid)]
        self._seen_working.update(working)
        return bool(working)
