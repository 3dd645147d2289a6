"""The rule for when the next gesture may be sent.

A person's gestures come so far apart that each finds the last one's effect in place: the field has
selected its text, the menu is open. Ours come at once, so each waits for that effect. The parts of one
gesture do not wait, so that a double click stays one, typing is fast, and no key repeats.
"""

from osw_guest.input.readers import Readers

# Three frames of an application's own time: enough for what it puts off until it is idle or has painted.
_REST_SECONDS = 0.05
_MAX_PRESSES_AWAITED = 16

HOLDING = "holding"
"""The gesture of a key that is left down. Whatever comes next belongs to it."""


class Pace:
    """Call its methods with the connection locked. A gesture is known by a name that its sender chooses."""

    def __init__(self, readers: Readers) -> None:
        self._readers = readers
        self.last: str | None = None
        """The latest gesture, or None if the desktop is known to have dealt with it."""
        self.presses_on_the_way = 0
        """How many presses of a button the window manager may have yet to pass on."""

    def begin(self, gesture: str, *continues: str, rest: float = _REST_SECONDS) -> None:
        """Wait until the last gesture has had its effect, unless it is one that this one `continues`."""
        if self.last not in (None, HOLDING, *continues):
            self.await_delivery()
            self._readers.await_focused()
            self._readers.await_rest(rest)
        self.last = gesture

    def await_delivery(self) -> None:
        """Wait until the clicks so far have reached their windows.

        The window manager sees each press first, and the pointer is frozen until it has. Keys would
        overtake the click meanwhile, and a motion would take it along to another place.
        """
        for _ in range(min(self.presses_on_the_way, _MAX_PRESSES_AWAITED)):
            if not self._readers.await_manager():
                break
        self.presses_on_the_way = 0
