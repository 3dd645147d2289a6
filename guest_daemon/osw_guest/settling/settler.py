"""The wait that ends a step."""

import time

from osw.scope import current_scope
from osw_guest.screen.camera import Camera
from osw_guest.screen.pixels import changes
from osw_guest.settling import processes

QUIET_SECONDS = 0.35
_TICK_SECONDS = 0.03
_CARET_WIDTH = 3
_BUSY_SHARE = 0.3


class Settler:
    def __init__(self, camera: Camera) -> None:
        self._camera = camera

    def wait(self, min_seconds: float, max_seconds: float) -> bool:
        """Wait until the pixels are still and the applications idle, and say whether that came in time."""
        scope = current_scope()
        scope.sleep(min_seconds)
        active = began = time.monotonic()
        pixels, used = self._camera.capture().pixels, processes.cpu_seconds()
        while time.monotonic() - began < max_seconds:
            scope.sleep(_TICK_SECONDS)
            before, pixels = pixels, self._camera.capture().pixels
            earlier, used = used, processes.cpu_seconds()
            spent = sum(seconds - earlier.get(pid, 0) for pid, seconds in used.items())
            drawn = any(rect.width > _CARET_WIDTH for rect in changes(before, pixels))
            if drawn or spent > _BUSY_SHARE * _TICK_SECONDS:
                active = time.monotonic()
            elif time.monotonic() - active > QUIET_SECONDS and not any(map(processes.is_working, used)):
                return True
        return False
