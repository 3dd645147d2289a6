"""Typing is exact in real applications, by every route."""

import random
import string

import pytest

from osw import actions
from tests.support.input_apps import Calc, Chromium, Probe, act, send
from tests.support.waiting import PATIENCE

SCRIPTS = "áÁÅÄÀ éß Привет 你好 😀"
CJK = "".join(map(chr, range(0x4E00, 0x4E00 + 300)))


@pytest.fixture(scope="module", params=[Probe, Chromium, Calc])
def field(request, client):
    with client.lease() as desktop:
        yield request.param(desktop)


def typed(field, route, text):
    send(field.desktop, route, [actions.type_text(text)], f"pyautogui.write({text!r})")
    return field.take_text()


def keymap(desktop):
    done = desktop.run(["sh", "-c", 'xkbcomp -xkb "$DISPLAY" -'])
    assert b"xkb_symbols" in done.stdout
    return done.text


def strike(desktop, keycode):
    """Press a key by its place on the keyboard, as a person does."""
    presses = f"d.xtest_fake_input(2, {keycode}); d.xtest_fake_input(3, {keycode}); d.sync()"
    assert desktop.run(["python", "-c", f"import Xlib.display as x; d = x.Display(); {presses}"]).code == 0


def caps_lock_is_on(desktop):
    source = "import Xlib.display as d; print(d.Display().screen().root.query_pointer().mask & 2)"
    return desktop.run(["python", "-c", source]).text.split()[-1] == "2"


def test_markup_is_typed_as_it_is(field, route):
    # Calc's own AutoCorrect curls straight quotes, as it does for a person.
    text = "<a href=x>1<2</a>" if isinstance(field, Calc) else '<a href="x">1<2</a>' + string.punctuation
    assert typed(field, route, text) == text


def test_any_script_is_typed_and_the_keymap_is_as_before(field, route):
    before = keymap(field.desktop)
    assert typed(field, route, SCRIPTS + CJK) == SCRIPTS + CJK
    assert keymap(field.desktop) == before


def test_caps_lock_changes_nothing_and_stays_on(field, route):
    act(field.desktop, actions.press("capslock"))
    try:
        assert typed(field, route, "Test 1! é") == "Test 1! é"
        assert caps_lock_is_on(field.desktop)
    finally:
        act(field.desktop, actions.press("capslock"))


@pytest.mark.parametrize("layout", ["de", "ru"])
def test_a_layout_set_after_the_start_changes_nothing(field, route, layout):
    assert field.desktop.run(["setxkbmap", layout]).code == 0
    try:
        assert typed(field, route, "yz-/@{^") == "yz-/@{^"
    finally:
        field.desktop.run(["setxkbmap", "us"])


def test_five_thousand_characters_arrive_in_order(probe, route):
    text = "".join(random.Random(1).choices(string.ascii_letters + string.digits + "  \n\t", k=5000))
    assert typed(probe, route, text) == text


@pytest.mark.sweep
def test_five_thousand_characters_arrive_in_every_application(field, route):
    text = "".join(random.Random(2).choices(string.ascii_letters + string.digits + "éЖ你", k=5000))
    assert typed(field, route, text) == text


def test_the_second_of_two_layouts_stays_chosen_and_changes_nothing(probe):
    desktop = probe.desktop
    desktop.run(["setxkbmap", "us,ru", "-option", "grp:sclk_toggle"])
    try:
        strike(desktop, 78)
        assert typed(probe, "typed", "qwerty") == "qwerty"
        strike(desktop, 24)
        assert probe.take_text() == "й"
    finally:
        desktop.run(["setxkbmap", "us", "-option", ""])


def test_a_web_page_sees_the_right_key_in_each_event(desktop):
    page = "<meta charset=utf-8><title>Keys</title><script>onkeydown = e => document.title += e.key</script>"
    desktop.write("keys.html", page)
    desktop.open("keys.html")
    desktop.settle()
    act(desktop, actions.type_text("é"), actions.type_text("ж你"), actions.press("f20"))
    assert desktop.wait_for_window("Keyséж你F20", wait=PATIENCE)


def test_a_shortcut_of_the_window_manager_works_right_after_such_typing(desktop):
    Probe(desktop)
    act(desktop, actions.type_text(CJK), actions.press("ctrl+alt+t"))
    assert desktop.wait_for_window("terminal", by_class=True, wait=PATIENCE)


def test_windows_line_ends_are_one_line_break(probe, route):
    assert typed(probe, route, "a\r\nb\tc") == "a\nb\tc"


def test_typing_key_by_key_is_exact_too(probe):
    source = (
        "pyautogui.write('é<', interval=0.01); pyautogui.write(['你', 'space', '<']); pyautogui.press('Ж')"
    )
    act(probe.desktop, actions.pyautogui(source))
    assert probe.take_text() == "é<你 <Ж"


def test_text_with_a_character_that_no_key_types_is_refused_whole(probe):
    assert "'\\x00'" in probe.desktop.act(actions.type_text("abc\0")).error
    assert probe.take_events("key") == []
