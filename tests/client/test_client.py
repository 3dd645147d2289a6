"""The client's own behaviour: forks, deadlines, an absent guest, asyncio."""

import asyncio
import subprocess
import sys

import pytest

import osw
from osw import actions
from osw.client import aio
from osw.errors import DeadlineError, InvalidArgumentError, UnavailableError
from osw.frames import watch_frames
from tests.support import tasks
from tests.support.processes import descendants, host_process
from tests.support.waiting import eventually

FORKING = """
import os, osw
client = osw.connect()
client.status()
if os.fork() == 0:
    for use in (client.status, osw.connect):
        try:
            use()
        except osw.OswError as error:
            print(error, flush=True)
    os._exit(0)
os.wait()
print(client.status().version)
"""


def test_use_after_a_fork_fails_clearly_and_spares_the_parent(client):
    lines = subprocess.run([sys.executable, "-c", FORKING], capture_output=True, text=True, timeout=60).stdout
    assert lines.count("'spawn' start method") == 2
    assert lines.endswith(f"{osw.__version__}\n")


def test_a_token_never_travels_in_the_clear():
    with pytest.raises(InvalidArgumentError, match="in the clear"):
        osw.connect("desktops.invalid:7443", "token")


def test_a_time_limit_ends_the_work_in_the_guest(desktop):
    desktop.info()
    with pytest.raises(DeadlineError), osw.time_limit(1):
        desktop.run(["sleep", "345"])
    eventually(lambda: desktop.run(["pgrep", "-fx", "sleep 345"]).code == 1)


def test_the_first_call_after_the_guest_was_away_succeeds(ctl, desktop):
    desktop.write("still-here", "yes")
    daemons = descendants(host_process(ctl), "osw_guest")
    # The sandbox's first process wakes a daemon that is stopped, so the daemon's parent is stopped first.
    stopped = [*(daemon.parent() for daemon in daemons), *daemons]
    for process in stopped:
        process.suspend()
    try:
        with pytest.raises((DeadlineError, UnavailableError)), osw.time_limit(2):
            desktop.info()
    finally:
        for process in reversed(stopped):
            process.resume()
    assert desktop.read("still-here") == b"yes"


def test_async_episodes_run_side_by_side(client):
    async def play(connected, solve):
        async with connected.lease() as desktop:
            episode = await desktop.start(tasks.load())
            if solve:
                await episode.step(actions.pyautogui(tasks.SOLVE))
            async for frame in aio.iterate(watch_frames(desktop.sync)):
                assert frame.picture.size == (1920, 1080)
                break
            return (await episode.finish()).score

    async def both():
        async with osw.connect_async() as connected:
            return await asyncio.gather(play(connected, True), play(connected, False))

    assert asyncio.run(both()) == [1, 0]
    assert not [each for each in client.status().desktops if each.holder]


def test_cancelling_an_async_call_stops_it_in_the_guest(desktop):
    def running():
        return desktop.run(["pgrep", "-fx", "sleep 456"]).code == 0

    async def cancel():
        call = asyncio.create_task(aio.AsyncLease(desktop).run(["sleep", "456"]))
        await asyncio.to_thread(eventually, running)
        call.cancel()

    asyncio.run(cancel())
    eventually(lambda: not running())
