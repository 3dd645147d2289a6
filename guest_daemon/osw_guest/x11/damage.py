"""Learning from the X server that something was drawn."""

import select
from collections.abc import Iterator
from contextlib import closing, contextmanager

from Xlib import X
from Xlib.display import Display
from Xlib.ext import damage

from osw_guest.x11.connection import Connection


class Damage:
    """Says whether anything was drawn since it was last asked. Drawing need not change a pixel."""

    def __init__(self, display: Display) -> None:
        """`display` is a connection on which nobody else reads events."""
        self._display = display
        display.damage_query_version()
        root = display.screen().root
        root.change_attributes(event_mask=X.StructureNotifyMask)  # The screen can shrink without drawing.
        self._id = root.damage_create(damage.DamageReportNonEmpty)
        display.sync()

    def take(self, wait: float = 0) -> bool:
        """Wait that many seconds at most for drawing. Grab the screen after this call, not before."""
        if not self._display.pending_events():
            select.select([self._display], [], [], wait)
        if not (count := self._display.pending_events()):
            return False
        for _ in range(count):
            self._display.next_event()
        # After a report, the server sends no other until it has handled this request.
        self._display.damage_subtract(self._id)
        self._display.sync()
        return True


@contextmanager
def watching() -> Iterator[Damage]:
    """Yield a `Damage` that has a new connection to itself."""
    connection = Connection()
    with connection.locked(), closing(connection.display):
        yield Damage(connection.display)
