"""The few requests of the XKB extension that exact typing needs. python-xlib does not cover it."""

import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from Xlib import X
from Xlib.protocol import rq

from osw_guest.x11.connection import Connection

_CORE_KEYBOARD = 0x100
# The device that our key presses come from. They follow its layout, not a real keyboard's.
_XTEST_KEYBOARD = 5
_KEY_SYMBOLS = 0x2
_KEY_HEADER = struct.Struct("=4sBBH")


class Key(NamedTuple):
    """What one keycode gives: `levels` keysyms for each group, one group after another."""

    types: bytes = bytes(4)
    groups: int = 0
    levels: int = 0
    keysyms: tuple[int, ...] = ()

    def pack(self) -> bytes:
        header = _KEY_HEADER.pack(self.types, self.groups, self.levels, len(self.keysyms))
        return header + struct.pack(f"={len(self.keysyms)}I", *self.keysyms)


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
        5, rq.Card16("device"), *map(rq.Card8, ["affected", "modifiers", "set_group", "group"]), rq.Pad(6)
    )


class _GetMap(rq.ReplyRequest):
    _request = _request(8, rq.Card16("device"), rq.Card16("parts"), rq.Pad(20))
    _reply = _reply(rq.Pad(9), rq.Card8("first"), rq.Pad(22), rq.Binary("keys"))


class _SetMap(rq.Request):
    _request = _request(
        9,
        *(rq.Card16("device"), rq.Card16("parts"), rq.Pad(2)),
        *(rq.Card8("min_keycode"), rq.Card8("max_keycode"), rq.Pad(2)),
        *(rq.Card8("first"), rq.Card8("count"), rq.Card16("keysyms"), rq.Pad(18)),
        rq.Binary("keys"),
    )


class Xkb:
    def __init__(self, x: Connection) -> None:
        self._x = x
        self._enabled_on: Any = None
        self._opcode = 0

    def keys(self) -> dict[int, Key]:
        """The keymap, by keycode."""
        reply = self._send(_GetMap, device=_XTEST_KEYBOARD, parts=_KEY_SYMBOLS)
        data, offset, found = reply.keys, 0, []
        while offset < len(data):
            types, groups, levels, count = _KEY_HEADER.unpack_from(data, offset)
            offset += _KEY_HEADER.size
            found.append(Key(types, groups, levels, struct.unpack_from(f"={count}I", data, offset)))
            offset += 4 * count
        return dict(enumerate(found, reply.first))

    def change(self, changes: Mapping[int, Key]) -> None:
        """Change keys in one request, since every application reloads the whole keymap after each."""
        keymap = self.keys() | dict(changes)
        span = [keymap[code] for code in range(min(changes), max(changes) + 1)]
        self._send(
            _SetMap,
            device=_CORE_KEYBOARD,
            parts=_KEY_SYMBOLS,
            min_keycode=min(keymap),
            max_keycode=max(keymap),
            first=min(changes),
            count=len(span),
            keysyms=sum(len(key.keysyms) for key in span),
            keys=b"".join(key.pack() for key in span),
        )

    @contextmanager
    def locks_set_aside(self) -> Iterator[None]:
        """For the block, Caps Lock is off and the first group is chosen. No key is pressed for this."""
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

    def _send(self, request: Any, **fields: int | bytes) -> Any:
        if self._enabled_on is not self._x.display:
            self._enabled_on = self._x.display
            self._opcode = self._x.display.query_extension("XKEYBOARD").major_opcode
            self._send(_UseExtension, major=1, minor=0)
        return request(display=self._x.display.display, opcode=self._opcode, **fields)
