"""Key names, chords, and what is left held when something goes wrong."""

import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from osw import actions
from osw.errors import CancelledError, DeadlineError, InvalidArgumentError
from osw.scope import time_limit, wait_for
from osw_guest.input import keys
from tests.support.input_apps import act, attempt, own_python, send
from tests.support.waiting import PATIENCE


def pressed(probe):
    return [name for _, name in probe.take_events("key")]


def start(desktop, route, typed, source):
    """Begin input that goes on for long, and return once the caller has given up on it."""
    if route == "python-c":
        return own_python(desktop, source)
    return desktop.act(*(typed if route == "typed" else [actions.pyautogui(source)]))


def test_a_key_has_many_names(probe, route):
    names = ["return", "enter", "Enter"]
    send(probe.desktop, route, [actions.press(name) for name in names], f"pyautogui.press({names})")
    assert pressed(probe) == ["Return"] * 3


def test_an_unknown_key_is_named_in_the_error(probe, route):
    error = attempt(probe.desktop, route, [actions.press("entr")], "pyautogui.press('entr')")
    assert "'entr'" in error
    assert pressed(probe) == []


def test_a_chord_with_an_unknown_key_presses_nothing(probe, route):
    assert attempt(probe.desktop, route, [actions.press("alt+entr")], "pyautogui.hotkey('alt', 'entr')")
    act(probe.desktop, actions.type_text("a"))
    assert pressed(probe) == ["a"]


def test_a_failure_releases_what_was_pressed_before_it(probe, route):
    batch = [actions.key_down("ctrl"), actions.button_down(), actions.press("entr")]
    source = "pyautogui.keyDown('ctrl'); pyautogui.mouseDown(); pyautogui.press('entr')"
    assert attempt(probe.desktop, route, batch, source)
    assert wait_for(lambda: ["key-up", "ctrl+Control_L"] in probe.events(), PATIENCE)
    act(probe.desktop, actions.type_text("a"))
    events = probe.take_events("key", "up")
    assert [event[0] for event in events] == ["key", "up", "key"]
    assert events[-1] == ("key", "a")


def test_a_chord_cancelled_half_way_leaves_nothing_held(probe, route):
    def cancel_once_it_is_down():
        wait_for(lambda: ["key", "Control_L"] in probe.events(), PATIENCE)
        scope.cancel()

    with time_limit(None) as scope, pytest.raises(CancelledError):
        threading.Thread(target=cancel_once_it_is_down).start()
        source = "pyautogui.hotkey('ctrl', 'shift', interval=600)"
        start(probe.desktop, route, [actions.press("ctrl+shift", hold=600)], source)
    assert wait_for(lambda: ["key-up", "ctrl+Control_L"] in probe.events(), PATIENCE)
    act(probe.desktop, actions.type_text("a"))
    assert pressed(probe)[-1] == "a"


@pytest.mark.parametrize("last_words", ["select.select([peer], [], [])", "peer.recv(99); peer.send(b'[[')"])
def test_a_program_killed_in_the_middle_of_a_call_leaves_nothing_held(probe, last_words):
    source = f"""
import os, select, pyautogui
pyautogui.keyDown('ctrl')
peer = pyautogui.platformModule.daemon._socket
peer.send(b'[["position"]]\\n')
{last_words}
os.kill(os.getpid(), 9)
"""
    probe.desktop.run(["python", "-c", source])
    assert wait_for(lambda: ["key-up", "ctrl+Control_L"] in probe.events(), PATIENCE)


def test_typing_stops_at_the_deadline_and_none_spills_into_the_next_action(probe, route):
    with time_limit(0.7), pytest.raises(DeadlineError):
        start(probe.desktop, route, [actions.type_text("xé" * 400_000)], "pyautogui.write('xé' * 400_000)")
    act(probe.desktop, actions.type_text("END"))
    probe.desktop.settle()
    text = probe.take_text()
    assert text.endswith("END")
    assert ("xé" * 400_000).startswith(text.removesuffix("END"))
    assert len(text) < 800_000


def test_a_key_left_down_stays_down_for_the_next_action(probe, route):
    send(probe.desktop, route, [actions.key_down("shift")], "pyautogui.keyDown('shift')")
    act(probe.desktop, actions.press("left"), actions.press("shift+right"), actions.press("up"))
    send(probe.desktop, route, [actions.key_up("shift")], "pyautogui.keyUp('shift')")
    act(probe.desktop, actions.press("down"))
    assert pressed(probe) == ["Shift_L", "shift+Left", "shift+Right", "shift+Up", "Down"]


def test_a_letter_is_released_by_its_name_in_either_case(probe):
    act(probe.desktop, actions.key_down("A"), actions.key_up("a"), actions.press("left"))
    assert pressed(probe) == ["Shift_L", "shift+A", "Left"]


def test_a_capital_in_a_pyautogui_chord_adds_shift(probe):
    act(probe.desktop, actions.pyautogui("pyautogui.hotkey('CTRL', 'B'); pyautogui.hotkey(['ctrl', 'b'])"))
    assert [name for name in pressed(probe) if not name.endswith("_L")] == ["shift+ctrl+B", "ctrl+b"]


def test_a_letter_in_a_chord_has_no_case(probe):
    act(probe.desktop, actions.press("CTRL", "B"), actions.press("B"), actions.press("ctrl++"))
    letters = [name for name in pressed(probe) if not name.endswith("_L")]
    assert letters == ["ctrl+b", "shift+B", "shift+ctrl+plus"]


def test_keys_repeat_by_count_and_by_being_held(probe):
    act(probe.desktop, actions.press("ArrowLeft", count=3), actions.press("Page_Down", hold=1))
    names = pressed(probe)
    assert names[:3] == ["Left"] * 3
    assert set(names[3:]) == {"Page_Down"}
    assert len(names) > 4


def test_keys_that_the_layout_lacks_or_that_depend_on_num_lock_are_pressed(probe):
    act(probe.desktop, actions.press("f20"), actions.press("num7"), actions.press("add"))
    assert pressed(probe) == ["F20", "KP_7", "KP_Add"]


def test_every_key_that_pyautogui_can_press_under_x11_is_known(shared_desktop):
    source = "print(*[key for key in pyautogui.KEY_NAMES if not pyautogui.isValidKey(key)])"
    assert act(shared_desktop, actions.pyautogui(source)).output.split() == ["accept", "final", "fn", "junja"]


@pytest.mark.parametrize("text", ["abc", pytest.param("aé", marks=pytest.mark.sweep)])
def test_input_does_not_wait_for_ever_on_a_stopped_application(probe, text):
    probe.desktop.run(["kill", "-STOP", str(probe.pid)])
    try:
        act(probe.desktop, actions.click(500, 500), actions.type_text(text))
    finally:
        probe.desktop.run(["kill", "-CONT", str(probe.pid)])
    assert probe.take_text() == text


@pytest.mark.parametrize(
    ("name", "key"),
    [("downarrow", "down"), ("Up Arrow", "up"), ("backtick", "`"), ("hyphen", "-"), ("RCtrl", "Control_R")],
)
def test_a_key_goes_by_its_everyday_name(name, key):
    assert keys.of_name(name) == keys.of_name(key)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("entr", "did you mean 'enter'?"),
        ("downarow", "did you mean 'downarrow'?"),
        ("pagedwon", "did you mean 'pagedown'?"),
        ("enter key", "did you mean 'enter'?"),
        ("ctrl+s", "one by one: 'ctrl', 's'."),
        ("ctrl-s", "one by one: 'ctrl', 's'."),
        *((name, "use one character") for name in ["f36", "numpad12", "scrolldown", "zoomin", "downward"]),
    ],
)
def test_advice_names_a_key_only_if_the_name_is_a_slip_for_it(name, advice):
    with pytest.raises(InvalidArgumentError) as raised:
        keys.of_name(name)
    assert advice in str(raised.value)


@given(st.text())
def test_any_name_gives_a_keysym_or_a_clear_error(name):
    try:
        assert keys.of_name(name) > 0
    except InvalidArgumentError as error:
        assert repr(name[:40]) in str(error)
