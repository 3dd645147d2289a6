"""The daemon goes on serving whatever an agent does to the home, the processes or the accessibility bus."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

import osw
from osw import PoolConfig, actions
from osw.errors import InvalidArgumentError, LimitError, NotFoundError, PreconditionError
from osw.frames import watch_frames
from osw.images import image_options
from osw.scope import time_limit
from osw.tree.stream import watch_tree
from tests.support.sandbox import shell
from tests.support.waiting import PATIENCE, eventually

BUS = "^/usr/bin/dbus-daemon.*accessibility"
# It takes every place that comes free, until the file `stop` appears.
HOLD_EVERY_PROCESS = """
import os, time
while not os.path.exists("stop"):
    try:
        if not os.fork():
            time.sleep(600)
    except BlockingIOError:
        open("full", "w").close()
        time.sleep(0.01)
os.killpg(0, 9)
"""


def names_in(tree):
    return {node.name for node in tree.nodes}


@pytest.mark.parametrize("damage", ["chmod 000 ~", "find ~ -mindepth 1 -delete; chmod 444 ~"])
def test_commands_and_helpers_start_when_the_home_cannot_be_entered(desktop, damage):
    shell(desktop, damage)
    assert shell(desktop, "pwd") == "/"
    with pytest.raises(NotFoundError, match="not installed"):
        desktop.run(["no-such-program"])
    with pytest.raises(InvalidArgumentError, match="locked"):
        desktop.run(["true"], cwd="~")
    desktop.set_clipboard("kept")
    assert desktop.tree().nodes
    shell(desktop, "pkill -9 -f '^python.*osw_worker'")
    assert not desktop.step(actions.pyautogui("pyautogui.moveTo(5, 6)")).result.error


def test_at_the_cap_on_processes_commands_are_refused_and_all_else_is_served(client):
    with (
        client.lease(pool=client.pool(PoolConfig(max_processes=100, session="light"))) as desktop,
        time_limit(PATIENCE),
    ):
        daemon, applications = shell(desktop, "pgrep osw-guest"), desktop.info().applications
        desktop.launch(["python", "-c", HOLD_EVERY_PROCESS])
        eventually(lambda: "full" in [entry.name for entry in desktop.stat("~").entries])
        for needs_a_process in (lambda: desktop.run(["true"]), desktop.tree):
            with pytest.raises(LimitError, match="limit on processes"):
                needs_a_process()

        with ExitStack() as streams, ThreadPoolExecutor(30) as callers:
            for _ in range(2):
                next(streams.enter_context(closing(watch_frames(desktop))))
            assert all(callers.map(lambda _: desktop.screenshot().data, range(30)))
        assert desktop.screenshot(image_options("jpeg")).data
        assert desktop.step(actions.move(7, 8), observe=osw.observing()).observation.cursor.x == 7
        assert desktop.info().applications == applications != {}
        desktop.write("stop", "now")
        assert desktop.read("stop") == b"now"

        def daemon_now():
            try:
                return shell(desktop, "pgrep osw-guest")
            except (LimitError, AssertionError):
                return None

        assert eventually(daemon_now) == daemon


@pytest.mark.parametrize("read_before", [True, False])
def test_a_stopped_accessibility_bus_is_an_error_until_it_runs_again(desktop, read_before):
    desktop.launch(["mousepad"], wait=PATIENCE)
    if read_before:
        desktop.tree()
    shell(desktop, f"pkill -STOP -f '{BUS}'")
    for read in (desktop.tree, desktop.terminal_text, lambda: next(watch_tree(desktop.channel))):
        with time_limit(PATIENCE), pytest.raises(PreconditionError, match="accessibility bus"):
            read()
    shell(desktop, f"pkill -CONT -f '{BUS}'")
    eventually(lambda: "mousepad" in names_in(desktop.tree()))


def test_a_killed_accessibility_bus_is_an_error_until_applications_are_on_it_again(desktop):
    desktop.launch(["mousepad"], wait=PATIENCE)
    desktop.tree()
    shell(desktop, f"pkill -KILL -f '{BUS}'")
    with time_limit(PATIENCE), pytest.raises(PreconditionError, match="accessibility bus"):
        desktop.tree()
    desktop.launch(["gnome-terminal"], wait=PATIENCE)
    eventually(lambda: "gnome-terminal-server" in names_in(desktop.tree()))
    assert desktop.tree().unresponsive == ["mousepad"]
