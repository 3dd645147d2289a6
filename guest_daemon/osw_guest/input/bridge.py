"""Serves the devices to pyautogui programs inside the desktop. `hook/osw_backend.py` is the other end."""

import json
import os
import select
import socket
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from osw.errors import CancelledError, OswError
from osw.scope import Scope
from osw_guest.hook.osw_backend import GOODBYE, address
from osw_guest.input import keys
from osw_guest.input.devices import Devices

_MAX_LINE_BYTES = 16 * 2**20
_CREDENTIALS = struct.Struct("iII")


class _WhileConnected(Scope):
    """A scope that ends when the program does, so that a killed program stops typing."""

    def __init__(self, peer: socket.socket) -> None:
        super().__init__()
        self._hang_up = select.poll()
        self._hang_up.register(peer, select.POLLRDHUP)

    def check(self) -> None:
        if self._hang_up.poll(0):
            raise CancelledError("The program has ended.")


class Bridge:
    def __init__(self, devices: Devices) -> None:
        self._devices = devices
        keyboard, pointer = devices.keyboard, devices.pointer
        self._calls: dict[str, Callable[..., Any]] = {
            "position": pointer.position,
            "size": pointer.screen_size,
            "move": pointer.move,
            "click": pointer.click,
            "scroll": pointer.scroll,
            "button_down": pointer.down,
            "button_up": pointer.up,
            "keysym": keys.of_name,
            "press": lambda *names: keyboard.press([keys.of_name(name) for name in names]),
            "repeat": lambda name, count: keyboard.press([keys.of_name(name)], count),
            "key_down": lambda name: keyboard.down(keys.of_name(name)),
            "key_up": lambda name: keyboard.up([keys.of_name(name)]),
            "type": keyboard.type,
        }

    def start(self) -> None:
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(address())
        listener.listen()
        threading.Thread(target=self._accept, args=(listener,), name="bridge", daemon=True).start()

    def _accept(self, listener: socket.socket) -> None:
        while True:
            peer, _ = listener.accept()
            credentials = peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
            if _CREDENTIALS.unpack(credentials)[1] in (0, os.getuid()):
                # At the limit on processes no thread starts. Refuse this program, and keep accepting.
                with suppress(RuntimeError):
                    threading.Thread(target=self._serve, args=(peer,), name="bridge", daemon=True).start()
                    continue
            peer.close()

    def _serve(self, peer: socket.socket) -> None:
        """Answer one program's calls. Unless it says goodbye, release the keys and buttons that it held."""
        pressed: list[tuple[str, Any]] = []
        with peer, peer.makefile("rb") as lines, suppress(OSError, OswError, ValueError):
            # A killed program may leave a reply unread, which resets the connection, or half a line.
            with suppress(OSError, ValueError), _WhileConnected(peer).entered():
                self._devices.start_batch()
                while line := lines.readline(_MAX_LINE_BYTES):
                    if line == GOODBYE:
                        return
                    with suppress(OSError):
                        peer.sendall(json.dumps(self._answer(json.loads(line), pressed)).encode() + b"\n")
            self._answer(pressed[::-1], [])

    def _answer(self, calls: list[Any], pressed: list[tuple[str, Any]]) -> dict[str, Any]:
        result = None
        try:
            with self._devices.x.locked():
                try:
                    for name, *arguments in calls:
                        result = self._calls[name](*arguments)
                        if name.endswith("_down"):
                            pressed.append((name.replace("_down", "_up"), arguments[0]))
                        elif name.endswith("_up") and (name, arguments[0]) in pressed:
                            pressed.remove((name, arguments[0]))
                finally:
                    self._devices.x.display.flush()
        except OswError as error:
            return {"error": str(error)}
        return {"result": result}
