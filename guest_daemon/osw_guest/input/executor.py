"""Performs batches of actions, one batch at a time."""

import threading
from collections.abc import Sequence

from osw.errors import InvalidArgumentError, LimitError, PreconditionError
from osw.scope import Scope, current_scope, holding, time_limit
from osw.v1 import input_pb2
from osw.v1.geometry_pb2 import Point
from osw.v1.input_pb2 import Action, ActResponse
from osw_guest.input import keys
from osw_guest.input.devices import Devices
from osw_guest.input.interpreter import Interpreter
from osw_guest.input.pointer import Position

MAX_ACTIONS = 1000
MAX_COUNT = 10_000
MAX_CHARACTERS = 1_000_000
MAX_KEYS = 16
MAX_SECONDS = 3600
MAX_OUTPUT_BYTES = 2**20
DEFAULT_SOURCE_SECONDS = 120

_X11_BUTTONS = {
    input_pb2.BUTTON_UNSPECIFIED: 1,
    input_pb2.BUTTON_LEFT: 1,
    input_pb2.BUTTON_MIDDLE: 2,
    input_pb2.BUTTON_RIGHT: 3,
    input_pb2.BUTTON_BACK: 8,
    input_pb2.BUTTON_FORWARD: 9,
}
# These are errors that an agent's action can cause. Any other means that the desktop is broken.
ACTION_ERRORS = (InvalidArgumentError, LimitError, PreconditionError)


class ActionExecutor:
    def __init__(self, devices: Devices, interpreter: Interpreter) -> None:
        self._devices = devices
        self._keyboard, self._pointer = devices.keyboard, devices.pointer
        self._interpreter = interpreter
        self._lock = threading.Lock()
        self._batch = Scope()

    def act(self, actions: Sequence[Action]) -> ActResponse:
        """Perform a batch until the X server has all of it. If it fails, what it pressed is released."""
        error, output = "", bytearray()
        with holding(self._lock), time_limit(None) as self._batch:
            self._batch.check()
            self._devices.start_batch()
            try:
                _within(len(actions), MAX_ACTIONS, "A batch's number of actions")
                with self._devices.released_on_error():
                    for action in actions:
                        self._with_modifiers(action, output)
            except ACTION_ERRORS as failure:
                error = str(failure)
            cursor = self.cursor()
        return ActResponse(error=error, output=output.decode(errors="replace"), cursor=cursor)

    def interrupt(self) -> None:
        """Stop the batch under way. In a restored virtual machine, its caller is long gone."""
        self._batch.cancel()

    def note_settled(self) -> None:
        """Record that the desktop has dealt with all input so far, so that the next need not wait for it."""
        self._devices.pace.note_settled()

    def cursor(self) -> Point:
        """Where the pointer is."""
        with self._devices.x.locked():
            x, y = self._pointer.position()
        return Point(x=x, y=y)

    def _with_modifiers(self, action: Action, output: bytearray) -> None:
        if not action.modifiers:
            self._perform(action, output)
            return
        with self._devices.x.locked():
            modifiers = [keysym for keysym in _chord(action.modifiers) if keysym not in self._keyboard.held]
            for keysym in modifiers:
                self._keyboard.down(keysym)
        self._perform(action, output)
        with self._devices.x.locked():
            self._keyboard.up(reversed(modifiers))

    def _perform(self, action: Action, output: bytearray) -> None:
        kind = action.WhichOneof("kind")
        if kind not in ("wait_seconds", "pyautogui"):
            with self._devices.x.locked():
                self._send_input(kind, action)
            return
        with self._devices.x.locked():
            self._devices.x.display.flush()
        if kind == "wait_seconds":
            current_scope().sleep(_within(action.wait_seconds, MAX_SECONDS, "A wait's number of seconds"))
        else:
            _within(len(action.pyautogui), MAX_CHARACTERS, "The source's number of characters")
            seconds = _within(action.timeout_seconds, MAX_SECONDS, "The source's time limit in seconds")
            self._interpreter.run(
                action.pyautogui,
                seconds or DEFAULT_SOURCE_SECONDS,
                lambda printed: output.extend(printed[: MAX_OUTPUT_BYTES - len(output)]),
            )

    def _send_input(self, kind: str | None, action: Action) -> None:
        match kind:
            case "move":
                self._pointer.move(*self._on_screen(action.move.position))
            case "click":
                button, count = _button(action.click.button), _count(action.click.count)
                self._move_to_position(action.click)
                self._pointer.click(button, count or 1)
            case "drag":
                if not _within(len(action.drag.path), MAX_ACTIONS, "A drag's number of points"):
                    raise InvalidArgumentError("A drag needs at least one point.")
                path = [self._on_screen(point) for point in action.drag.path]
                self._pointer.drag(path, _button(action.drag.button))
            case "scroll":
                _count(max(abs(action.scroll.right), abs(action.scroll.down)))
                self._move_to_position(action.scroll)
                self._pointer.scroll(action.scroll.right, action.scroll.down)
            case "button_down":
                self._pointer.down(_button(action.button_down))
            case "button_up":
                self._pointer.up(_button(action.button_up))
            case "press":
                seconds = _within(action.press.hold_seconds, MAX_SECONDS, "A hold's number of seconds")
                chord = _chord(action.press.keys, modified=bool(action.modifiers))
                self._keyboard.press(chord, _count(action.press.count) or 1, seconds)
            case "key_down":
                self._keyboard.down(keys.of_name(action.key_down))
            case "key_up":
                self._keyboard.up([keys.of_name(action.key_up)])
            case "type":
                _within(len(action.type), MAX_CHARACTERS, "The text's number of characters")
                self._keyboard.type(action.type)
            case _:
                raise InvalidArgumentError(
                    "The action is empty, or of a kind newer than this desktop's daemon."
                )

    def _move_to_position(self, action: Action.Click | Action.Scroll) -> None:
        if action.HasField("position"):
            self._pointer.move(*self._on_screen(action.position))

    def _on_screen(self, point: Point) -> Position:
        width, height = self._pointer.screen_size()
        # The right and bottom edges are allowed, because scaled coordinates can round up to them.
        if not (0 <= point.x <= width and 0 <= point.y <= height):
            raise InvalidArgumentError(
                f"({point.x}, {point.y}) is off the screen, which is {width}x{height}."
            )
        return point.x, point.y


def _within(value: float, limit: int, what: str) -> float:
    if not 0 <= value <= limit:
        raise LimitError(f"{what} must be from 0 to {limit:,}, not {value:,}.")
    return value


def _count(count: int) -> int:
    return int(_within(count, MAX_COUNT, "The number of clicks or presses"))


def _button(button: "input_pb2.Button.ValueType") -> int:
    if button not in _X11_BUTTONS:
        raise InvalidArgumentError(f"There is no button number {button}.")
    return _X11_BUTTONS[button]


def _chord(names: Sequence[str], *, modified: bool = False) -> list[int]:
    if not _within(len(names), MAX_KEYS, "A chord's number of keys"):
        raise InvalidArgumentError("A key press needs at least one key.")
    if modified or len(names) > 1:
        # Ctrl+S is ctrl+s, as on a menu, and not ctrl+shift+s.
        names = [name.lower() if len(name) == 1 and name.isascii() else name for name in names]
    return [keys.of_name(name) for name in names]
