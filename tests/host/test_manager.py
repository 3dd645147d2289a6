"""Which desktop a lease gets, who waits for whom, and what a failed revert leaves. No desktop runs."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from osw import errors
from osw.scope import time_limit
from tests.support.fake_host import fake_host
from tests.support.waiting import PATIENCE, eventually

MAIN = "sandbox"


@pytest.fixture
def host(tmp_path):
    with fake_host(tmp_path) as served, time_limit(PATIENCE):
        yield served


@pytest.fixture
def background(host):
    with ThreadPoolExecutor() as threads:
        yield threads.submit


def test_a_lease_taken_while_a_write_boots_the_main_desktop_gets_another(host, background):
    main = host.client.desktop()
    with host.gates.closed(MAIN, "restore") as wait_until_reached:
        writing = background(main.write, "thesis", "years of work")
        wait_until_reached()
        lease = host.client.lease()
    writing.result()
    with lease:
        assert lease.name != MAIN
        lease.revert()
    assert main.read("thesis") == b"years of work"


@pytest.mark.parametrize(
    ("operation", "command"),
    [
        ("restore", lambda client: client.desktop().revert()),
        ("save", lambda client: client.desktop().create_snapshot("kept")),
        ("stop", lambda client: client.stop()),
    ],
)
def test_a_desktop_is_not_handed_out_in_the_middle_of_a_command(host, background, operation, command):
    host.client.start()
    with host.gates.closed(MAIN, operation) as wait_until_reached:
        running = background(command, host.client)
        wait_until_reached()
        with host.client.lease() as lease:
            assert lease.name != MAIN
    running.result()
    with host.client.lease() as lease:
        assert lease.name == MAIN


@pytest.mark.parametrize("command", [lambda client: client.start(), lambda client: client.desktop().info()])
def test_a_desktop_is_not_handed_out_while_it_boots(host, background, command):
    with host.gates.closed(MAIN, "restore") as wait_until_reached:
        running = background(command, host.client)
        wait_until_reached()
        with host.client.lease() as lease:
            assert lease.name != MAIN
    running.result()


def test_a_slow_save_holds_up_no_other_save_delete_or_lease(host, background):
    with host.client.lease() as slow:
        with host.gates.closed(slow.name, "save") as wait_until_reached:
            saving = background(slow.create_snapshot, "slow")
            wait_until_reached()
            with host.client.lease() as other:
                other.create_snapshot("quick")
                other.delete_snapshot("quick")
        assert saving.result().name == "slow"


def test_of_two_saves_under_one_name_only_the_first_is_kept(host, background):
    with host.client.lease() as first, host.client.lease() as second:
        first.write("note", "first")
        second.write("note", "second")
        with host.gates.closed(first.name, "save") as wait_until_reached:
            saving = background(first.create_snapshot, "same")
            wait_until_reached()
            with pytest.raises(errors.DeadlineError), time_limit(0.3):
                second.create_snapshot("SAME")
        saving.result()
        with pytest.raises(errors.AlreadyExistsError):
            second.create_snapshot("SAME")
        second.revert("same")
        assert second.read("note") == b"first"


def test_a_machine_that_is_slow_to_say_whether_it_runs_holds_up_no_other_lease(host, background):
    host.client.start()
    with host.gates.closed(MAIN, "alive") as wait_until_reached:
        leasing = background(host.client.lease)
        wait_until_reached()
        with host.client.lease() as other:
            other.create_snapshot("quick")
            assert len(host.client.status().desktops) == 2
    with leasing.result() as lease:
        assert lease.name == MAIN


def test_a_lease_whose_caller_gave_up_waiting_is_released(host, background):
    host.client.start()
    with host.gates.closed(MAIN, "alive"):
        with pytest.raises(errors.DeadlineError), time_limit(0.5):
            host.client.lease()
        eventually(lambda: not host.manager.leases())


def test_a_revert_that_cannot_succeed_leaves_the_desktop_as_it_was(host):
    main = host.client.desktop()
    main.create_snapshot("broken")
    main.write("thesis", "years of work")
    host.provider.unrestorable.add("broken")
    before = host.client.status().desktops
    with pytest.raises(errors.PreconditionError, match="cannot be restored"):
        main.revert("broken")
    assert main.read("thesis") == b"years of work"
    assert host.client.status().desktops == before
    with host.client.lease() as lease:
        assert lease.name != MAIN


def test_a_failed_revert_does_not_spare_a_desktop_the_cleaning_after_its_lease(host):
    main = host.client.start()
    with host.client.lease() as lease:
        lease.write("mess", "x")
        lease.create_snapshot("broken")
    host.provider.unrestorable.add("broken")
    with pytest.raises(errors.PreconditionError):
        main.revert("broken")
    with pytest.raises(errors.NotFoundError):
        main.read("mess")


def fail_a_revert_half_way(host, desktop, snapshot):
    host.provider.fails_half_way = True
    with pytest.raises(errors.PreconditionError, match="half-way"):
        desktop.revert(snapshot)
    host.provider.fails_half_way = False


def test_a_revert_that_fails_half_way_is_repeated_before_the_next_use(host):
    main = host.client.desktop()
    main.write("note", "saved")
    main.create_snapshot("saved")
    main.write("note", "later")
    fail_a_revert_half_way(host, main, "saved")
    assert main.read("note") == b"saved"


def test_a_failed_revert_is_not_repeated_in_a_machine_that_the_user_owns(host):
    main = host.client.desktop()
    main.write("note", "the user's")
    machine = host.provider.machines[MAIN]
    machine.owned_by_user, machine.start = True, lambda base: ""
    fail_a_revert_half_way(host, main, "")
    assert main.read("note") == b"the user's"


def test_a_machine_that_the_user_owns_is_reverted_as_soon_as_its_lease_ends(host):
    host.client.start()
    machine = host.provider.machines[MAIN]
    machine.owned_by_user = True
    with host.client.lease() as lease:
        lease.write("mess", "x")
        epoch = host.client.status().desktops[0].epoch
    assert host.client.status().desktops[0].epoch == epoch + 1
