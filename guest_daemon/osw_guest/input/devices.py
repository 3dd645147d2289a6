"""The one keyboard and the one pointer that typed actions and every pyautogui program share."""

from collections.abc import Iterator
from contextlib import contextmanager

from osw.scope import UNBOUNDED
from osw_guest.input.keyboard import Keyboard
from osw_guest.input.pace import Pace
from osw_guest.input.pointer import Pointer
from osw_guest.input.recipients import Recipients
from osw_guest.settling.libreoffice import LibreOfficeClock
from osw_guest.x11.connection import Connection


class Devices:
    def __init__(self, office_clock: LibreOfficeClock) -> None:
        self.x = Connection()
        self._recipients = Recipients(self.x)
        self.pace = Pace(self._recipients, office_clock)
        self.pointer = Pointer(self.x, self.pace)
        self.keyboard = Keyboard(self.x, self.pace, self._recipients)

    def start_batch(self) -> None:
        """Begin a batch of input, in which programs that were too slow before are waited for again."""
        with self.x.locked():
            self._recipients.retry_slow_programs()

    @contextmanager
    def released_on_error(self) -> Iterator[None]:
        """If the block raises, release what was pressed during it."""
        keys, buttons = set(self.keyboard.held), set(self.pointer.held)
        try:
            yield
        except BaseException:
            with UNBOUNDED.entered(), self.x.locked():
                self.pointer.let_go(self.pointer.held - buttons)
                self.keyboard.up([keysym for keysym in reversed(self.keyboard.held) if keysym not in keys])
                self.x.display.sync()
            raise

    def release_all(self) -> None:
        with self.x.locked():
            self.pointer.release_all()
            self.keyboard.release_all()
            self.x.display.sync()
