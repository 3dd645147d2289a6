"""Where on the screen a recorded action pointed, so that the page can draw it."""

import ast
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, cast

from google.protobuf.json_format import ParseDict, ParseError

from osw.compat.actions import translate
from osw.errors import InvalidArgumentError
from osw.v1.input_pb2 import Action

Gesture = tuple[str, float, float]
"""`click`, `move`, `scroll` or `drag` (from the gesture before it), and where."""

_CALLS = {"moveTo": "move", "dragTo": "drag", "scroll": "scroll", "hscroll": "scroll", "vscroll": "scroll"}
_CALLS |= dict.fromkeys(("click", "leftClick", "rightClick", "middleClick", "doubleClick"), "click")
_CALLS |= {"tripleClick": "click", "mouseDown": "move", "mouseUp": "drag"}


def gestures(step: Mapping[str, Any]) -> list[Gesture]:
    """Return the gestures of one line of `traj.jsonl`. Source code in it is parsed, and never run."""
    actions: list[Action] = []
    with suppress(InvalidArgumentError, ParseError):
        written = step["action"]
        typed = isinstance(written, dict) and not {"action_type", "command"} & written.keys()
        actions = [ParseDict(written, Action())] if typed else translate(written).actions
    cursor = step.get("cursor", (0, 0))
    return [gesture for action in actions for gesture in _of_action(action, cursor)]


def _of_action(action: Action, cursor: tuple[float, float]) -> Iterator[Gesture]:
    kind = action.WhichOneof("kind")
    if kind == "pyautogui":
        yield from _of_source(action.pyautogui, cursor)
    elif kind == "drag":
        for number, point in enumerate(action.drag.path):
            yield "move" if number == 0 and len(action.drag.path) > 1 else "drag", point.x, point.y
    elif kind in ("move", "click", "scroll"):
        details = getattr(action, kind)
        yield (
            (kind, details.position.x, details.position.y)
            if details.HasField("position")
            else (kind, *cursor)
        )


def _of_source(source: str, cursor: tuple[float, float]) -> Iterator[Gesture]:
    """Yield the gestures of pyautogui source. For a computed position, use where the pointer ended up."""
    try:
        calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        if kind := _CALLS.get(getattr(call.func, "attr", "")):
            given = dict(zip("xy", call.args[kind == "scroll" :], strict=False))
            given |= {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
            x, y = (getattr(given.get(axis), "value", None) for axis in "xy")
            written = all(isinstance(each, int | float) and each < 1e6 for each in (x, y))
            yield (kind, cast(float, x), cast(float, y)) if written else (kind, *cursor)
