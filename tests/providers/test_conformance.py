"""What every provider does alike, seen from a client.

With OSW_TEST_VMX set to a provisioned machine's .vmx, the `vmware` cases run on it. They revert it.
"""

import io
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from PIL import Image

from osw import errors
from osw.scope import wait_for

# The first QEMU case builds and boots the image.
pytestmark = pytest.mark.timeout(1800)

NOTE = "/home/user/conformance.txt"


@pytest.fixture(
    scope="module",
    params=[
        pytest.param("sandbox", marks=pytest.mark.desktop),
        pytest.param("qemu", marks=pytest.mark.vm),
        pytest.param("vmware", marks=pytest.mark.vm),
    ],
)
def rig(request):
    rig = request.getfixturevalue(request.param)
    yield rig
    rig.down()


@pytest.fixture
def main(rig):
    """The main desktop, at its base snapshot."""
    desktop = rig.client.desktop()
    desktop.revert()
    return desktop


@pytest.fixture
def save(main):
    """Takes a snapshot under a new name, and deletes it after the test."""
    names = []

    def take(**options):
        names.append(f"conformance-{secrets.token_hex(3)}")
        return main.create_snapshot(names[-1], **options).name

    yield take
    for name in reversed(names):
        with suppress(errors.NotFoundError):
            main.delete_snapshot(name)


def note(desktop):
    return desktop.run(["cat", NOTE]).text


def test_listing_snapshots_shows_one_base_and_starts_nothing(rig):
    rig.client.stop()
    assert [each.base for each in rig.client.desktop().snapshots()].count(True) == 1
    assert not rig.client.status().desktops


def test_a_desktop_shows_its_screen_and_runs_programs_as_its_user(main):
    screen = main.info().screen
    assert Image.open(io.BytesIO(main.screenshot().data)).size == (screen.width, screen.height)
    assert main.run(["sh", "-c", "id -un; exit 3"]).text == "user\n"
    assert main.run(["sh", "-c", "exit 3"]).code == 3


def test_each_snapshot_brings_back_its_own_files(main, save):
    main.write(NOTE, "first")
    first = save()
    main.write(NOTE, "second")
    second = save()
    main.write(NOTE, "never saved")

    listed = {each.name: each for each in main.snapshots()}
    assert listed[second].parent == first
    assert [name for name, each in listed.items() if each.current] == [second]

    for name, text in ((first, "first"), ("", ""), (second, "second")):
        main.revert(name)
        assert note(main) == text

    main.delete_snapshot(first)
    assert first not in [each.name for each in main.snapshots()]
    main.revert(second)
    assert note(main) == "second"


def test_a_refused_snapshot_or_revert_changes_nothing(main, save):
    taken = save()
    main.write(NOTE, "unsaved")
    with pytest.raises(errors.AlreadyExistsError):
        main.create_snapshot(taken.upper())
    with pytest.raises(errors.InvalidArgumentError):
        main.create_snapshot("../outside")
    with pytest.raises(errors.NotFoundError, match=taken):
        main.revert("no-such-snapshot")
    with pytest.raises(errors.NotFoundError):
        main.delete_snapshot("no-such-snapshot")
    assert note(main) == "unsaved"


def test_a_revert_ends_later_programs_sets_the_clock_and_raises_the_epoch(main):
    main.launch(["sleep", "4321"])
    assert main.revert().epoch + 1 == main.revert().epoch
    assert main.run(["pgrep", "-fx", "sleep 4321"]).code == 1
    before = time.time()
    assert before - 3 < float(main.run(["date", "+%s.%N"]).text) < time.time() + 3


def test_the_daemon_comes_back_when_it_is_killed_and_applications_live_on(main):
    sleeper = main.launch(["sleep", "4321"])
    daemon = main.run(["sh", "-c", "echo $PPID"]).text
    with suppress(errors.UnavailableError):
        main.run(["kill", "-KILL", daemon.strip()])

    def new_daemon():
        with suppress(errors.UnavailableError):
            return main.run(["sh", "-c", "echo $PPID"]).text != daemon

    assert wait_for(new_daemon, 120, 0.2)
    assert main.run(["kill", "-0", str(sleeper)]).code == 0


def test_desktops_that_run_side_by_side_share_nothing_and_come_back_clean(rig):
    rig.client.stop()
    with rig.client.lease() as one, rig.client.lease() as other, ThreadPoolExecutor() as threads:
        list(threads.map(lambda desktop: desktop.write(NOTE, desktop.name), (one, other)))
        assert (note(one), note(other)) == (one.name, other.name)
        other.revert()
        assert (note(one), note(other)) == (one.name, "")
    assert not rig.client.status().desktops
    with rig.client.lease() as again:
        assert note(again) == ""
