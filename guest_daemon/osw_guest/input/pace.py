"""The rule for when the next gesture may be sent.

A gesture is a click, a movement, a chord or a run of text. A person is slow enough that one gesture has
taken effect (say, a menu has opened) before the next begins. The daemon is not, so it waits in between.
It does not wait within a gesture, so that a double click stays one, typing is fast, and no key repeats.
"""

import math
import time

from osw.scope import current_scope
from osw_guest.input.recipients import Recipients
from osw_guest.settling.libreoffice import LibreOfficeClock

# This is three frames, which is enough for work that an application defers until it is idle or has painted.
_IDLE_SECONDS = 0.05
_MAX_PRESSES_AWAITED = 16

HOLDING = "holding"
"""The gesture of a key that is left down. Whatever comes next belongs to it."""


class Pace:
    """Call its methods with the connection locked. A gesture is known by a name that its sender chooses."""

    def __init__(self, recipients: Recipients, office_clock: LibreOfficeClock) -> None:
        self._recipients = recipients
        self._office_clock = office_clock
        self.settled_at = -math.inf
        """When the desktop last settled, by `time.monotonic`."""
        self.last: str | None = None
        """The latest gesture, or None if the desktop is known to have dealt with it."""
        self.undelivered_presses = 0
        """How many presses of a button the window manager may have yet to pass on."""

    def begin(self, gesture: str, *continues: str, idle_seconds: float = _IDLE_SECONDS) -> None:
        """Wait until the last gesture has had its effect, unless it is one that this one `continues`."""
        if self.last not in (None, HOLDING, *continues):
            self.await_delivery()
            current_scope().sleep(self._office_clock.until_next_frame())
            self._recipients.await_focused()
            self._recipients.await_idle(idle_seconds)
        self.last = gesture

    def note_settled(self) -> None:
        """Record that the desktop has dealt with all input so far."""
        self.last, self.settled_at = None, time.monotonic()

    def await_delivery(self) -> None:
        """Wait until the clicks so far have reached their windows.

        The window manager sees each press first, and the pointer is frozen until it has. Meanwhile,
        keys would overtake the click, and a motion would move the click to another place.
        """
        for _ in range(min(self.undelivered_presses, _MAX_PRESSES_AWAITED)):
            if not self._recipients.await_manager():
                break
        self.undelivered_presses = 0
