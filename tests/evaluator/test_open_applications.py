"""A task scores the same from a snapshot in which its application is already open."""

import json
import secrets

import pytest

import osw
from osw_evaluator.episode.open_applications import close_before_setup
from osw_evaluator.task.plan import read_plan
from tests.support.live import live_on
from tests.support.sandbox import titles
from tests.support.tasks import make_task, rule, shell, step
from tests.support.waiting import eventually

PAGE = "chrome://version/"
FORM = """import gi
gi.require_version("Gtk", "3.0")
from gi.repository import Gtk
Gtk.Window(title="Form").show()
Gtk.main()
"""
BROWSER = [
    step("launch", command=["google-chrome", "--remote-debugging-port=1337"]),
    step("launch", command=["socat", "tcp-listen:9222,fork", "tcp:localhost:1337"]),
]
OPEN_PAGE = step("chrome_open_tabs", urls_to_open=[PAGE])
HISTORY = step(
    "update_browse_history",
    history=[{"url": "https://example.com/", "title": "Example", "visit_time_from_now_in_seconds": 60}],
)


@pytest.fixture
def start_from(desktop):
    """Starts a task from a new snapshot that launches a command."""
    name = f"open-{secrets.token_hex(4)}"

    def start(command, task):
        desktop.create_snapshot(name, [command])
        episode = desktop.start(osw.load_task(task | {"snapshot": name}))
        assert episode.provenance.snapshot == name
        return episode

    yield start
    desktop.delete_snapshot(name)


@pytest.mark.parametrize(
    "config",
    [
        pytest.param([HISTORY, *BROWSER, OPEN_PAGE], id="launches it"),
        pytest.param([step("google_chrome_browser", urls=[PAGE], debugging_port=1400)], id="on another port"),
        pytest.param([OPEN_PAGE], id="relies on it"),
    ],
)
def test_a_browser_task_has_only_its_own_tabs(start_from, config):
    check = {"result": {"type": "open_tabs_info"}, "expected": rule(type="url", urls=[PAGE])}
    verdict = start_from("google-chrome", make_task(*config, func="is_expected_tabs", **check)).finish()
    assert verdict.score == 1, verdict.reason


@pytest.mark.parametrize(
    ("command", "launch", "title"),
    [
        ("mousepad", step("launch", command="mousepad"), "Untitled 1 - Mousepad"),
        (
            "gnome-terminal",
            step("launch", command="gnome-terminal"),
            "user@user-virtual-machine: ~ - Terminal",
        ),
        ("libreoffice --calc", step("launch", command="soffice --calc"), "Untitled 1 - LibreOffice Calc"),
    ],
)
def test_another_application_is_launched_afresh(desktop, start_from, command, launch, title):
    start_from(command, make_task(shell("wmctrl -l | grep -v tint2 > before"), launch))
    assert desktop.read("before") == b""
    desktop.wait_for_window(title, strict=True, wait=60)
    assert titles(desktop) == [title]


@pytest.mark.parametrize(
    ("command", "config", "stays"),
    [
        ("mousepad", [shell("nohup /usr/bin/mousepad a.txt >/dev/null 2>&1 &")], False),
        ("mousepad", [shell("mousepad --version 2>&1 && true")], True),
        ("mousepad", BROWSER, True),
        (
            "mousepad",
            [step("activate_window", window_name="Mousepad"), step("launch", command="mousepad")],
            True,
        ),
        ("google-chrome", [OPEN_PAGE, *BROWSER], True),
        ("libreoffice --writer", [step("launch", command="libreoffice --calc")], True),
        ("python3 form.py", [step("launch", command="python3 -m http.server")], True),
        ("python3 form.py", [step("launch", command="python3 form.py")], False),
    ],
)
def test_only_what_the_setup_launches_before_using_it_is_closed(desktop, tmp_path, command, config, stays):
    """As after a revert to a snapshot with memory, the application is simply running."""
    desktop.write("form.py", FORM)
    desktop.launch(command.split(), wait=60)
    before = {window.pid for window in eventually(desktop.windows)}
    with live_on(desktop, tmp_path, scoring=False) as live:
        close_before_setup(live.context, read_plan(json.dumps(make_task(*config))).setup)
    assert {window.pid for window in desktop.windows()} == (before if stays else set())
