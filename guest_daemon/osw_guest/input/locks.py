"""Setting Caps Lock and the layout group aside, through XKB, which python-xlib does not cover."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from Xlib import X
from Xlib.protocol import rq

from osw_guest.x11 import Connection

_CORE_KEYBOARD = 0x100


def _request(minor: int, *fields: Any) -> Any:
    return rq.Struct(rq.Card8("opcode"), rq.Opcode(minor), rq.RequestLength(), *fields)


def _reply(*fields: Any) -> Any:
    return rq.Struct(rq.ReplyCode(), rq.Pad(1), rq.Card16("sequence_number"), rq.ReplyLength(), *fields)


class _UseExtension(rq.ReplyRequest):
    _request = _request(0, rq.Card16("major"), rq.Card16("minor"))
    _reply = _reply(rq.Pad(24))


class _GetState(rq.ReplyRequest):
    _request = _request(4, rq.Card16("device"), rq.Pad(2))
    _reply = _reply(rq.Pad(3), rq.Card8("modifiers"), rq.Pad(1), rq.Card8("group"), rq.Pad(18))


class _LatchLockState(rq.Request):
    _request = _request(
        5,
        rq.Card16("device"),
        rq.Card8("affected"),
        rq.Card8("modifiers"),
        rq.Bool("set_group"),
        rq.Card8("group"),
        rq.Pad(6),
    )


class Locks:
    """The keyboard's locked modifiers and group."""

    def __init__(self, x: Connection) -> None:
        self._x = x
        self._enabled_on: Any = None
        self._opcode = 0

    @contextmanager
    def set_aside(self) -> Iterator[None]:
        """For the block, keys give what the first layout prints on them. No key is pressed for this."""
        if self._enabled_on is not self._x.display:
            self._enabled_on = self._x.display
            self._opcode = self._x.display.query_extension("XKEYBOARD").major_opcode
            self._send(_UseExtension, major=1, minor=0)
        state = self._send(_GetState, device=_CORE_KEYBOARD)
        modifiers = state.modifiers & (X.LockMask | X.ShiftMask)
        if not (modifiers or state.group):
            yield
            return
        self._lock(modifiers, 0, 0)
        try:
            yield
        finally:
            self._lock(modifiers, modifiers, state.group)

    def _lock(self, affected: int, modifiers: int, group: int) -> None:
        fields = {"affected": affected, "modifiers": modifiers, "set_group": True, "group": group}
        self._send(_LatchLockState, device=_CORE_KEYBOARD, **fields)

    def _send(self, request: Any, **fields: int) -> Any:
        return request(display=self._x.display.display, opcode=self._opcode, **fields)
