"""The sandbox holds the desktop that OSWorld's tasks assume, and it asks no questions."""

import json

import pytest

from osw import actions
from osw.tasks.discovery import EXAMPLES
from tests.support.sandbox import shell, succeeds, titles
from tests.support.waiting import eventually

TOOLS = (
    "bc curl ffmpeg git gsettings jq killall pkill setxkbmap socat unzip wmctrl xclip xdotool xprop xsel zip"
)


def buttons(desktop):
    return {node.name for node in desktop.tree().nodes if "button" in node.role}


def test_the_user_has_the_usual_folders_tools_and_fonts(desktop):
    assert shell(desktop, "echo $(id -un) $HOME $DISPLAY $PWD") == "user /home/user :1 /home/user"
    assert {"Desktop", "Documents", "Downloads", "Pictures"} <= set(shell(desktop, "ls").split())
    assert succeeds(desktop, f"type {TOOLS}")
    assert "CJK" in shell(desktop, "fc-match :lang=zh-cn")
    assert shell(desktop, "gsettings get org.gnome.desktop.interface toolkit-accessibility") == "true"


def test_python_has_pyautogui_and_gtk_and_prints_no_warning(desktop):
    source = (
        "import gi; gi.require_version('Gtk', '3.0'); from gi.repository import Gtk\n"
        "import pyatspi, pyautogui, tkinter, Xlib; print(*pyautogui.size(), Xlib.__version__ >= (0, 33))"
    )
    done = desktop.run(["python", "-c", source])
    assert (done.text, done.stderr) == ("1920 1080 True\n", b"")


@pytest.mark.parametrize("command", ["google-chrome", "chromium-browser", "/usr/bin/chromium"])
def test_chromium_passes_for_chrome_however_it_is_started(desktop, command):
    desktop.launch([command], wait=60)
    eventually(lambda: titles(desktop) == ["New Tab - Google Chrome"])
    assert succeeds(desktop, "pgrep --exact chrome; test -L ~/.config/google-chrome/SingletonLock")
    assert "Chrome/" in json.loads(shell(desktop, "curl -s localhost:1337/json/version"))["Browser"]


def test_chromium_offers_no_recovery_after_it_was_killed(desktop):
    desktop.launch(["google-chrome"], wait=60)
    eventually(lambda: succeeds(desktop, "grep -q Crashed ~/.config/google-chrome/Default/Preferences"))
    eventually(lambda: not succeeds(desktop, "pkill -9 --exact chrome") and not titles(desktop))
    desktop.launch(["google-chrome"], wait=60)
    desktop.settle()
    eventually(lambda: "Reload" in buttons(desktop))
    assert "Restore" not in {node.name for node in desktop.tree().nodes if "dialog" in node.role}
    assert not any("Restore pages" in node.name for node in desktop.tree().nodes)


def test_ctrl_alt_t_opens_a_terminal_whose_history_is_written_at_once(desktop):
    desktop.step(actions.press("ctrl", "alt", "t"))
    desktop.activate_window("Terminal", wait=60)
    eventually(lambda: "$" in (desktop.terminal_text() or ""))
    desktop.step(actions.type_text("sh -c 'echo $((6 * 7)); exec sleep 600'\n"))
    eventually(lambda: "42" in desktop.terminal_text())
    desktop.step(actions.press("ctrl", "c"))
    eventually(lambda: b"sleep 600" in desktop.read("/home/user/.bash_history"))


def test_calc_keeps_a_workbooks_format_and_recovers_nothing_without_asking(desktop):
    path, original = "/home/user/orders.xlsx", EXAMPLES / "libreoffice_calc/orders.xlsx"
    desktop.upload(original, path)
    desktop.open(path)
    desktop.step(actions.type_text("changed\n"), actions.press("ctrl", "s"))
    eventually(lambda: desktop.read(path) != original.read_bytes())
    assert titles(desktop) == ["orders.xlsx - LibreOffice Calc"]

    desktop.step(actions.type_text("unsaved\n"))
    eventually(lambda: not succeeds(desktop, "pkill -9 'soffice|oosplash'") and not titles(desktop))
    desktop.open(path)
    desktop.settle()
    assert titles(desktop) == ["orders.xlsx - LibreOffice Calc"]


@pytest.mark.timeout(1800)  # The first run builds an image.
def test_the_optional_applications_start_with_one_window_and_no_prompt(client):
    classes = {
        "gimp": "gimp.Gimp",
        "nautilus": "Nautilus",
        "thunderbird": "Mail.thunderbird",
        "vlc": "vlc.vlc",
    }
    with client.lease() as desktop:
        for command, window_class in classes.items():
            desktop.launch([command])
            assert desktop.wait_for_window(window_class, by_class=True, wait=60).wm_class.endswith(
                window_class
            )
        desktop.settle()
        assert len(desktop.windows()) == len(classes), titles(desktop)
        assert "<state>" in shell(desktop, "curl -su :password localhost:8080/requests/status.xml")
