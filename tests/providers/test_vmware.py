"""The vmware provider under the faults that vmrun is known for, played by the stand-in."""

import json
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from osw import errors
from osw.local.pools import PoolConfig
from osw.scope import time_limit, wait_for
from osw_host.providers.shared.daemon_code import DAEMON_PORT
from osw_host.providers.vmware.vm import VirtualMachine
from tests.providers.rig import Rig
from tests.providers.stand_in.machine import Machine
from tests.support.tasks import write_tasks

NOTE = "/home/user/note.txt"


@pytest.fixture
def vmx(stand_in, tmp_path):
    return stand_in.new_machine(tmp_path / "Virtual Machines" / "Übuntu")


@pytest.fixture
def rig(stand_in, vmx, tmp_path):
    with Rig(tmp_path / "home", PoolConfig("vmware", str(vmx)), OSW_VMRUN=str(stand_in.program)) as rig:
        yield rig
        stand_in.set_faults(hangs=[], errors={})


@pytest.fixture
def vm(stand_in, vmx, monkeypatch):
    """The machine, as another program of the user's sees it."""
    monkeypatch.setenv("OSW_VMRUN", str(stand_in.program))
    machine = VirtualMachine(vmx)
    yield machine
    stand_in.set_faults(hangs=[], errors={})
    machine.cut_power()


@pytest.fixture
def closed_address():
    """An address whose daemon port is ours, and refuses connections."""
    with socket.socket() as held:
        held.bind(("127.251.0.9", DAEMON_PORT))
        yield "127.251.0.9"


def test_a_closed_port_gives_an_error_by_the_deadline_that_names_it(rig, vm, stand_in, closed_address):
    vm.start(headless=True)
    rig.client.prepare()
    assert rig.client.status().evaluator_ready  # The services' start takes none of the time.
    stand_in.set_faults(addresses=[closed_address] * 1000)
    failed = rig.ctl("snapshot", "create", "never", "--timeout", 8, check=False)
    assert failed.returncode and f"{closed_address}:{DAEMON_PORT}" in failed.stderr


@pytest.mark.parametrize("exit_code", [255, 0])
def test_vmruns_own_words_reach_the_user(rig, stand_in, exit_code):
    stand_in.set_faults(errors={"start": ["The operation was canceled"]}, error_exit_code=exit_code)
    failed = rig.ctl("revert", "--vmx", rig.config.path, check=False)
    assert failed.returncode and "The operation was canceled" in failed.stderr


def test_only_an_address_that_answers_is_used(rig, stand_in, vmx, closed_address):
    stand_in.set_faults(addresses=["unknown", closed_address], address_changes=True, needs_wait=True)
    stand_in.set_faults(
        noise=True, keeps_stdout=True, errors={"revertToSnapshot": ["The file is already in use"]}
    )
    desktop, addresses = rig.client.desktop(), set()
    for _ in range(2):
        desktop.revert()
        assert desktop.run(["echo", "hi"]).text == "hi\n"
        addresses.add(stand_in.state(vmx)["address"])
    assert len(addresses) == 2


def test_a_stale_address_that_leads_to_a_sibling_does_not_take_it_over(rig, stand_in, vmx):
    with rig.client.lease() as own, rig.client.lease() as clone:
        own.write(NOTE, "the user's machine")
        stand_in.set_faults(addresses=[stand_in.state(vmx)["address"]] * 2)
        clone.write(NOTE, "the clone")
        assert (own.read(NOTE), clone.read(NOTE)) == (b"the user's machine", b"the clone")


def test_ctrl_c_leaves_none_of_four_workers_desktops_though_one_never_got_ready(rig, stand_in, tmp_path):
    task = {"instruction": "Wait.", "config": [{"type": "sleep", "parameters": {"seconds": 600}}]}
    for number in range(4):
        fields = {"id": f"wait-{number}", **task, "evaluator": {"func": "infeasible"}}
        (tmp_path / f"wait-{number}.json").write_text(json.dumps(fields))
    stand_in.set_faults(unplugged="-3")
    tasks = sorted(tmp_path.glob("wait-*.json"))
    before = stand_in.running()
    options = ("--agent", "noop", "--workers", 4, "--out", tmp_path / "out")
    with rig.ctl.start("run", *tasks, "--vmx", rig.config.path, *options, stdout=subprocess.DEVNULL) as run:
        try:
            assert wait_for(
                lambda: len({call[1] for call in stand_in.calls("getGuestIPAddress")}) == 4, 200, 0.2
            )
        finally:
            run.send_signal(signal.SIGINT)
    assert run.returncode
    assert wait_for(lambda: stand_in.running() == before and not rig.client.status().desktops, 120, 0.2)
    assert not list((rig.ctl.home / "vmware").glob("*/*"))


def test_stopping_keeps_what_the_users_machine_holds(rig, stand_in, vmx):
    rig.client.desktop().write(NOTE, "unsaved work")
    rig.down()
    assert stand_in.state(vmx)["power"] == "suspended"
    assert rig.client.desktop().read(NOTE) == b"unsaved work"
    assert not stand_in.calls("revertToSnapshot") + stand_in.calls("stop") + stand_in.calls("deleteVM")


def test_work_done_by_hand_after_a_lease_or_a_suspend_is_not_reverted(rig, vm, stand_in):
    with rig.client.lease() as lease:
        lease.write(NOTE, "an agent's")
    reverts = len(stand_in.calls("revertToSnapshot"))
    desktop = rig.client.desktop()
    assert desktop.run(["test", "-e", NOTE]).code == 1
    desktop.write(NOTE, "the user's")
    vm.suspend()

    def answer():
        with suppress(errors.UnavailableError, errors.DeadlineError), time_limit(30):
            return desktop.read(NOTE)

    assert wait_for(answer, 120) == b"the user's"
    assert len(stand_in.calls("revertToSnapshot")) == reverts


def test_a_new_controller_adopts_the_users_machine_and_removes_our_clones(rig, stand_in, vmx):
    before = stand_in.running()
    rig.client.desktop().write(NOTE, "still here")
    rig.client.start("second")
    rig.kill_controller()
    assert len(stand_in.running()) == len(before) + 2
    assert rig.client.desktop().read(NOTE) == b"still here"
    assert stand_in.running() == sorted([*before, vmx])
    assert [each.name for each in rig.client.desktop().snapshots()] == ["osw_base_off", "osw_base"]
    rig.down()
    assert vmx in stand_in.running(), "it was running when this controller came"


def test_the_users_own_snapshots_are_listed_as_a_tree_and_can_be_reverted_to(rig, stand_in, vmx):
    with Machine.opened(vmx) as machine:
        machine.add_snapshot('Before "the" update', live=True)
        machine.make_current(1)
        machine.add_snapshot("Snapshot 1", live=False)
    rows = rig.ctl("snapshot", "list", "--vmx", vmx).stdout.splitlines()[1:]
    assert [row[:25].rstrip() for row in rows] == [
        "  osw_base_off",
        "    osw_base",
        '      Before "the" update',
        "*   Snapshot 1",
    ]
    assert not stand_in.calls("start")
    rig.ctl("revert", "--vmx", vmx, "--snapshot", 'Before "the" update')
    assert stand_in.state(vmx)["current"] == 3
    with pytest.raises(errors.PreconditionError, match="cannot clone"):
        rig.client.start("second").revert('Before "the" update')


def test_a_snapshot_from_before_provisioning_is_refused_before_anything_is_lost(rig, stand_in, vmx):
    with Machine.opened(vmx) as machine:
        machine.add_snapshot("init_state", live=True, create_time=time.time() - 3600)
    with pytest.raises(errors.PreconditionError, match=r"no daemon.*osw-ctl provision"):
        rig.client.desktop().revert("init_state")
    assert rig.client.desktop().run(["true"]).code == 0
    assert not stand_in.calls("revertToSnapshot")


def test_a_revert_that_failed_is_not_made_later_over_the_users_work(rig, stand_in):
    desktop = rig.client.desktop()
    desktop.write(NOTE, "the user's")
    stand_in.set_faults(errors={"revertToSnapshot": ["The operation was canceled"]})
    with pytest.raises(errors.OswError, match="was canceled"):
        desktop.revert()
    assert desktop.read(NOTE) == b"the user's"


def test_a_kill_in_the_middle_of_a_snapshot_leaves_the_earlier_ones(rig, stand_in):
    desktop = rig.client.desktop()
    desktop.write(NOTE, "earlier")
    desktop.create_snapshot("earlier")
    stand_in.set_faults(errors={"snapshot": ["There is not enough space on the file system"]})
    with pytest.raises(errors.LimitError, match="not enough space"):
        desktop.create_snapshot("too-large")
    stand_in.set_faults(hangs=["snapshot"])
    with rig.ctl.start("snapshot", "create", "interrupted") as create:
        assert wait_for(lambda: len(stand_in.calls("snapshot")) == 3, 60)
        create.kill()
    desktop.revert("earlier")
    assert desktop.read(NOTE) == b"earlier"
    assert [each.name for each in desktop.snapshots()][2:] == ["earlier"]


def test_a_call_that_hangs_ends_at_the_deadline_and_frees_the_machine(vm, stand_in):
    stand_in.set_faults(hangs=["start"])
    with pytest.raises(errors.DeadlineError), time_limit(1):
        vm.start(headless=True)
    stand_in.set_faults(hangs=["-wait"])
    assert vm.ip_address() is None
    vm.take_snapshot("afterwards")
    assert vm.snapshots()[-1].name == "afterwards"


def test_a_guest_that_does_not_shut_down_keeps_its_power(vm, stand_in):
    vm.start(headless=True)
    stand_in.set_faults(hangs=["stop soft"])
    with pytest.raises(errors.DeadlineError, match="did not shut down"):
        vm.shut_down(seconds=1)
    assert vm.running()


def test_calls_on_one_machine_take_turns(vm):
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(VirtualMachine(vm.vmx).take_snapshot, "abcdef"))
    assert sorted(each.name for each in vm.snapshots()[2:]) == list("abcdef")


def test_a_password_that_vmrun_repeats_is_not_shown(vm, stand_in, monkeypatch):
    monkeypatch.setenv("OSW_VMX_PASSWORD", "s3cret word")
    stand_in.set_faults(errors={"start": ["Unrecognized command: s3cret word"]})
    with pytest.raises(errors.PreconditionError, match=r"Unrecognized command: \*\*\*") as raised:
        vm.start(headless=True)
    assert "s3cret" not in str(raised.value)


def test_a_person_does_a_task_from_a_named_snapshot(rig, stand_in, vmx, tmp_path):
    write_tasks(tmp_path / "tasks", "a", config=[], evaluator={"func": "infeasible"})
    options = ("--vmx", vmx, "--snapshot", "osw_base", "--agent", "human", "--out", tmp_path / "out")
    done = rig.ctl("run", tmp_path / "tasks", *options, "--json", input="fail\n")
    assert "Write done to mark.txt" in done.stderr
    (episode,) = json.loads(done.stdout)["episodes"]
    assert (episode["score"], episode["provenance"]["snapshot"]) == (1, "osw_base")
    assert stand_in.calls("start")[0][-1] == "gui"
