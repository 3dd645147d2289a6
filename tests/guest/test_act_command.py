"""`osw-ctl act`."""

import json

import pytest

from tests.support.input_apps import Probe


@pytest.fixture(scope="module")
def main_probe(client):
    """On the main desktop, since a command may not act on one that is leased."""
    desktop = client.desktop()
    desktop.revert()
    yield Probe(desktop)
    desktop.revert()


def test_pointer_commands_reach_the_window(ctl, main_probe):
    reply = ctl.json("act", "click", 300, 400, "--button", "right", "--with", "ctrl+shift")
    assert (reply["cursor"], reply["settled"]) == ({"x": 300, "y": 400}, True)
    ctl("act", "drag", 500, 500, 600, 650, "--no-settle")
    ctl("act", "scroll", "--up", 1, "--no-settle")
    assert main_probe.take_events("down", "scroll") == [
        ("down", "shift+ctrl+3", 300, 400),
        ("down", "1", 500, 500),
        ("scroll", "up", 600, 650),
    ]


def test_text_comes_from_an_argument_or_from_a_file_as_windows_saves_it(ctl, main_probe):
    ctl("act", "type", "--no-settle", "--", "-é!!")
    ctl("act", "press", "backspace", "--count", 2, "--no-settle")
    ctl("act", "type", "-", "--no-settle", input="\ufeff你\r\n好", encoding="utf-8")
    assert main_probe.take_text() == "-é你\n好"


def test_source_prints_safely_and_a_failure_exits_with_its_cause(ctl, main_probe):
    done = ctl("act", "pyautogui", "print('a\\x1b[2J'); 1/0", "--no-settle", check=False)
    assert (done.returncode, done.stdout) == (1, "a\\x1b[2J\n")
    assert "ZeroDivisionError" in done.stderr
    done = ctl("act", "press", "entr", "--json", check=False)
    assert "'entr'" in json.loads(done.stdout)["error"]
