"""Translates what OSWorld's agents send into typed actions."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from osw import actions
from osw.actions import Action
from osw.errors import InvalidArgumentError

Signal = Literal["WAIT", "DONE", "FAIL"]
_SIGNALS: dict[str, Signal] = {"WAIT": "WAIT", "DONE": "DONE", "FAIL": "FAIL"}
_Parameters = Mapping[str, Any]


@dataclass(frozen=True)
class Translated:
    """What to do in the desktop, and what the agent says about the episode."""

    actions: list[Action]
    signal: Signal | None = None


def translate(action: object) -> Translated:
    """Read pyautogui source, WAIT, DONE or FAIL, a dict with a `command`, a computer_13 dict or an Action.

    Raises InvalidArgumentError for anything else.
    """
    try:
        return _translate(action)
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise InvalidArgumentError(f"The action cannot be read: {error!s:.200}") from None


def _translate(action: object) -> Translated:
    if isinstance(action, Action):
        return Translated([action])
    if isinstance(action, str):
        signal = _SIGNALS.get(action.strip())
        return Translated([], signal) if signal else Translated([actions.pyautogui(action)])
    if not isinstance(action, Mapping):
        raise InvalidArgumentError(f"An action is pyautogui source or a dict, not {_brief(action)}.")
    kind = str(action.get("action_type", "")).upper()
    if kind in _SIGNALS:
        return Translated([], _SIGNALS[kind])
    if isinstance(action.get("command"), str):
        return translate(action["command"])
    if kind not in _COMPUTER_13:
        raise InvalidArgumentError(
            f"The action {_brief(action)} needs a `command`, "
            f"or an `action_type` among {', '.join([*_COMPUTER_13, *_SIGNALS])}."
        )
    parameters = action.get("parameters", action) or {}
    if not isinstance(parameters, Mapping):
        raise InvalidArgumentError(f"The `parameters` of {kind} must be a dict, not {_brief(parameters)}.")
    try:
        return Translated(_COMPUTER_13[kind](parameters))
    except KeyError as missing:
        raise InvalidArgumentError(f"{kind} needs the parameter {missing}.") from None


def _brief(value: object) -> str:
    return f"{value!r:.200}"


def _number(value: Any) -> Any:
    """Return a parameter as a number. OSWorld pastes parameters into source, so it accepts "12" for 12."""
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value)
    except ValueError:
        raise InvalidArgumentError(f"Expected a number, not {_brief(value)}.") from None


def _point(given: _Parameters) -> tuple[Any, Any]:
    return _number(given["x"]), _number(given["y"])


def _has_point(given: _Parameters) -> bool:
    return given.get("x") is not None or given.get("y") is not None


def _click(given: _Parameters, button: str, count: Any) -> list[Action]:
    x, y = _point(given) if _has_point(given) else (None, None)
    return [actions.click(x, y, button=button, count=_number(count))]


def _scroll(given: _Parameters) -> list[Action]:
    if "dx" not in given and "dy" not in given:
        raise KeyError("dy")
    action = actions.scroll(right=_number(given.get("dx", 0)), down=_number(given.get("dy", 0)))
    action.scroll.down *= -1  # As in pyautogui, positive is up.
    return [action]


def _hotkey(given: _Parameters) -> list[Action]:
    if not isinstance(keys := given["keys"], list | tuple):
        raise InvalidArgumentError(f"The `keys` of HOTKEY must be a list, not {_brief(keys)}.")
    return [actions.press(*keys)]


_COMPUTER_13: dict[str, Callable[[_Parameters], list[Action]]] = {
    "MOVE_TO": lambda given: [actions.move(*_point(given))] if _has_point(given) else [],
    "CLICK": lambda given: _click(given, given.get("button", "left"), given.get("num_clicks", 1)),
    "RIGHT_CLICK": lambda given: _click(given, "right", 1),
    "DOUBLE_CLICK": lambda given: _click(given, "left", 2),
    "MOUSE_DOWN": lambda given: [actions.button_down(given.get("button", "left"))],
    "MOUSE_UP": lambda given: [actions.button_up(given.get("button", "left"))],
    "DRAG_TO": lambda given: [actions.drag(_point(given))],
    "SCROLL": _scroll,
    "TYPING": lambda given: [actions.type_text(given["text"])],
    "PRESS": lambda given: [actions.press(given["key"])],
    "KEY_DOWN": lambda given: [actions.key_down(given["key"])],
    "KEY_UP": lambda given: [actions.key_up(given["key"])],
    "HOTKEY": _hotkey,
}
