"""`osw-ctl run`: outcomes, results and resuming."""

import json
import random
import signal
import subprocess
import time
from contextlib import closing

import psutil
import pytest

from osw.agents.process import AgentProcess
from tests.support import ROOT
from tests.support.ctl import OSW_CTL
from tests.support.processes import descendants, family, host_process, living
from tests.support.tasks import SOLVE, load, write_tasks
from tests.support.waiting import eventually

MOODY = ("--agent", "tests.runner.agents:Moody")


def outcomes(run):
    return {each["task_id"]: (each["status"], each["score"]) for each in run["episodes"]}


def no_leases(ctl):
    return not [each for each in ctl.json("status")["desktops"] if each["holder"]]


def test_an_agents_faults_cost_only_their_own_episodes(ctl, tmp_path):
    names = ["a", "babbles", "destroys", "dies", "hangs", "raises", "z"]
    arguments = ["--step-timeout", 5, "--max-steps", 2, "--agent-arg", 'api_key=["s3cret"]', "--workers", 2]
    out = tmp_path / "out"
    run = ctl.json("run", write_tasks(tmp_path / "tasks", *names), *MOODY, *arguments, "--out", out, cwd=ROOT)
    assert outcomes(run) == {
        **dict.fromkeys(["a", "z"], ("scored", 1)),
        **dict.fromkeys(["dies", "hangs", "raises"], ("agent_error", None)),
        "babbles": ("scored", 0),
        "destroys": ("infra_error", None),
    }
    assert {each["attempt"] for each in run["episodes"]} == {1}
    assert run["summary"]["score"] == pytest.approx(2 / 7)
    assert run["summary"]["mean_of_scored"] == pytest.approx(2 / 3)
    assert "the model is down" in (out / "os/raises/runtime.log").read_text()
    assert "DANCE" in json.loads((out / "os/babbles/traj.jsonl").read_text().splitlines()[1])["action_error"]
    assert not (out / "os/raises/result.txt").exists()
    assert "s3cret" not in (out / "run.json").read_text()
    assert no_leases(ctl)


def test_an_agent_that_died_between_episodes_is_started_again(tmp_path):
    with closing(AgentProcess(MOODY[1], {})) as agent:
        (child,) = [each for each in psutil.Process().children() if "osw.agents.child" in each.cmdline()]
        child.kill()
        agent.reset(load(), "", tmp_path / "log")
    assert "reset at" in (tmp_path / "log").read_text()


def test_too_long_a_wait_or_hold_is_an_error_of_that_action(ctl, tmp_path):
    run = ctl.json("run", write_tasks(tmp_path / "t", "dawdles"), *MOODY, "--out", tmp_path / "out", cwd=ROOT)
    assert outcomes(run) == {"dawdles": ("scored", 1)}
    assert (tmp_path / "out/os/dawdles/traj.jsonl").read_text().count("at most 600 s") == 2


def test_the_solution_agent_and_a_live_check_replay_alike(ctl, tmp_path):
    tasks = write_tasks(tmp_path / "tasks", "infeasible", evaluator={"func": "infeasible"})
    (tasks / "os/infeasible.solution").unlink()
    write_tasks(tasks, "quits")
    (tasks / "os/quits.solution").write_text(f"WAIT\n{SOLVE}\nFAIL")
    run = ctl.json("run", tasks, "--agent", "solution", "--out", tmp_path / "out")
    assert outcomes(run) == {"infeasible": ("scored", 1), "quits": ("scored", 0)}
    checked = ctl.json("task", "check", "--live", tasks, check=False)["tasks"]
    assert [(each["live"]["solution"]["score"], each["notes"]) for each in checked] == [(1, []), (0, [])]


def test_results_are_in_osworlds_layout(ctl, tmp_path):
    tasks, out = write_tasks(tmp_path / "tasks", "a"), tmp_path / "out"
    write_tasks(tasks, "b", domain="other")
    ctl("run", tasks, "--agent", "solution", "--domain", "os", "--repeat", 2, "--record", "--out", out)
    assert sorted(path.parent.name for path in out.glob("*/*/result.txt")) == ["a", "a@2"]
    episode = out / "os" / "a"
    assert (episode / "result.txt").read_text() == "1.0\n"
    steps = [json.loads(line) for line in (episode / "traj.jsonl").read_text().splitlines()]
    assert [(step["step_num"], step["done"]) for step in steps] == [(1, False), (1, True)]
    for name in ("recording.mp4", "evidence.zip", steps[0]["screenshot_file"]):
        assert (episode / name).stat().st_size
    assert set(json.loads((episode / "episode.json").read_text())["seconds"]) == {
        "setup",
        "agent",
        "actions",
        "scoring",
    }
    assert ctl.json("report", out)["overall"]["pass_all"] == {"1": 1, "2": 1}


def test_a_folder_takes_no_results_that_came_about_otherwise(ctl, tmp_path):
    tasks, out = write_tasks(tmp_path / "tasks", "a"), tmp_path / "out"
    first = ctl.json("run", tasks, "--agent", "noop", "--out", out)
    assert ctl.json("run", tasks, "--agent", "noop", "--out", out) == first
    for change, cause in [(["--agent", "solution"], "agent was 'noop'"), (["--max-steps", 3], "max steps")]:
        assert cause in ctl("run", tasks, "--agent", "noop", *change, "--out", out, check=False).stderr
    write_tasks(tasks, "a", instruction="Something else.")
    assert "task a has changed" in ctl("run", tasks, "--agent", "noop", "--out", out, check=False).stderr
    manifest = json.loads((out / "run.json").read_text())
    manifest["settings"]["image"] = "older"
    (out / "run.json").write_text(json.dumps(manifest))
    assert "image was 'older'" in ctl("run", tasks, "--agent", "noop", "--out", out, check=False).stderr


def test_a_broken_task_can_be_mended_and_run_again(ctl, tmp_path):
    tasks, out = write_tasks(tmp_path / "tasks", "a", config=[{"type": "typo"}]), tmp_path / "out"
    assert outcomes(ctl.json("run", tasks, "--agent", "solution", "--out", out)) == {
        "a": ("task_error", None)
    }
    write_tasks(tasks, "a")
    assert outcomes(ctl.json("run", tasks, "--agent", "solution", "--out", out)) == {"a": ("scored", 1)}


def test_an_agent_that_cannot_start_spends_no_episode(ctl, tmp_path):
    done = ctl(
        "run", write_tasks(tmp_path, "a"), "--agent", "absent:Agent", "--out", tmp_path / "out", check=False
    )
    assert "No module named 'absent'" in done.stderr
    assert not list((tmp_path / "out").rglob("episode.json"))


def waiting_run(ctl, tmp_path, *names, workers=1):
    command = ["run", write_tasks(tmp_path / "tasks", *names), *MOODY, "--agent-arg", f"gate={tmp_path}"]
    command += ["--workers", workers, "--out", tmp_path / "out", "--json"]
    ctl("env")  # So that the services are not the runner's children.
    runner = ctl.start(*command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    eventually((tmp_path / "asked").exists, 120)
    return runner


@pytest.mark.parametrize("victim", ["Xvfb", "host"])
def test_an_infra_error_is_retried_and_its_attempt_kept(own_ctl, tmp_path, victim):
    with waiting_run(own_ctl, tmp_path, "waits") as runner:
        host = host_process(own_ctl)
        for process in [host] if victim == "host" else descendants(host, victim):
            process.kill()
        if victim != "host":
            eventually(lambda: own_ctl.json("status")["desktops"][0]["state"] == "unreachable")
        (tmp_path / "open").touch()
        (episode,) = json.loads(runner.communicate()[0])["episodes"]
    assert (episode["score"], episode["attempt"]) == (1, 2)
    (kept,) = (tmp_path / "out/_osw/attempts").rglob("episode.json")
    assert json.loads(kept.read_text())["status"] == "infra_error"


def test_down_by_force_stops_a_run_for_good(own_ctl, tmp_path):
    with waiting_run(own_ctl, tmp_path, "waits") as runner:
        own_ctl("down", "--force")
        (tmp_path / "open").touch()
        assert "services were stopped" in runner.communicate()[1]
    assert not own_ctl.json("status")["running"]
    assert not list((tmp_path / "out").rglob("episode.json"))


def test_ctrl_c_leaves_no_desktop_and_no_agent(own_ctl, tmp_path):
    with waiting_run(own_ctl, tmp_path, "waits", "b", "c", "d", workers=4) as runner:
        agents = family(psutil.Process(runner.pid))
        runner.send_signal(signal.SIGINT)
        assert "to resume" in runner.communicate()[1]
    assert not living(agents)
    eventually(lambda: not own_ctl.json("status")["desktops"], 20)
    eventually(lambda: not descendants(host_process(own_ctl), "Xvfb"), 20)
    assert own_ctl.json("report", tmp_path / "out")["overall"]["outcomes"]["missing"] >= 1


def test_killed_at_random_moments_a_run_records_each_episode_once(own_ctl, tmp_path):
    out, names, moments = tmp_path / "out", [f"t{n}" for n in range(8)], random.Random(6)
    command = ["run", write_tasks(tmp_path / "tasks", *names), *MOODY, "--workers", 2, "--out", out]
    seen = {}
    own_ctl("env")
    for _ in range(4):
        with own_ctl.start(
            *command, cwd=ROOT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as runner:
            time.sleep(moments.uniform(1, 4))
            agents = family(psutil.Process(runner.pid))
            runner.kill()
        seen = {path: path.read_bytes() for path in out.glob("os/*/episode.json")} | seen
        eventually(lambda agents=agents: not living(agents))
    assert outcomes(own_ctl.json(*command, cwd=ROOT)) == dict.fromkeys(names, ("scored", 1))
    assert all(path.read_bytes() == first for path, first in seen.items())
    assert len(list(out.rglob("episode.json"))) == len(names)
    eventually(lambda: not own_ctl.json("status")["desktops"], 20)


def test_a_full_disk_stops_the_run_so_that_it_resumes(ctl, tmp_path):
    tasks, disk = write_tasks(tmp_path / "tasks", "a", "b"), tmp_path / "disk"
    disk.mkdir()
    script = """
        mount -t tmpfs -o size=64m none "$1" && head -c 56m /dev/zero > "$1/ballast" || exit 1
        run() { "$0" run "$2" --agent solution --out "$1/out" --json; }
        run "$@" > /dev/null && exit 2
        rm "$1/ballast" && run "$@"
    """
    ctl("env")
    done = subprocess.run(
        ["unshare", "--map-root-user", "--mount", "bash", "-c", script, OSW_CTL, disk, tasks],
        env=ctl.env,
        capture_output=True,
        text=True,
    )
    assert "is full; free some space" in done.stderr
    assert outcomes(json.loads(done.stdout)) == {"a": ("scored", 1), "b": ("scored", 1)}
