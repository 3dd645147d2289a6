"""Starting and stopping the services, by command and by force."""

import json
import signal
import stat
import subprocess
import sys

import psutil
import pytest

from osw.errors import UnavailableError
from osw_host.episodes.evaluator_link import ChildEvaluator
from tests.support.processes import descendants, family, host_process, living
from tests.support.waiting import eventually

HOLDER = "import osw, time; lease = osw.connect().lease(); lease.info(); print(flush=True); time.sleep(300)"


def hold_a_lease(ctl):
    holder = subprocess.Popen([sys.executable, "-c", HOLDER], env=ctl.env, stdout=subprocess.PIPE)
    assert holder.stdout.readline()
    return holder


def test_down_leaves_nothing_and_status_starts_nothing(own_ctl):
    assert own_ctl.json("up")["state"] == "ready"
    started = family(host_process(own_ctl))
    assert len(started) > 4
    own_ctl("down")
    eventually(lambda: not living(started), 10)
    assert own_ctl.json("status") == {"running": False, "home": str(own_ctl.home), "desktops": []}
    assert own_ctl.json("down") == {"stopped": False}
    assert stat.S_IMODE((own_ctl.home / "token").stat().st_mode) == 0o600


def test_a_killed_host_leaves_nothing_and_its_snapshots_are_whole(own_ctl):
    own_ctl("exec", "--", "sh", "-c", "echo kept > note")
    own_ctl("snapshot", "create", "saved")
    own_ctl("revert", "--snapshot", "saved")
    host, address = host_process(own_ctl), own_ctl.json("env")["OSW_ADDRESS"]
    started = family(host)
    host.send_signal(signal.SIGKILL)
    eventually(lambda: not living(started), 20)
    own_ctl("revert", "--snapshot", "saved")
    assert own_ctl("exec", "--", "cat", "note").stdout == "kept\n"
    assert own_ctl.json("env")["OSW_ADDRESS"] == address


def test_down_refuses_while_a_lease_is_held_unless_forced(own_ctl):
    with hold_a_lease(own_ctl) as holder:
        refused = own_ctl("down", check=False)
        assert refused.returncode
        assert f"process {holder.pid}" in refused.stderr
        assert "--force" in refused.stderr
        own_ctl("down", "--force")
        holder.kill()
    assert not own_ctl.json("status")["running"]


def test_a_dead_clients_lease_ends_and_its_desktop_stops(own_ctl):
    with hold_a_lease(own_ctl) as holder:
        sandbox = descendants(host_process(own_ctl), "Xvfb")
        holder.kill()
    eventually(lambda: not own_ctl.json("status")["desktops"], 20)
    assert sandbox
    eventually(lambda: not living(sandbox), 10)


def test_commands_that_race_share_one_host(own_ctl):
    racers = [own_ctl.start("env", "--json", stdout=subprocess.PIPE) for _ in range(4)]
    answers = [json.loads(racer.communicate()[0]) for racer in racers]
    assert answers == [answers[0]] * 4


def test_a_killed_evaluator_is_started_again(own_ctl):
    own_ctl("env")
    assert own_ctl.json("status")["evaluator_ready"]
    (evaluator,) = [child for child in host_process(own_ctl).children() if "osw_evaluator" in child.cmdline()]
    evaluator.kill()
    eventually(lambda: own_ctl.json("status")["evaluator_ready"])
    assert not living([evaluator])


@pytest.fixture
def stalling_evaluator(tmp_path, monkeypatch):
    (tmp_path / "osw_evaluator.py").write_text("import time; time.sleep(600)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))


def test_an_evaluator_that_stalls_at_its_start_is_given_up(stalling_evaluator, tmp_path, monkeypatch):
    monkeypatch.setattr("osw_host.episodes.evaluator_link.START_SECONDS", 0.2)
    with pytest.raises(UnavailableError, match="did not start"):
        ChildEvaluator(tmp_path).channel()


def test_down_ends_an_evaluator_that_is_still_starting(stalling_evaluator, own_ctl):
    own_ctl("env")
    host = psutil.Process(json.loads((own_ctl.home / "run/host.json").read_text())["pid"])
    stalled = eventually(lambda: descendants(host, "osw_evaluator"))
    own_ctl("down")
    assert not living(stalled)


def test_the_services_start_again_in_a_shell_that_has_their_address(own_ctl):
    own_ctl.extra_env = own_ctl.json("env")
    own_ctl("down")
    assert own_ctl.json("down") == {"stopped": False}
    assert own_ctl.json("env")["OSW_TOKEN"] == own_ctl.extra_env["OSW_TOKEN"]
    assert own_ctl.json("status")["running"]


def test_two_homes_never_meet(ctl, own_ctl):
    ours, theirs = own_ctl.json("env"), ctl.json("env")
    own_ctl.extra_env = {**theirs, "OSW_TOKEN": ours["OSW_TOKEN"]}
    assert own_ctl.json("status", check=False)["code"] == "UNAUTHENTICATED"
    own_ctl.extra_env = {}
