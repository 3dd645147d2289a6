"""What an agent does to its own desktop harms no other, and the desktop stays within reach."""

import shlex
from contextlib import suppress

import pytest

from osw import PoolConfig, errors
from tests.support.sandbox import as_root, shell, succeeds, titles
from tests.support.waiting import eventually

SMALL = PoolConfig(memory_mb=512, disk_mb=64, max_processes=200, session="light")

FORK_UNTIL_REFUSED = """
import os, time
children = []
try:
    while len(children) < 1000:
        children.append(os.fork() or (time.sleep(600), os._exit(0)))
except BlockingIOError:
    print(len(children), flush=True)
    time.sleep(600)
"""


@pytest.fixture
def small(client):
    with client.lease(pool=client.pool(SMALL)) as leased:
        yield leased


def test_a_process_that_passes_the_memory_cap_is_ended_and_nothing_else_is(small):
    small.launch(["gnome-terminal"], wait=60)
    hog = small.run(["python", "-c", "import time; held = b'x' * 700 * 2**20; time.sleep(100)"])
    assert (hog.code, hog.timed_out) == (137, False)
    assert "Terminal" in titles(small)[0]


def test_the_disk_cap_covers_every_writable_folder_together(small):
    assert not succeeds(small, "head -c 100M /dev/zero > big")
    for folder in ("/tmp", "/var/tmp", "/dev/shm", "/dev", "/home", "/opt/osw/lib", "/"):
        assert not succeeds(small, as_root(f"head -c 1M /dev/zero > {folder}/more"))
    assert small.screenshot().data
    small.revert()
    assert succeeds(small, "head -c 10M /dev/zero > big")


def test_running_out_of_processes_leaves_the_other_desktops_theirs(client, small):
    forking = small.stream(["python", "-c", FORK_UNTIL_REFUSED])
    assert 0 < int(next(forking).stdout) < SMALL.max_processes
    with client.lease(pool=client.pool(SMALL)) as other:
        assert shell(other, "for i in {1..100}; do sleep 600 >/dev/null & done; pgrep -c -P $$") == "100"
    small.revert()
    assert succeeds(small, "true")


def test_the_caps_hold_for_all_the_guests_users_together(small):
    hog = small.run(
        ["bash", "-c", as_root("python -c \"import time; held = b'x' * 700 * 2**20; time.sleep(100)\"")]
    )
    assert (hog.code, hog.timed_out) == (137, False)
    each_its_own_user = FORK_UNTIL_REFUSED.replace(
        "(time.sleep(600),", "(os.setuid(5000 + os.getpid()), time.sleep(600),"
    )
    forking = small.stream(["bash", "-c", as_root(f"python -c {shlex.quote(each_its_own_user)}")])
    assert 0 < int(next(forking).stdout) < SMALL.max_processes


def test_too_little_memory_for_gnome_is_refused_with_the_remedy(client):
    with pytest.raises(errors.InvalidArgumentError, match="--session light"):
        client.prepare(pool=client.pool(PoolConfig(memory_mb=256)))


def test_a_pool_that_cannot_fit_is_refused(client):
    with pytest.raises(errors.LimitError, match="ask for fewer"):
        client.prepare(100_000)


def test_the_daemon_and_the_window_manager_come_back_after_being_killed(desktop):
    desktop.launch(["mousepad"], wait=60)
    before = shell(desktop, "pgrep --exact 'osw-guest|openbox'").split()
    with suppress(errors.UnavailableError):  # The daemon may be gone before it has answered.
        desktop.launch(["bash", "-c", "kill -9 1; kill -TERM 1; pkill -9 'openbox|python|osw-guest'"])

    def replaced():
        now = desktop.run(["pgrep", "--exact", "osw-guest|openbox"]).text.split()
        return len(now) == 2 and not set(now) & set(before)

    eventually(replaced)
    eventually(lambda: any("Mousepad" in title for title in titles(desktop)))
