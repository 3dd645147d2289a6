"""Services that are outdated, suspended or hung."""

import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import osw
import osw_evaluator
from osw.errors import PreconditionError
from osw.local import host_controller, upkeep
from osw.runner.conditions import scorer_of
from tests.support.ctl import LIGHT
from tests.support.processes import descendants, family, host_process, living
from tests.support.waiting import eventually


@pytest.fixture
def upgrade(own_ctl, tmp_path):
    """The services run a copy of the evaluator, which this function changes under them."""
    copy = shutil.copytree(Path(osw_evaluator.__file__).parent, tmp_path / "code" / "osw_evaluator")
    own_ctl.extra_env = {"PYTHONPATH": str(copy.parent)}
    return lambda: (copy / "metrics" / "newer.py").write_text("")


@pytest.fixture
def suspend():
    suspended = []

    def suspend(process):
        suspended.append(process)
        process.suspend()
        eventually(lambda: process.status() == psutil.STATUS_STOPPED)

    yield suspend
    for process in suspended:
        with suppress(psutil.NoSuchProcess):
            process.resume()


def client_of(ctl):
    """A client that, like one on another machine, knows only an address and a token."""
    variables = ctl.json("env")
    return osw.connect(variables["OSW_ADDRESS"], variables["OSW_TOKEN"])


def evaluator_of(ctl):
    (evaluator,) = [each for each in host_process(ctl).children() if "osw_evaluator" in each.cmdline()]
    return evaluator


def test_idle_services_are_restarted_after_an_upgrade_as_they_were_started(own_ctl, upgrade):
    own_ctl("up", "--listen", "127.0.0.1:0")
    own_ctl("down", "--desktop", LIGHT.name)
    with client_of(own_ctl) as client:
        old_host, old_scorer = host_process(own_ctl), scorer_of(client)
    upgrade()
    with client_of(own_ctl) as client:
        assert client.channel.address.startswith("tls://")
        assert scorer_of(client) != old_scorer
    eventually(lambda: not living([old_host]))


def test_busy_services_are_refused_after_an_upgrade_and_no_work_is_lost(own_ctl, upgrade):
    own_ctl("exec", "--", "sh", "-c", "echo kept > note")
    upgrade()
    refused = own_ctl("task", "reference", check=False).stderr
    assert "another version of osw" in refused
    assert "osw-ctl down" in refused
    assert own_ctl("exec", "--", "cat", "note").stdout == "kept\n"
    own_ctl("down")


def test_a_remote_client_is_refused_by_services_that_were_upgraded(own_ctl, upgrade):
    with client_of(own_ctl) as client:
        scorer_of(client)
        upgrade()
        with pytest.raises(PreconditionError, match="host controller was upgraded"):
            client.lease()
        with pytest.raises(PreconditionError, match="evaluator was upgraded"):
            osw.score("exact_match", "a", {"expected": "a"}, client=client)


def test_services_of_a_release_that_names_no_code_are_restarted(own_ctl):
    own_ctl("env")
    old_host = host_process(own_ctl)
    (own_ctl.home / "run/launch.json").unlink()
    own_ctl("env")
    assert host_process(own_ctl) != old_host


def test_services_that_no_command_started_are_not_restarted(own_ctl, upgrade, tmp_path):
    with subprocess.Popen([sys.executable, "-m", "osw_host"], env=own_ctl.env, cwd=tmp_path) as host:
        try:
            eventually((own_ctl.home / "run/host.json").exists)
            upgrade()
            assert f"restart process {host.pid}" in own_ctl("env", check=False).stderr
        finally:
            host.terminate()


def test_idle_services_are_restarted_for_other_plugins(own_ctl, tmp_path):
    own_ctl("env")
    (tmp_path / "plugin.py").touch()
    own_ctl.extra_env = {"OSW_PLUGINS": str(tmp_path / "plugin.py")}
    with client_of(own_ctl) as client:
        assert "plugins" in scorer_of(client)


def test_relative_paths_in_the_environment_mean_the_same_to_the_services(own_ctl, tmp_path):
    (tmp_path / "vmrun").touch(0o755)
    own_ctl.extra_env = {"OSW_VMRUN": "./vmrun", "PIP_CERT": "ca.pem"}
    own_ctl("env", cwd=tmp_path)
    seen = host_process(own_ctl).environ()
    assert (seen["OSW_VMRUN"], seen["PIP_CERT"]) == (str(tmp_path / "vmrun"), str(tmp_path / "ca.pem"))


def test_a_suspended_evaluator_is_replaced(own_ctl, suspend):
    own_ctl("env")
    suspend(evaluator := evaluator_of(own_ctl))
    assert own_ctl.json("status")["evaluator_ready"]
    assert not living([evaluator])


def test_a_suspended_host_controller_is_named_with_the_remedy(own_ctl, suspend):
    own_ctl("env")
    suspend(host_process(own_ctl))
    for command in ("status", "env", "down"):
        assert "is suspended" in own_ctl(command, check=False).stderr


@pytest.mark.parametrize("victims", ["host", "evaluator", "all"])
def test_down_by_force_ends_suspended_services_and_leaves_nothing(own_ctl, suspend, victims):
    own_ctl("up")
    host, evaluator = host_process(own_ctl), evaluator_of(own_ctl)
    started = family(host)
    # A sandbox's first process wakes an X server that is stopped, so it is stopped first.
    sandboxes = [each for server in descendants(host, "Xvfb") for each in (server.parent(), server)]
    for process in {"host": [host], "evaluator": [evaluator], "all": [host, evaluator, *sandboxes]}[victims]:
        suspend(process)
    own_ctl("down", "--force")
    eventually(lambda: not living(started), 20)
    assert not own_ctl.json("status")["running"]


def test_a_host_controller_that_never_answers_is_killed(own_ctl, suspend, monkeypatch):
    own_ctl("up")
    started = family(host_process(own_ctl))
    suspend(started[0])
    with monkeypatch.context() as patch:
        patch.setenv("OSW_HOME", str(own_ctl.home))
        patch.setattr(psutil.Process, "resume", lambda _: None)  # So it is as silent as one that hangs.
        patch.setattr(upkeep, "_ANSWER_SECONDS", 0.5)
        upkeep.end_by_force(host_controller.running())
    eventually(lambda: not living(started), 20)
