"""Measuring a wait so that its limit means the same on an idle machine and on a crowded one."""

import time

# A wait lasts at most this many times as long as its limit says, however crowded the machine is.
_MAX_STRETCH = 32


class Stopwatch:
    """Counts the time that passes, less that in which programs had work to do and no processor."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._read_at = time.monotonic()

    def advance(self, spent: float, *, working: bool) -> None:
        """Count the time since the last call, in which the programs ran for `spent` seconds.

        `working` says whether any of them is running, or queueing to run, now.
        """
        now = time.monotonic()
        elapsed, self._read_at = now - self._read_at, now
        self.seconds += min(elapsed, max(spent, elapsed / _MAX_STRETCH)) if working else elapsed
