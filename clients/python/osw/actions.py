"""Constructors for actions, as in `desktop.step(click(40, 80), type_text("hi"), press("enter"))`.

Each returns an `Action`, and raises InvalidArgumentError for a bad argument. Positions are in the screen's
pixels, and `modifiers` are keys to hold during the action.
"""

import re
from collections.abc import Sequence

from osw.errors import InvalidArgumentError
from osw.v1 import input_pb2
from osw.v1.geometry_pb2 import Point
from osw.v1.input_pb2 import Action as Action

_BUTTONS = {
    "left": input_pb2.BUTTON_LEFT,
    "middle": input_pb2.BUTTON_MIDDLE,
    "wheel": input_pb2.BUTTON_MIDDLE,
    "right": input_pb2.BUTTON_RIGHT,
    "back": input_pb2.BUTTON_BACK,
    "forward": input_pb2.BUTTON_FORWARD,
}
_INT32_MAX = 2**31 - 1


def move(x: float, y: float, *, modifiers: Sequence[str] = ()) -> Action:
    """Move the pointer to a point."""
    return Action(move=Action.Move(position=_point(x, y)), modifiers=_keys(modifiers))


def click(
    x: float | None = None,
    y: float | None = None,
    *,
    button: str = "left",
    count: int = 1,
    modifiers: Sequence[str] = (),
) -> Action:
    """Click at a point, or where the pointer is. `button` is left, middle, right, back or forward."""
    details = Action.Click(position=_optional_point(x, y), button=_button(button), count=_count(count))
    return Action(click=details, modifiers=_keys(modifiers))


def drag(*path: Sequence[float], button: str = "left", modifiers: Sequence[str] = ()) -> Action:
    """Drag through `(x, y)` points. With only one, the drag starts at the pointer."""
    if not path or any(len(point) != 2 for point in path):
        raise InvalidArgumentError("A drag needs one or more points, each an (x, y) pair.")
    details = Action.Drag(path=[_point(*point) for point in path], button=_button(button))
    return Action(drag=details, modifiers=_keys(modifiers))


def scroll(
    x: float | None = None,
    y: float | None = None,
    *,
    down: int = 0,
    right: int = 0,
    modifiers: Sequence[str] = (),
) -> Action:
    """Turn the wheel by this many clicks, at a point or where the pointer is. Negative is up or left."""
    details = Action.Scroll(position=_optional_point(x, y), down=_whole(down), right=_whole(right))
    return Action(scroll=details, modifiers=_keys(modifiers))


def button_down(button: str = "left") -> Action:
    """Press a button and leave it down."""
    return Action(button_down=_button(button))


def button_up(button: str = "left") -> Action:
    """Release a button."""
    return Action(button_up=_button(button))


def press(*keys: str, count: int = 1, hold: float = 0) -> Action:
    """Press a key or a chord, as `press("ctrl", "s")` or `press("ctrl+s")`, for `hold` seconds."""
    return Action(press=Action.Press(keys=_keys(keys), count=_count(count), hold_seconds=hold))


def key_down(key: str) -> Action:
    """Press a key and leave it down."""
    return Action(key_down=_text(key))


def key_up(key: str) -> Action:
    """Release a key."""
    return Action(key_up=_text(key))


def type_text(text: str) -> Action:
    """Type exactly this text."""
    return Action(type=_text(text))


def wait(seconds: float) -> Action:
    """Do nothing for this many seconds."""
    return Action(wait_seconds=seconds)


def pyautogui(source: str, *, timeout: float = 0) -> Action:
    """Run Python source in the desktop, with `pyautogui` and `time` imported. `timeout` 0 means 120 s."""
    return Action(pyautogui=_text(source), timeout_seconds=timeout)


def chord(text: str) -> list[str]:
    """Return the keys of a chord such as "ctrl+shift+t" or "ctrl++"."""
    return [key.strip() or key for key in re.findall(r"(.[^+]*)(?:\+|\Z)", _text(text), re.DOTALL)]


def _keys(keys: Sequence[str]) -> list[str]:
    return [key for text in ([keys] if isinstance(keys, str) else keys) for key in chord(text)]


def _text(text: object) -> str:
    if not isinstance(text, str):
        raise InvalidArgumentError(f"Expected text, not {text!r}.")
    try:
        # JSON and JavaScript write an emoji as two surrogates.
        return text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise InvalidArgumentError("The text holds half of a surrogate pair; send valid Unicode.") from None


def _whole(number: float) -> int:
    try:
        if abs(whole := round(number)) <= _INT32_MAX:
            return whole
    except (TypeError, ValueError, OverflowError):
        pass
    raise InvalidArgumentError(f"Expected a number of pixels or of clicks, not {number!r}.")


def _count(count: int) -> int:
    if (whole := _whole(count)) < 1:
        raise InvalidArgumentError(f"A count must be 1 or more, not {count}.")
    return whole


def _point(x: float, y: float) -> Point:
    return Point(x=_whole(x), y=_whole(y))


def _optional_point(x: float | None, y: float | None) -> Point | None:
    if x is None and y is None:
        return None
    if x is None or y is None:
        raise InvalidArgumentError("Give both x and y, or neither.")
    return _point(x, y)


def _button(name: str) -> "input_pb2.Button.ValueType":
    try:
        return _BUTTONS[_text(name).lower()]
    except KeyError:
        raise InvalidArgumentError(
            f"There is no button {name!r}; use one of {', '.join(_BUTTONS)}."
        ) from None
