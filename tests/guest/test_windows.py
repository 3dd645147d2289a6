"""Windows, and the waits for a launched program and an opened file."""

from contextlib import suppress

import pytest

import osw
from osw import actions
from osw.errors import NotFoundError, PreconditionError
from osw.images import image_options
from osw.scope import time_limit, wait_for
from osw.v1.step_pb2 import SettleOptions
from tests.support.input_apps import act, workbook
from tests.support.sandbox import shell, titles
from tests.support.waiting import PATIENCE, eventually

# A wait of this length that does not end by itself fails at the time limit.
FOR_EVER = 3600
WINDOW = """
import sys, time, gi
gi.require_version("Gtk", "3.0")
from gi.repository import Gtk
time.sleep(float(sys.argv[2]))
window = Gtk.Window(title=sys.argv[1])
window.connect("destroy", Gtk.main_quit)
window.show_all()
if sys.argv[3:]:
    Gtk.Dialog(title=sys.argv[3], transient_for=window, modal=True).show_all()
Gtk.main()
"""


def launch(desktop, *argv):
    with time_limit(PATIENCE):
        return desktop.launch(argv, wait=FOR_EVER)


def test_windows_are_listed_found_activated_and_closed(desktop):
    pid = launch(desktop, "python3", "-c", WINDOW, "Première 窗口", "0")
    launch(desktop, "python3", "-c", WINDOW, "Second", "0")
    assert titles(desktop) == ["Première 窗口", "Second"]

    first = desktop.activate_window("PREMIÈRE")
    assert (first.pid, first.active) == (pid, True)
    assert desktop.wait_for_window(first.wm_class, by_class=True, strict=True).id == first.id
    with pytest.raises(NotFoundError, match=r"'second'.*'Première 窗口', 'Second'"):
        desktop.activate_window("second", strict=True)

    desktop.run(["xdotool", "windowminimize", "--sync", str(first.id)])
    assert desktop.activate_window("Première").active

    desktop.close_window("Second")
    assert wait_for(lambda: titles(desktop) == ["Première 窗口"], PATIENCE)


@pytest.mark.parametrize("ending", ["openbox --exit", "openbox --restart", "pkill -9 openbox"])
def test_a_step_that_ends_the_window_manager_gives_an_observation(desktop, ending):
    launch(desktop, "python3", "-c", WINDOW, "Kept", "0")
    source = f"import os; pyautogui.moveTo(1500, 900); os.system({ending!r})"
    seen = desktop.step(actions.pyautogui(source), observe=osw.observing()).observation
    assert seen.screenshot.data
    assert (seen.cursor.x, seen.cursor.y) == (1500, 900)
    eventually(lambda: titles(desktop) == ["Kept"])
    assert desktop.activate_window("Kept", wait=PATIENCE).active


def end_the_window_manager_for_good(desktop):
    """The session starts it again, but it will not run while another program owns its selection."""
    rival = """
import os, time, Xlib.display
display = Xlib.display.Display()
display.screen().root.create_window(0, 0, 1, 1, 0, 0).set_selection_owner(display.get_atom("WM_S0"), 0)
display.sync()
time.sleep(3600)
"""
    manager = shell(desktop, "pgrep --exact openbox")
    desktop.launch(["python3", "-c", rival])
    eventually(lambda: desktop.run(["kill", "-0", manager]).code)


def test_windows_are_launched_listed_activated_and_closed_with_no_window_manager(desktop):
    launch(desktop, "python3", "-c", WINDOW, "Before", "0")
    end_the_window_manager_for_good(desktop)
    launch(desktop, "python3", "-c", WINDOW, "After", "0")
    assert sorted(titles(desktop)) == ["After", "Before"]
    for title in ("Before", "After"):
        desktop.activate_window(title)
        assert [window.title for window in desktop.windows() if window.active] == [title]
    desktop.close_window("Before")
    eventually(lambda: titles(desktop) == ["After"])
    assert desktop.screenshot().data != desktop.screenshot(image_options(cursor=False)).data


def test_windows_that_come_and_go_cause_no_x_error(desktop):
    flicker = """
import time, Xlib.display
display = Xlib.display.Display()
while True:
    window = display.screen().root.create_window(0, 0, 300, 300, 0, 0)
    window.set_wm_name("Brief")
    window.set_wm_protocols([display.get_atom("WM_DELETE_WINDOW")])  # Or the first close would kill it.
    window.map()
    display.sync()
    time.sleep(0.02)
    window.destroy()
"""
    desktop.launch(["python3", "-c", flicker])
    desktop.wait_for_window("Brief", wait=PATIENCE)
    for _ in range(30):
        assert set(titles(desktop)) <= {"Brief"}
        with suppress(NotFoundError):
            desktop.close_window("Brief")
    with suppress(NotFoundError):
        desktop.activate_window("Brief", wait=PATIENCE)
    assert desktop.observe(osw.observing(), SettleOptions(max_seconds=0.5)).screenshot.data


def test_activating_a_window_with_a_modal_dialog_focuses_the_dialog(desktop):
    launch(desktop, "python3", "-c", WINDOW, "Parent", "0", "Question")
    desktop.wait_for_window("Question")
    launch(desktop, "python3", "-c", WINDOW, "Other", "0")
    desktop.activate_window("Parent")
    assert [window.title for window in desktop.windows() if window.active] == ["Question"]


def test_launch_waits_for_a_slow_window_behind_a_script_that_has_ended(desktop):
    launch(desktop, "sh", "-c", 'python3 -c "$0" Slow 1 &', WINDOW)
    assert titles(desktop) == ["Slow"]


def test_launch_returns_when_a_server_listens_or_a_program_fails(desktop):
    launch(desktop, "socat", "tcp-listen:9222,fork", "exec:echo hello")
    assert desktop.run(["socat", "-u", "tcp:localhost:9222", "-"]).text == "hello\n"
    launch(desktop, "false")


@pytest.mark.parametrize(
    "argv", [["gnome-terminal"], ["google-chrome", "--new-window", "about:blank"]], ids=min
)
def test_launch_waits_for_the_window_of_an_application_that_already_runs(desktop, argv):
    for count in (1, 2):
        launch(desktop, *argv)
        assert len(titles(desktop)) == count


def test_open_gives_each_files_own_window_whether_or_not_calc_runs(desktop):
    for name in ("first book.xlsx", "-sécond.xlsx", "first book.xlsx"):
        if name not in [entry.name for entry in desktop.stat("Desktop").entries]:
            desktop.write(f"Desktop/{name}", workbook())
        window = desktop.open(f"~/Desktop/{name}")
        assert window.title.startswith(name)
        assert window.active
    assert len(titles(desktop)) == 2


def test_keys_sent_right_after_open_reach_the_document(desktop):
    desktop.write("book.xlsx", workbook())
    desktop.open("book.xlsx")
    act(desktop, actions.type_text("42\n"), actions.press("up"), actions.press("ctrl+c"))
    assert wait_for(desktop.clipboard, PATIENCE).strip() == "42"


def test_open_finds_a_window_that_does_not_bear_the_files_name(desktop):
    for title in ("One", "Two"):
        desktop.write(f"page-{title}.html", f"<title>{title}</title>")
        assert desktop.open(f"page-{title}.html").title.startswith(title)


def test_a_file_opens_in_the_application_for_its_name(desktop):
    desktop.write("notes.txt", "a,b\n1,2\n")
    desktop.write("table.csv", "a,b\n1,2\n")
    assert "gedit" in desktop.open("notes.txt").wm_class.lower()
    assert desktop.open("table.csv").title == "Text Import - [table.csv]"


def test_a_file_that_no_application_opens_is_named(desktop):
    desktop.write("data.xyz123", bytes(range(256)))
    with pytest.raises(PreconditionError, match=r"no application that opens data\.xyz123"):
        desktop.open("data.xyz123")


def test_opening_a_missing_file_names_it(desktop):
    with pytest.raises(NotFoundError, match=r"/home/user/missing\.xlsx"):
        desktop.open("missing.xlsx")
