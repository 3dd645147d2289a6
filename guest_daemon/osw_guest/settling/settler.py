"""The wait that ends a step and a reset, and precedes scoring."""

import queue
import time
from collections.abc import Iterator
from contextlib import contextmanager

from Xlib.display import Display

from osw.scope import current_scope
from osw_guest.screen.camera import Camera
from osw_guest.screen.damage import Damage
from osw_guest.screen.x11 import display_errors
from osw_guest.settling import processes
from osw_guest.settling.watch import TICK_SECONDS, Watch
from osw_guest.settling.windows import Windows

_LEAD_SECONDS = 1  # How much of a caller's pause is watched, so that a quiet one needs no wait after it.


class Settler:
    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._spare: queue.SimpleQueue[tuple[Damage, Windows]] = queue.SimpleQueue()
        self._background: set[int] = set()

    def wait(self, min_seconds: float, max_seconds: float, *, for_background: bool) -> bool:
        """Wait until the desktop has settled, and say whether it did in time.

        A program is in the background if it has no window and was busy all through an earlier wait.
        """
        scope = current_scope()
        earliest = time.monotonic() + min_seconds
        scope.sleep(max(0, min_seconds - _LEAD_SECONDS))
        self._background = set(filter(processes.is_working, self._background))
        with display_errors(), self._connected() as (damage, windows):
            watch = Watch(
                self._camera, damage, windows, ignored=set() if for_background else self._background
            )
            while True:
                scope.sleep(TICK_SECONDS)
                watch.look()
                if time.monotonic() >= earliest and watch.settled():
                    return True
                if time.monotonic() >= earliest + max_seconds:
                    self._background = self._background | watch.background()
                    return False
                watch.ping()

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
