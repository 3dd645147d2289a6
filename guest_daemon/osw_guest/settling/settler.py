"""The wait that ends a step and a reset, and precedes scoring."""

import queue
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from osw.scope import current_scope
from osw_guest import activity
from osw_guest.screen.grabber import ScreenGrabber
from osw_guest.settling.detector import TICK_SECONDS, SettleDetector
from osw_guest.settling.libreoffice import LibreOfficeClock
from osw_guest.x11.applications import ApplicationWindows
from osw_guest.x11.connection import Connection
from osw_guest.x11.damage import Damage

# The last part of a caller's pause is watched, so that no more waiting is needed if nothing happens in it.
_WATCHED_PAUSE_SECONDS = 1
# The next look comes this soon after a skipped timer, as most take no longer to run.
_AFTER_SKIP_SECONDS = 0.002


@dataclass(frozen=True)
class SettleLimits:
    seconds: float
    """When to give up, not counting the time that the applications queued for a processor."""
    for_background: bool
    """Whether to wait for a program that has no window and was busy all through an earlier wait."""
    motion_seconds: float = 5
    """When to give up on a screen that keeps moving. It is short, because a video may never end."""
    wall_seconds: float = 240
    """When to give up whatever the cause. This comes before a client's default deadline of 300 s."""

    def are_reached(self, waited: float, counted: float, in_motion: float) -> bool:
        """Whether to give up after `waited` seconds, of which the stopwatch has `counted` some."""
        return (
            waited >= self.wall_seconds
            or counted >= self.seconds
            or min(counted, in_motion) >= self.motion_seconds
        )


class Settler:
    def __init__(self, grabber: ScreenGrabber, office_clock: LibreOfficeClock) -> None:
        self._grabber = grabber
        self._office_clock = office_clock
        self._spare: queue.SimpleQueue[tuple[Connection, Connection, Damage]] = queue.SimpleQueue()
        self._background: set[int] = set()

    def wait(self, pause: float, limits: SettleLimits) -> bool:
        """Pause, then wait until the desktop has settled, and say whether it did in time."""
        scope = current_scope()
        began = time.monotonic() + pause
        scope.sleep(max(0, pause - _WATCHED_PAUSE_SECONDS))
        self._background = set(filter(activity.is_working, self._background))
        ignored = set() if limits.for_background else self._background
        with self._connected() as (damage, windows), self._office_clock.movable():
            detector = SettleDetector(self._grabber, damage, windows, self._office_clock, ignored)
            paused = 0.0  # What the stopwatch showed at the end of the pause.
            tick = TICK_SECONDS
            while True:
                scope.sleep(tick)
                tick = min(2 * tick, TICK_SECONDS)
                detector.look()
                waited = time.monotonic() - began
                if waited < 0:
                    paused = detector.stopwatch.seconds
                elif detector.skip_timer():
                    tick = _AFTER_SKIP_SECONDS
                elif detector.settled():
                    return True
                elif limits.are_reached(waited, detector.stopwatch.seconds - paused, detector.in_motion):
                    self._background = self._background | detector.background()
                    return False
                detector.ping()

    @contextmanager
    def _connected(self) -> Iterator[tuple[Damage, ApplicationWindows]]:
        """Connections for one wait. They are kept for the next, unless the X server has gone."""
        try:
            drawing, asking, damage = self._spare.get_nowait()
        except queue.Empty:
            drawing, asking = Connection(), Connection()
            with drawing.locked():
                damage = Damage(drawing.display)
        try:
            with drawing.locked(), asking.locked(), asking.receiving_ping_answers():
                yield damage, ApplicationWindows(asking)
        finally:
            if drawing.display:
                self._spare.put((drawing, asking, damage))
