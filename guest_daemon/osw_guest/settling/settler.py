"""The wait that ends a step and a reset, and precedes scoring."""

import queue
import time
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from Xlib.display import Display

from osw.scope import current_scope
from osw_guest.screen.camera import Camera
from osw_guest.screen.damage import Damage
from osw_guest.screen.x11 import display_errors
from osw_guest.settling import processes, startup, timers
from osw_guest.settling.motion import Motion
from osw_guest.settling.windows import Windows

QUIET_SECONDS = 0.1
"""For how long nothing must happen."""
TIMER_SECONDS = 0.4
"""A timer that is due this soon after the last thing that happened is taken for part of the response."""

_TICK_SECONDS = 0.015
_BUSY_SHARE = 0.25  # Of one processor. Carets, pings and housekeeping stay well below.


class Settler:
    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._spare: queue.SimpleQueue[tuple[Damage, Windows]] = queue.SimpleQueue()
        self._background: Collection[int] = ()

    def wait(self, min_seconds: float, max_seconds: float, *, for_background: bool) -> bool:
        """Wait until the desktop has settled, and say whether it did in time.

        A program with no window that was busy all through an earlier wait is in the background.
        """
        scope = current_scope()
        earliest = time.monotonic() + min_seconds
        scope.sleep(max(0, min_seconds - 2 * TIMER_SECONDS))
        with display_errors(), self._connected() as (damage, windows):
            ignored = () if for_background else self._still_in_background()
            watch = _Watch(self._camera, damage, windows, ignored)
            while True:
                scope.sleep(_TICK_SECONDS)
                watch.look()
                if time.monotonic() >= earliest and watch.settled():
                    return True
                if time.monotonic() >= earliest + max_seconds:
                    if max_seconds >= 1:  # A shorter wait is too brief to tell.
                        self._background = {*ignored, *watch.background()}
                    return False
                watch.ping()

    def _still_in_background(self) -> Collection[int]:
        self._background = {pid for pid in self._background if processes.is_working(pid)}
        return self._background

    @contextmanager
    def _connected(self) -> Iterator[tuple[Damage, Windows]]:
        """Connections for one wait. They are kept for the next, unless the X server has gone."""
        try:
            damage, windows = self._spare.get_nowait()
        except queue.Empty:
            damage, windows = Damage(Display()), Windows(Display())
        windows.listen(True)
        try:
            yield damage, windows
        finally:
            windows.listen(False)
            self._spare.put((damage, windows))


class _Watch:
    """What one wait has seen so far."""

    def __init__(self, camera: Camera, damage: Damage, windows: Windows, ignored: Collection[int]) -> None:
        self._camera = camera
        self._damage = damage
        self._windows = windows
        self._ignored = ignored
        self._meter = processes.Meter(ignored)
        self._looked = time.monotonic()
        self._quiet = 0.0
        self._looks = 0
        self._seen_working: Counter[int] = Counter()
        self._answered = True
        self.ping()
        damage.take()
        self._screen = camera.capture().pixels
        self._motion = Motion(self._screen)

    def look(self) -> None:
        spent = self._meter.read()
        now = time.monotonic()
        elapsed, self._looked = now - self._looked, now
        working = [pid for pid in {*spent, *self._seen_working} if processes.is_working(pid)]
        self._seen_working.update(working)
        self._looks += 1
        self._answered = self._windows.answered()
        if self._moved() or sum(spent.values()) > _BUSY_SHARE * elapsed:
            self._quiet = 0
        elif self._answered and not working:
            # On a crowded machine, time in which a program is queueing for a processor proves nothing.
            self._quiet += min(elapsed, 2 * _TICK_SECONDS)

    def ping(self) -> None:
        if self._answered:
            self._windows.ping(self._windows.active())

    def settled(self) -> bool:
        return (
            self._quiet >= QUIET_SECONDS
            and self._answered
            and not self._timer_is_due()
            and not self._anyone_working()
            and not startup.is_starting(self._windows, self._screen)
        )

    def background(self) -> set[int]:
        owned = self._windows.by_process()
        showing = processes.groups(pid for pid in owned if owned[pid])
        tireless = [pid for pid, times in self._seen_working.items() if times > self._looks / 2]
        return {pid for pid in tireless if not processes.groups([pid]) & showing}

    def _moved(self) -> bool:
        if not self._damage.take():
            return False
        self._screen = self._camera.capture().pixels
        return self._motion.moved(self._screen)

    def _timer_is_due(self) -> bool:
        if self._quiet >= TIMER_SECONDS or not (active := self._windows.active()):
            return False
        owner = next((pid for pid, windows in self._windows.by_process().items() if active in windows), 0)
        sleep = timers.sleep_of(owner)
        return sleep is None or self._quiet + sleep.seconds < TIMER_SECONDS

    def _anyone_working(self) -> bool:
        """Also finds a program that was woken, but has not been given a processor since."""
        pids = (process.pid for process in processes.applications() if process.pid not in self._ignored)
        working = list(filter(processes.is_working, pids))
        self._seen_working.update(working)
        return bool(working)
