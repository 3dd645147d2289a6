"""Action constructors, and what OSWorld's agents send."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from osw import actions
from osw.compat.actions import Translated, translate
from osw.errors import InvalidArgumentError


@pytest.mark.parametrize("signal", ["WAIT", "DONE", "FAIL"])
def test_a_signal_is_read_in_every_form(signal):
    forms = [signal, f"{signal}\n", {"action_type": signal}, {"action_type": "tool_use", "command": signal}]
    assert [translate(form) for form in forms] == [Translated([], signal)] * 4


def test_source_is_passed_on_untouched():
    source = "pyautogui.typewrite('<')"
    claude = {"name": "computer", "action_type": "tool_use", "input": {}, "command": source}
    assert translate(source) == translate(claude) == Translated([actions.pyautogui(source)])


@pytest.mark.parametrize(
    ("kind", "parameters", "expected"),
    [
        ("MOVE_TO", {"x": 1.6, "y": "2"}, actions.move(2, 2)),
        ("CLICK", {}, actions.click()),
        (
            "CLICK",
            {"x": 1, "y": 2, "button": "right", "num_clicks": 3},
            actions.click(1, 2, button="right", count=3),
        ),
        ("RIGHT_CLICK", {"x": 0, "y": 0}, actions.click(0, 0, button="right")),
        ("DOUBLE_CLICK", {}, actions.click(count=2)),
        ("MOUSE_DOWN", {"button": "middle"}, actions.button_down("middle")),
        ("MOUSE_UP", {}, actions.button_up()),
        ("DRAG_TO", {"x": 3, "y": 4}, actions.drag((3, 4))),
        ("SCROLL", {"dx": 2, "dy": -3}, actions.scroll(right=2, down=3)),
        ("TYPING", {"text": "it's \\ \ud83d\ude00"}, actions.type_text("it's \\ 😀")),
        ("PRESS", {"key": "+"}, actions.press("+")),
        ("KEY_DOWN", {"key": "shift"}, actions.key_down("shift")),
        ("KEY_UP", {"key": "shift"}, actions.key_up("shift")),
        ("HOTKEY", {"keys": ["ctrl", "s"]}, actions.press("ctrl+s")),
    ],
)
def test_computer_13_is_read_with_nested_or_flat_parameters(kind, parameters, expected):
    assert translate({"action_type": kind, "parameters": parameters}).actions == [expected]
    assert translate({"action_type": kind, **parameters}).actions == [expected]


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (None, "not None"),
        ({"action_type": "JUMP"}, "JUMP.*CLICK"),
        ({"action_type": "CLICK", "x": 1}, "parameter 'y'"),
        ({"action_type": "CLICK", "button": "fourth"}, "fourth"),
        ({"action_type": "HOTKEY", "keys": "ctrl"}, "must be a list"),
        ({"action_type": "MOVE_TO", "x": "left", "y": 1}, "'left'"),
    ],
)
def test_nonsense_is_refused_with_its_cause(action, words):
    with pytest.raises(InvalidArgumentError, match=words):
        translate(action)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=3
)
NAMES = st.sampled_from(["x", "y", "dx", "dy", "button", "num_clicks", "text", "key", "keys", "parameters"])
KINDS = st.sampled_from(["MOVE_TO", "CLICK", "DRAG_TO", "SCROLL", "TYPING", "PRESS", "HOTKEY", "KEY_UP"])


@given(KINDS, st.dictionaries(NAMES, VALUES, min_size=4))
def test_any_dict_gives_actions_or_an_invalid_argument_error(kind, parameters):
    try:
        translated = translate({"action_type": kind, **parameters})
    except InvalidArgumentError:
        return
    assert all(action.WhichOneof("kind") for action in translated.actions)


@given(st.lists(st.sampled_from(["ctrl", "Page_Down", "a", "+", "-", " ", "é"]), min_size=1))
def test_a_chord_splits_into_the_keys_that_it_was_joined_from(keys):
    assert actions.chord("+".join(keys)) == keys
