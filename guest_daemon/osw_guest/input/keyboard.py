"""Key presses, and typing that is exact whatever the script, the layout and the lock keys."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext

from Xlib import X

from osw.errors import PreconditionError
from osw.scope import UNBOUNDED, current_scope
from osw_guest.input import keys
from osw_guest.input.keymap import Keymap
from osw_guest.input.pace import HOLDING, Pace
from osw_guest.input.recipients import Recipients
from osw_guest.x11.connection import Connection
from osw_guest.x11.xkb import Xkb

# Typing runs at most this many keys ahead of the application, so that it can be stopped.
_KEYS_AHEAD = 64
_CLEAN_UP_SECONDS = 2


class Keyboard:
    """Call its methods with the connection locked."""

    def __init__(self, x: Connection, pace: Pace, recipients: Recipients) -> None:
        self._x = x
        self._pace = pace
        self._recipients = recipients
        self._xkb = Xkb(x)
        self._keymap = Keymap(x, self._xkb, recipients)
        self.held: dict[int, tuple[int, ...]] = {}
        """The keycodes that are down, by the keysym that they were pressed for."""

    def down(self, keysym: int) -> None:
        self._pace.begin(HOLDING)
        with self._using([keysym]):
            self._keymap.provide([keysym], self.held)
            self._down(keysym)

    def up(self, keysyms: Iterable[int]) -> None:
        # A click takes the modifiers that are down when it is delivered.
        self._pace.await_delivery()
        if self._pace.last in (None, HOLDING):
            self._pace.last = "keys"
        for keysym in keysyms:
            for variant in keys.in_either_case(keysym):
                self._up(variant)
        self._clean_up()

    def press(self, chord: Sequence[int], count: int = 1, hold_seconds: float = 0) -> None:
        """Press the keys in order and release them in reverse. Modifiers that were down stay down."""
        chord = [keysym for keysym in chord[:-1] if keysym not in self.held] + list(chord[-1:])
        self._pace.begin("keys")
        with self._using(chord):
            if self._keymap.provide(chord, self.held) < len(chord):
                raise PreconditionError("The keyboard layout lacks too many of the chord's keys; change it.")
            for done in range(1, count + 1):
                try:
                    for keysym in chord:
                        self._down(keysym)
                    if hold_seconds:
                        self._x.display.flush()
                        current_scope().sleep(hold_seconds)
                finally:
                    for keysym in reversed(chord):
                        self._up(keysym)
                if done % _KEYS_AHEAD == 0:
                    self._let_application_catch_up()

    def type(self, text: str) -> None:
        keysyms = [keys.of_character(character) for character in text.replace("\r\n", "\n")]
        # More text may follow text at once, but not after Enter or Tab, which may move the focus.
        self._pace.begin("text" if all(map(keys.is_character, keysyms[-1:])) else "keys", "text")
        with self._using(keysyms):
            done = 0
            while run := keysyms[done : done + _KEYS_AHEAD]:
                if done:
                    self._let_application_catch_up()
                for keysym in run[: self._keymap.provide(run, self.held)]:
                    self._down(keysym)
                    self._up(keysym)
                    done += 1

    def release_all(self) -> None:
        """Release every key, whoever pressed it."""
        self.held.clear()
        pressed = int.from_bytes(bytes(self._x.display.query_keymap()), "little")
        for code in range(pressed.bit_length()):
            if pressed >> code & 1:
                self._x.display.xtest_fake_input(X.KeyRelease, code)
        self._clean_up()

    @contextmanager
    def _using(self, keysyms: Iterable[int]) -> Iterator[None]:
        self._pace.await_delivery()
        self._keymap.read()
        try:
            with self._xkb.locks_set_aside() if any(map(keys.is_character, keysyms)) else nullcontext():
                yield
        finally:
            self._clean_up()

    def _clean_up(self) -> None:
        """Restore the lent keys, even after a cancellation. If an application lags, a later call does it."""
        with UNBOUNDED.entered():
            self._keymap.take_back(self.held, _CLEAN_UP_SECONDS)

    def _let_application_catch_up(self) -> None:
        self._recipients.await_focused()
        current_scope().check()

    def _down(self, keysym: int) -> None:
        held = self.held.get(keysym)
        self._up(keysym)
        stroke = held or self._keymap.stroke(keysym)
        for code in self._not_held(stroke):
            self._x.display.xtest_fake_input(X.KeyPress, code)
        self.held[keysym] = stroke

    def _up(self, keysym: int) -> None:
        for code in reversed(self._not_held(self.held.pop(keysym, ()))):
            self._x.display.xtest_fake_input(X.KeyRelease, code)

    def _not_held(self, codes: Iterable[int]) -> list[int]:
        return [code for code in codes if not any(code in stroke for stroke in self.held.values())]
