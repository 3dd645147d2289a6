"""LibreOffice, which brings its toolbars and status bar up to date from timers, and how those are skipped.

The installer's `ooenv` preloads libfaketime, which adds the seconds in a file to LibreOffice's clocks.
"""

import math
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from osw._core.atomic import atomic_writer
from osw_guest import procfs

_SHARED_MEMORY = f"/dev/shm/osw-clock-{os.getuid()}"
_LEAD_FILE = Path(f"{_SHARED_MEMORY}.lead")
_MAX_LEAD_SECONDS = 2


def is_libreoffice(pid: int) -> bool:
    return procfs.name(pid) == "soffice.bin"


def has_movable_clock(pid: int) -> bool:
    """Whether the process has loaded libfaketime in the way that `ooenv` arranges."""
    with suppress(OSError):
        return _SHARED_MEMORY.encode() in Path(f"/proc/{pid}/maps").read_bytes()
    return False


class LibreOfficeClock:
    """LibreOffice's clock. It runs ahead only during a wait, so dates and long timers do not drift.

    When it is put back, whatever LibreOffice has scheduled happens when it would have without the skip.
    That includes its next frame, so it may paint nothing until the clock is again where it has been.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waits = 0
        # The latest time that the clock has shown, and the latest at which something was drawn while it was
        # ahead. Both are on the scale of `time.monotonic`.
        self._reached = self._drew = -math.inf
        # If the file is there already, the last daemon may have been killed in the middle of a wait.
        self._lead: float = _MAX_LEAD_SECONDS if os.path.lexists(_LEAD_FILE) else 0
        self._put_back()

    @contextmanager
    def movable(self) -> Iterator[None]:
        """Allow `advance` during the block. The clock is put back when the last such block ends."""
        with self._lock:
            self._waits += 1
        try:
            yield
        finally:
            with self._lock:
                self._waits -= 1
                if not self._waits:
                    self._put_back()

    def advance(self, seconds: float) -> bool:
        """Move the clock forward. Returns False if it would be too far ahead, or cannot be moved."""
        with self._lock:
            return self._lead + seconds <= _MAX_LEAD_SECONDS and self._set_lead(self._lead + seconds)

    def behind(self) -> float:
        """How many seconds the clock is behind the latest time that it has shown; negative once past it."""
        return self._reached - time.monotonic() - self._lead

    def note_drawing(self) -> None:
        """Record that something has just been drawn, perhaps by LibreOffice."""
        if self._lead:
            self._drew = max(self._drew, time.monotonic() + self._lead)

    def until_next_frame(self) -> float:
        """For how many seconds LibreOffice may draw nothing, because its last frame lies in its future."""
        return max(0, self._drew - time.monotonic() - self._lead)

    def _put_back(self) -> None:
        if self._lead:
            self._reached = max(self._reached, time.monotonic() + self._lead)
            self._set_lead(0)

    def _set_lead(self, seconds: float) -> bool:
        try:
            with atomic_writer(_LEAD_FILE, 0o644, durable=False) as file:
                # It has no decimal point, which libfaketime would read according to the locale.
                file.write(f"+{math.ceil(seconds * 1e6)}e-6\n".encode())
        except OSError:
            return False
        self._lead = seconds
        return True
