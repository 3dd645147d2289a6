"""`osw-ctl run --ray`, on two nodes of this machine, each with a host controller of its own."""

import json
import subprocess
import tempfile
from contextlib import suppress

import psutil
import pytest

from tests.support.ctl import Ctl, choose_light_session
from tests.support.tasks import SOLVE, write_tasks
from tests.support.waiting import eventually


@pytest.fixture
def nodes(tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Makes Ray use loopback alone.
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    from ray.cluster_utils import Cluster

    homes = [Ctl(tmp_path / name) for name in ("head", "second")]
    for each in homes:
        choose_light_session(each.home)
    small = {"num_cpus": 1, "object_store_memory": 80 * 2**20, "node_ip_address": "127.0.0.1"}
    with tempfile.TemporaryDirectory(prefix="ray") as short_path:  # Ray's sockets need a short path.
        monkeypatch.setenv("RAY_TMPDIR", short_path)
        cluster = Cluster()
        try:
            head = {"include_dashboard": False, "no_monitor": True}
            cluster.add_node(env_vars={"OSW_HOME": str(homes[0].home)}, **head, **small)
            second = cluster.add_node(env_vars={"OSW_HOME": str(homes[1].home)}, **small)

            def kill_second():
                """With its workers, as when a machine fails. One that lives on can crash Ray's driver."""
                raylet = psutil.Process(second.all_processes["raylet"][0].process.pid)
                for worker in raylet.children():
                    with suppress(psutil.NoSuchProcess):
                        worker.kill()
                cluster.remove_node(second, allow_graceful=False)

            yield cluster.address, homes[1], kill_second
        finally:
            cluster.shutdown()
            for home in homes:
                home("down", "--force")


def run_and_lose_a_node(ctl, nodes, out, after, *arguments, cwd=None):
    address, second, kill = nodes

    def second_is_busy():
        return len(list(out.glob("*/*/episode.json"))) >= after and second.json("status")["desktops"]

    command = ["run", *arguments, "--ray", address, "--out", out, "--json"]
    with ctl.start(*command, cwd=cwd, stdout=subprocess.PIPE) as runner:
        eventually(lambda: runner.poll() is not None or second_is_busy(), 3000)
        assert runner.poll() is None
        kill()
        second("down", "--force")
        printed = runner.communicate()[0]
    assert runner.returncode == 0
    return verdicts(json.loads(printed))


def verdicts(run):
    return {each["task_id"]: (each["status"], each["score"], each["reason"]) for each in run["episodes"]}


def test_a_run_outlives_a_node_and_takes_its_agent_along(ctl, nodes, tmp_path):
    agent = "class Agent:\n    def predict(self, instruction, obs):\n        return '', [{!r}, 'DONE']\n"
    (tmp_path / "mine.py").write_text(agent.format(SOLVE + "; time.sleep(1)"))
    names, out = [f"t{n}" for n in range(8)], tmp_path / "out"
    got = run_and_lose_a_node(
        ctl, nodes, out, 1, write_tasks(tmp_path / "tasks", *names), "--agent", "mine:Agent", cwd=tmp_path
    )
    assert {name: verdict[:2] for name, verdict in got.items()} == dict.fromkeys(names, ("scored", 1))
    assert len(list(out.glob("os/*/evidence.zip"))) == len(names)
    lost = list(out.glob("_osw/attempts/os/*"))
    assert ctl.json("report", out)["overall"]["caveats"]["played_again"] == len(lost)


@pytest.mark.sweep
@pytest.mark.timeout(7200)
def test_spider2v_has_the_same_verdicts_however_it_is_run(ctl, nodes, public_tasks, tmp_path):
    arguments = [public_tasks / "spider2v", "--assets", public_tasks / "spider2v", "--agent", "noop"]
    one, four = (
        verdicts(ctl.json("run", *arguments, "--workers", n, "--out", tmp_path / f"w{n}")) for n in (1, 4)
    )
    assert [verdict[:2] for verdict in one.values()] == [("scored", 0)] * 46
    assert one == four == run_and_lose_a_node(ctl, nodes, tmp_path / "ray", 23, *arguments)
