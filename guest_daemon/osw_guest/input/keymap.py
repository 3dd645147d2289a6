"""Which keys give a keysym now. One that the layout lacks is lent an unused key for a while.

An application looks a key up only when it reads the event. So a lent key is taken back only after
the application has answered a ping, which it reads after the event.
"""

from collections.abc import Collection, Iterable
from typing import Any

from Xlib import X
from Xlib.keysymdef.miscellany import XK_Shift_L

from osw.errors import PreconditionError
from osw.scope import current_scope
from osw_guest.input import keys
from osw_guest.x11 import Connection

# Toolkits take keycode 8 for "no key".
_FIRST_KEYCODE = 9
# An application that answers no pings cannot say when it has read its events.
_GRACE_SECONDS = 0.1


class Keymap:
    def __init__(self, x: Connection) -> None:
        self._x = x
        self._strokes: dict[int, tuple[int, ...]] = {}
        self._unused: list[int] = []
        self._lent: dict[int, int] = {}
        self._readers: set[Any] = set()

    def read(self) -> None:
        """Look at the layout again: anyone may have changed it."""
        count = self._x.display.display.info.max_keycode + 1 - _FIRST_KEYCODE
        rows = dict(enumerate(self._x.display.get_keyboard_mapping(_FIRST_KEYCODE, count), _FIRST_KEYCODE))
        self._lent = {keysym: code for keysym, code in self._lent.items() if rows[code][0] == keysym}
        self._unused = [code for code, row in rows.items() if not any(row)]
        shift = next((code for code, row in rows.items() if row[0] == XK_Shift_L), None)
        self._strokes = {}
        # The lowest keycode wins, which is the one on a plain keyboard's main block.
        for code, row in reversed(rows.items()):
            if shift and keys.is_character(row[1]):
                self._strokes[row[1]] = (shift, code)
            # What a keypad's digits and arrows give depends on Num Lock.
            if not 0xFFAC <= row[1] <= 0xFFB9 or row[0] == row[1]:
                self._strokes[row[0]] = (code,)

    def stroke(self, keysym: int) -> tuple[int, ...] | None:
        """The keycodes to press, in order; None if the keysym needs a key and none is left to lend."""
        if keysym not in self._strokes:
            if not self._unused:
                return None
            code = self._lent[keysym] = self._unused.pop()
            self._strokes[keysym] = (code,)
            self._assign(code, keysym)
        if keysym in self._lent and not self._readers:
            self._readers.add(self._x.focused_application())
        return self._strokes[keysym]

    def take_back(self, held: Collection[int], seconds: float) -> bool:
        """Restore the lent keys that are not held. False if an application still lags after `seconds`."""
        idle = {keysym: code for keysym, code in self._lent.items() if keysym not in held}
        if not idle:
            return True
        if not self._caught_up({*self._readers, self._x.focused_application()}, seconds):
            return False
        self._readers.clear()
        for keysym, code in idle.items():
            del self._lent[keysym], self._strokes[keysym]
            self._unused.append(code)
            self._assign(code, X.NoSymbol)
        return True

    def require_stroke(self, keysym: int, held: Collection[int], seconds: float) -> tuple[int, ...]:
        """Like `stroke`, but takes keys back to make room."""
        if stroke := self.stroke(keysym):
            return stroke
        if not self.take_back(held, seconds):
            raise PreconditionError("Typing stopped, as the application is not reading its input.")
        if stroke := self.stroke(keysym):
            return stroke
        raise PreconditionError("The keyboard layout has no unused key to type this with; change the layout.")

    def _caught_up(self, windows: Iterable[Any], seconds: float) -> bool:
        for window in windows:
            if window is None:
                current_scope().sleep(_GRACE_SECONDS)
            elif not self._x.ping(window, seconds):
                return False
        return True

    def _assign(self, code: int, keysym: int) -> None:
        # On both levels, or X would make a capital letter into a pair of small and capital.
        self._x.display.change_keyboard_mapping(code, [(keysym, keysym)])
