"""The wait that ends a step and a reset, and precedes scoring."""

import queue
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from osw.scope import current_scope
from osw_guest import activity
from osw_guest.screen.camera import Camera
from osw_guest.screen.damage import Damage
from osw_guest.settling.watch import TICK_SECONDS, Watch
from osw_guest.settling.windows import Windows
from osw_guest.x11 import Connection

_LEAD_SECONDS = 1  # How much of a caller's pause is watched, so that a quiet one needs no wait after it.


@dataclass(frozen=True)
class Patience:
    seconds: float
    """When to give up, not counting the time that the applications queued for a processor."""
    motion_seconds: float
    """When to give up on a screen that keeps moving: a video does not end as work does."""
    wall_seconds: float
    """When to give up whatever the reason for the delay."""
    for_background: bool
    """Whether to wait for a program that has no window and was busy all through an earlier wait."""

    def is_used_up(self, waited: float, counted: float, in_motion: float) -> bool:
        """Whether to give up after `waited` seconds, of which `counted` count against the applications."""
        return (
            waited >= self.wall_seconds
            or counted >= self.seconds
            or min(counted, in_motion) >= self.motion_seconds
        )


class Settler:
    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._spare: queue.SimpleQueue[tuple[Connection, Connection, Damage]] = queue.SimpleQueue()
        self._background: set[int] = set()

    def wait(self, pause: float, patience: Patience) -> bool:
        """Pause, then wait until the desktop has settled, and say whether it did in time."""
        scope = current_scope()
        began = time.monotonic() + pause
        scope.sleep(max(0, pause - _LEAD_SECONDS))
        self._background = set(filter(activity.is_working, self._background))
        with self._connected() as (damage, windows):
            watch = Watch(
                self._camera, damage, windows, set() if patience.for_background else self._background
            )
            paused = 0.0  # What the watch's stopwatch showed at the end of the pause.
            while True:
                scope.sleep(TICK_SECONDS)
                watch.look()
                waited = time.monotonic() - began
                if waited < 0:
                    paused = watch.stopwatch.seconds
                elif watch.settled():
                    return True
                elif patience.is_used_up(waited, watch.stopwatch.seconds - paused, watch.in_motion):
                    self._background = self._background | watch.background()
                    return False
                watch.ping()

    @contextmanager
    def _connected(self) -> Iterator[tuple[Damage, Windows]]:
        """Connections for one wait. They are kept for the next, unless the X server has gone."""
        try:
            drawing, asking, damage = self._spare.get_nowait()
        except queue.Empty:
            drawing, asking = Connection(), Connection()
            with drawing.locked():
                damage = Damage(drawing.display)
        try:
            with drawing.locked(), asking.locked(), Windows(asking) as windows:
                yield damage, windows
        finally:
            if drawing.display:
                self._spare.put((drawing, asking, damage))
