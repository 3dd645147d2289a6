"""The rule for when a desktop has settled."""

import time
from collections import Counter

from osw_guest.screen.camera import Camera
from osw_guest.screen.damage import Damage
from osw_guest.settling import processes, startup, timers
from osw_guest.settling.motion import Motion
from osw_guest.settling.windows import Windows

TICK_SECONDS = 0.015

# For this long nothing may happen, whatever the timers say.
_QUIET_SECONDS = 0.1
# A timer that falls due this soon after the last thing that happened may be part of the response:
# in the program that has the focus (GTK clicks a button 250 ms after its key), and in its helper processes
# (web pages commonly act on typing after 300 ms).
_TIMER_SECONDS = 0.27
_HELPER_TIMER_SECONDS = 0.33
# Counted from the end of the first response. LibreOffice brings its toolbars and its status bar up
# to date in one or two rounds of 300 ms.
_LATE_PAINTERS = {"soffice.bin": 0.65}
# A response has ended once the desktop has been quiet for this long; what follows is a timer's doing.
_RESPONSE_GAP_SECONDS = 0.2
# Of one processor. Carets, pings and housekeeping stay well below.
_BUSY_SHARE = 0.25
# A program is not taken for background work on fewer looks than this.
_BACKGROUND_LOOKS = 20


class Watch:
    """What one wait has seen so far.

    Its clock runs only while the applications are idle and answering. On a crowded or slow machine,
    time that a program spends in the queue for a processor says nothing about whether it is done.
    """

    def __init__(self, camera: Camera, damage: Damage, windows: Windows, ignored: set[int]) -> None:
        self._camera = camera
        self._damage = damage
        self._windows = windows
        self._ignored = ignored
        self._meter = processes.Meter(ignored)
        self._looked = time.monotonic()
        self._clock = self._last_activity = self._end_of_response = 0.0
        self._looks = 0
        self._seen_working: Counter[int] = Counter()
        self._answered = True
        self._held = False
        self.ping()
        damage.take()
        self._screen = camera.capture().pixels
        self._motion = Motion(self._screen)

    def look(self) -> None:
        spent, now = self._meter.read(), time.monotonic()
        elapsed, self._looked = now - self._looked, now
        working = list(filter(processes.is_working, {*spent, *self._seen_working}))
        self._seen_working.update(working)
        self._looks += 1
        self._answered = self._windows.answered()
        busy = sum(spent.values()) > _BUSY_SHARE * elapsed
        if self._moved() or busy:
            if self._clock - self._end_of_response < _RESPONSE_GAP_SECONDS:
                self._end_of_response = self._clock
            self._last_activity = self._clock
        elif self._answered and not working:
            self._clock += min(elapsed, 2 * TICK_SECONDS)

    def ping(self) -> None:
        """Besides showing that the program handles events, this makes it work out its timeout anew."""
        if self._answered:
            self._windows.ping(self._windows.active())

    def settled(self) -> bool:
        if self._clock - self._last_activity < _QUIET_SECONDS or not self._answered:
            return False
        everyone = [process for process in processes.applications() if process.pid not in self._ignored]
        if self._timer_is_due(everyone) or self._anyone_working(everyone):
            self._held = True
            return False
        if startup.is_starting(everyone, self._windows, self._screen):
            self._last_activity = self._clock
            return False
        # What held the wait up may have ended a moment ago: its effect needs one more look.
        held, self._held = self._held, False
        return not held

    def background(self) -> set[int]:
        """The processes that worked through most of the wait, in programs with no window."""
        if self._looks < _BACKGROUND_LOOKS:
            return set()
        showing = processes.groups(pid for pid, windows in self._windows.by_process().items() if windows)
        tireless = [pid for pid, times in self._seen_working.items() if times > self._looks / 2]
        return {pid for pid in tireless if not processes.groups([pid]) & showing}

    def _moved(self) -> bool:
        if not self._damage.take():
            return False
        self._screen = self._camera.capture().pixels
        return self._motion.moved(self._screen)

    def _timer_is_due(self, everyone: list[processes.Process]) -> bool:
        active, owned = self._windows.active(), self._windows.by_process()
        owner = next((process for process in everyone if active in owned.get(process.pid, ())), None)
        if not owner:
            return False
        horizon = max(
            self._last_activity + _TIMER_SECONDS, self._end_of_response + _LATE_PAINTERS.get(owner.name(), 0)
        )
        # If the timer cannot be seen, it may be due at any moment.
        sleep = timers.sleep_of(owner.pid)
        if self._clock + (max(sleep.seconds, 0) if sleep else 0) < horizon:
            return True
        helpers = (process for process in everyone if process.group == owner.group and process != owner)
        sleeps = filter(None, (timers.sleep_of(helper.pid) for helper in helpers))
        left = self._last_activity + _HELPER_TIMER_SECONDS - self._clock
        return any(max(sleep.seconds, 0) < left for sleep in sleeps)

    def _anyone_working(self, everyone: list[processes.Process]) -> bool:
        """Also finds a program that was woken, but has not been given a processor since."""
        working = [process.pid for process in everyone if processes.is_working(process.pid)]
        self._seen_working.update(working)
        return bool(working)
