"""Finding the keys for a keysym. If the layout lacks it, an unused key is mapped (lent) to it for a while.

An application looks a key up only when it reads the event. So a lent key changes again only after
the application has answered a ping, which it reads after the event.
"""

from collections.abc import Collection, Sequence
from typing import Any

from Xlib import X
from Xlib.keysymdef import miscellany
from Xlib.protocol.event import MappingNotify

from osw.errors import PreconditionError
from osw.scope import current_scope
from osw_guest.input import keys
from osw_guest.input.recipients import READING_SECONDS, Recipients
from osw_guest.x11.connection import Connection
from osw_guest.x11.xkb import Key, Xkb

# Toolkits ignore this keycode.
_NO_KEY = 8
# An application that answers no pings cannot say when it has read its events.
_GRACE_SECONDS = 0.1


class Keymap:
    def __init__(self, x: Connection, xkb: Xkb, recipients: Recipients) -> None:
        self._x = x
        self._xkb = xkb
        self._recipients = recipients
        self._layout: dict[int, tuple[int, ...]] = {}
        self._unused: list[int] = []
        self._lent: dict[int, int] = {}
        self._typed_into: set[Any] = set()

    def read(self) -> None:
        """Read the layout again, since any program may have changed it."""
        rows = {code: key.keysyms[: key.levels] for code, key in self._xkb.keys().items()}
        self._lent = {keysym: code for keysym, code in self._lent.items() if rows[code] == (keysym,)}
        for code in (_NO_KEY, *self._lent.values()):
            rows.pop(code, None)
        self._unused = [code for code, row in rows.items() if not row]
        shift = next((code for code, row in rows.items() if row[:1] == (miscellany.XK_Shift_L,)), None)
        self._layout = {}
        # The lowest keycode wins, which is the one on a plain keyboard's main block.
        for code, row in reversed(rows.items()):
            plain, shifted, *_ = *row, X.NoSymbol, X.NoSymbol
            if shift and keys.is_character(shifted):
                self._layout[shifted] = (shift, code)
            # What a keypad's digit gives depends on Num Lock.
            if not miscellany.XK_KP_Separator <= shifted <= miscellany.XK_KP_9 or plain == shifted:
                self._layout[plain] = (code,)

    def stroke(self, keysym: int) -> tuple[int, ...]:
        """The keycodes to press, in order, for a keysym that was passed to `provide`."""
        return self._layout.get(keysym) or (self._lent[keysym],)

    def provide(self, keysyms: Sequence[int], held: Collection[int]) -> int:
        """Lend keys so that the first of `keysyms` can be pressed, and return how many of them can."""
        room = len(self._unused) + sum(keysym not in held for keysym in self._lent)
        wanted: set[int] = set()
        count = 0
        for keysym in keysyms:
            if keysym not in self._layout and keysym not in held and keysym not in wanted:
                if len(wanted) == room:
                    break
                wanted.add(keysym)
            count += 1
        if not count:
            raise PreconditionError("The keyboard layout has no unused key to type this with; change it.")
        if wanted:
            self._lend(wanted, held)
        return count

    def take_back(self, held: Collection[int], seconds: float) -> None:
        """Restore the lent keys that are not held, unless an application still lags after `seconds`."""
        idle = [keysym for keysym in self._lent if keysym not in held]
        if idle and self._caught_up(seconds):
            # A layout that was set meanwhile has already replaced the lent keys.
            self.read()
            if codes := [self._lent.pop(keysym) for keysym in idle if keysym in self._lent]:
                self._xkb.change(dict.fromkeys(codes, Key()))
            # The window manager lets go of its shortcuts for a moment at every change.
            self._recipients.await_manager()

    def _lend(self, wanted: set[int], held: Collection[int]) -> None:
        missing = wanted - self._lent.keys()
        if len(missing) > len(self._unused) and not self._caught_up(READING_SECONDS):
            raise PreconditionError("Typing stopped, as the application is not reading its input.")
        idle = [keysym for keysym in self._lent if keysym not in wanted and keysym not in held]
        for keysym in missing:
            self._lent[keysym] = self._unused.pop() if self._unused else self._lent.pop(idle.pop())
        if missing:
            self._xkb.change({self._lent[each]: Key(groups=1, levels=1, keysyms=(each,)) for each in missing})
        window = self._x.focused_application()
        self._typed_into.add(window)
        if window:
            # Chromium does not ask to hear of such changes, and so must be told. It also reads
            # text through GTK's connection, which must see the change before the first key.
            info = self._x.display.display.info
            count = info.max_keycode + 1 - info.min_keycode
            window.send_event(
                MappingNotify(request=X.MappingKeyboard, first_keycode=info.min_keycode, count=count)
            )
            self._recipients.await_application(window)

    def _caught_up(self, seconds: float) -> bool:
        for window in {*self._typed_into, self._x.focused_application()}:
            if window is None:
                current_scope().sleep(_GRACE_SECONDS)
            elif not self._recipients.await_application(window, seconds):
                return False
        self._typed_into.clear()
        return True
