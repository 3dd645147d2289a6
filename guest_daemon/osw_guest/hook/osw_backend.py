"""A pyautogui backend that asks the guest daemon. The names with an underscore are pyautogui's."""

import _thread
import atexit
import json
import os
import socket
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from operator import index
from typing import Any

GOODBYE = b"goodbye\n"

_BUTTONS = {"left": 1, "middle": 2, "right": 3}
_RESTART_SECONDS = 10


def address() -> str:
    """The daemon's socket. It is abstract, so a program finds it knowing only its display."""
    return "\0osw-input-" + os.environ.get("DISPLAY", "").rpartition(":")[2].partition(".")[0]


class _Daemon:
    """The connection to the daemon. A line of JSON calls is answered by a line with the last result."""

    def __init__(self) -> None:
        self._start_afresh()
        os.register_at_fork(after_in_child=self._start_afresh)

    def _start_afresh(self) -> None:
        self._socket: socket.socket | None = None
        self._lock = _thread.allocate_lock()

    def ask(self, *calls: Sequence[Any]) -> Any:
        with self._lock:
            connection = self._connect()
            connection.sendall(json.dumps(calls).encode() + b"\n")
            line = b""
            while not line.endswith(b"\n"):
                if not (received := connection.recv(4096)):
                    self._socket = None
                    raise ConnectionError("The desktop's daemon stopped, or has no room for another thread.")
                line += received
        reply = json.loads(line)
        if "error" in reply:
            raise sys.modules["pyautogui"].PyAutoGUIException(reply["error"])
        return reply["result"]

    def _connect(self) -> socket.socket:
        deadline = time.monotonic() + _RESTART_SECONDS
        while self._socket is None:
            connection = socket.socket(socket.AF_UNIX)
            if connection.connect_ex(address()) == 0:
                self._socket = connection
                break
            connection.close()
            if time.monotonic() > deadline:
                raise ConnectionError("The osw daemon is not running on this display; check $DISPLAY.")
            time.sleep(0.02)
        return self._socket

    def leave(self) -> None:
        """Leave held keys and buttons down, unless the program is ending on an exception."""
        if self._socket and not hasattr(sys, "last_value"):
            with suppress(OSError):
                self._socket.sendall(GOODBYE)


daemon = _Daemon()


def _position() -> Any:
    return daemon.ask(["position"])


def _size() -> Any:
    return daemon.ask(["size"])


def _mouse_is_swapped() -> bool:
    return False


def _moveTo(x: int, y: int) -> None:
    daemon.ask(["move", int(x), int(y), True])


def _mouseDown(x: int, y: int, button: str) -> None:
    daemon.ask(["move", int(x), int(y)], ["button_down", _BUTTONS[button]])


def _mouseUp(x: int, y: int, button: str) -> None:
    daemon.ask(["move", int(x), int(y)], ["button_up", _BUTTONS[button]])


def _click(x: int, y: int, button: str) -> None:
    daemon.ask(["move", int(x), int(y)], ["click", _BUTTONS[button]])


def _vscroll(clicks: int, x: int, y: int) -> None:
    daemon.ask(["move", int(x), int(y)], ["scroll", 0, -int(clicks)])


def _hscroll(clicks: int, x: int, y: int) -> None:
    daemon.ask(["move", int(x), int(y)], ["scroll", int(clicks), 0])


_scroll = _vscroll


def _keyDown(key: str) -> None:
    daemon.ask(["key_down", key])


def _keyUp(key: str) -> None:
    daemon.ask(["key_up", key])


def pyautogui_spec() -> ModuleSpec | None:
    """How to import pyautogui with this backend."""
    spec = PathFinder.find_spec("pyautogui")
    if spec and spec.loader:
        execute = spec.loader.exec_module

        def execute_and_adapt(pyautogui: Any) -> None:
            sys.modules["pyautogui._pyautogui_x11"] = sys.modules[__name__]
            execute(pyautogui)
            _adapt(pyautogui)

        spec.loader.exec_module = execute_and_adapt  # type: ignore[method-assign, assignment]
    return spec


def _adapt(pyautogui: Any) -> None:
    """Replace the few functions that a backend alone cannot make correct or quick."""
    plain_typewrite: Callable[..., None] = pyautogui.typewrite
    plain_hotkey: Callable[..., None] = pyautogui.hotkey
    plain_click: Callable[..., None] = pyautogui.click
    plain_move: Callable[..., None] = pyautogui._mouseMoveDrag

    def typewrite(message: Any, interval: float = 0, logScreenshot: Any = None, _pause: bool = True) -> None:
        if not isinstance(message, str):
            plain_typewrite(message, interval, logScreenshot, _pause=_pause)
            return
        text = message.encode("utf-16", "surrogatepass").decode("utf-16").replace("\r\n", "\n")
        for piece in text if float(interval) else [text]:
            daemon.ask(["type", piece])
            time.sleep(float(interval))
        pyautogui._handlePause(_pause)

    # A press and its release go in one call. Otherwise the key would repeat if this process were delayed.
    def press(
        keys: Any, presses: int = 1, interval: float = 0, logScreenshot: Any = None, _pause: bool = True
    ) -> None:
        names = [keys] if isinstance(keys, str) else list(keys)
        if len(names) == 1 and not float(interval):
            daemon.ask(["repeat", str(names[0]), index(presses)])
        else:
            for _ in range(presses):
                daemon.ask(*(["press", str(name)] for name in names))
                time.sleep(float(interval))
        pyautogui._handlePause(_pause)

    # The clicks of a double click also go in one call, so that they cannot come too far apart.
    def click(
        x: Any = None,
        y: Any = None,
        clicks: int = 1,
        interval: float = 0,
        button: Any = "primary",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        number = _BUTTONS.get(pyautogui._normalizeButton(button))
        if interval or not number:
            plain_click(x, y, clicks, interval, button, *args, **kwargs)
            return
        plain_click(x, y, 0, 0, button, *args, **{**kwargs, "_pause": False})  # This only moves.
        daemon.ask(["click", number, index(clicks)])
        pyautogui._handlePause(kwargs.get("_pause", True))

    def hotkey(*args: Any, **kwargs: Any) -> None:
        names = [str(name) for name in (args[0] if args and isinstance(args[0], list | tuple) else args)]
        if kwargs.get("interval"):
            # An unknown key must fail before the first goes down: a lone Alt would open a menu.
            daemon.ask(*(["keysym", name] for name in names))
            plain_hotkey(*args, **kwargs)
        elif names:
            daemon.ask(["press", *names])
            pyautogui._handlePause(kwargs.get("_pause", True))

    def move(
        kind: str, x: Any, y: Any, right: Any, down: Any, duration: float, *args: Any, **kwargs: Any
    ) -> None:
        # A jump to a given point need not ask where the pointer is, nor how large the screen is.
        if x is None or y is None or right or down or duration > pyautogui.MINIMUM_DURATION:
            plain_move(kind, x, y, right, down, duration, *args, **kwargs)
        else:
            daemon.ask(["move", int(x), int(y)])

    def is_valid_key(key: str) -> bool:
        with suppress(pyautogui.PyAutoGUIException):
            return bool(daemon.ask(["keysym", str(key)]))
        return False

    pyautogui.typewrite = pyautogui.write = typewrite
    pyautogui.press = press
    pyautogui.click = click
    pyautogui.hotkey = pyautogui.shortcut = hotkey
    pyautogui._mouseMoveDrag = move
    pyautogui.isValidKey = is_valid_key
    # The fail-safe is meant for a person. It would fail every call once the pointer is in a corner.
    pyautogui.FAILSAFE = False
    atexit.register(daemon.leave)
