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
from tests.runner.running import MOODY, outcomes, waiting_run
from tests.support import ROOT
from tests.support.ctl import OSW_CTL
from tests.support.processes import descendants, family, host_process, living
from tests.support.tasks import SOLVE, load, shell, write_tasks
from tests.support.waiting import eventually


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
        "destroys": ("scored", 0),
    }
    assert {each["attempt"] for each in run["episodes"]} == {1}
    assert run["summary"]["score"] == pytest.approx(2 / 7)
    assert run["summary"]["mean_of_scored"] == pytest.approx(2 / 4)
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


def test_an_action_that_is_too_large_or_unreadable_is_an_error_of_that_action(ctl, tmp_path):
    run = ctl.json("run", write_tasks(tmp_path / "t", "rambles"), *MOODY, "--out", tmp_path / "out", cwd=ROOT)
    (episode,) = run["episodes"]
    assert (episode["score"], episode["attempt"], episode["refused_actions"]) == (1, 1, 2)


def test_an_agent_that_breaks_its_tree_and_its_recording_plays_on_and_is_scored(ctl, tmp_path):
    tasks = write_tasks(tmp_path / "tasks", "blinds")
    (episode,) = ctl.json("run", tasks, *MOODY, "--record", "--out", tmp_path / "out", cwd=ROOT)["episodes"]
    assert (episode["score"], episode["attempt"], episode["steps"]) == (1, 1, 2)
    assert any("recording was lost" in note for note in episode["notes"])


def test_an_evaluator_that_is_suspended_during_the_agents_turn_costs_no_second_try(own_ctl, tmp_path):
    with waiting_run(own_ctl, tmp_path, "waits") as runner:
        (evaluator,) = [
            each for each in host_process(own_ctl).children() if "osw_evaluator" in each.cmdline()
        ]
        evaluator.suspend()
        (tmp_path / "open").touch()
        (episode,) = json.loads(runner.communicate()[0])["episodes"]
    assert (episode["score"], episode["attempt"]) == (1, 1)


def test_an_agent_that_never_acted_is_not_a_clean_zero(ctl, tmp_path):
    tasks, out = write_tasks(tmp_path / "tasks", "a", "babbles", "mute"), tmp_path / "out"
    run = ctl.json("run", tasks, *MOODY, "--max-steps", 3, "--out", out, cwd=ROOT)
    _, babbles, mute = run["episodes"]
    assert babbles["reason"].startswith("Every action was refused")
    assert mute["reason"].startswith("Every turn of the agent was empty")
    turns = map(json.loads, (out / "os/mute/traj.jsonl").read_text().splitlines())
    assert [(turn["action"], turn["response"]) for turn in turns] == [(None, "401: the key has expired")] * 3
    assert "1 with every action refused or failed; 1 with every turn empty" in ctl("report", out).stdout


def test_the_summary_counts_episodes_whose_setup_command_failed(ctl, tmp_path):
    tasks = write_tasks(tmp_path / "tasks", "a", config=[shell("exit 3"), shell("exit 4")])
    write_tasks(tasks, "b")
    printed = ctl("run", tasks, "--agent", "noop", "--out", tmp_path / "out").stdout
    assert "1 with a setup command that failed" in printed


def test_a_damaged_result_is_neither_played_again_nor_overwritten(ctl, tmp_path):
    tasks, out = write_tasks(tmp_path / "tasks", "a", "b"), tmp_path / "out"
    ctl("run", tasks, "--agent", "noop", "--out", out)
    (out / "os/a/episode.json").write_text('{"form')
    (out / "os/b/episode.json").unlink()
    before = {path: path.read_bytes() for path in out.glob("os/*/*")}
    run = ctl.json("run", write_tasks(tasks, "c"), "--agent", "noop", "--out", out)
    assert outcomes(run) == {"a": ("damaged", None), "b": ("damaged", None), "c": ("scored", 0)}
    assert {path: path.read_bytes() for path in out.glob("os/[ab]/*")} == before
    assert "3 scored again" in ctl("rescore", out).stdout


def test_a_folder_that_the_run_did_not_write_is_refused(ctl, tmp_path):
    (tmp_path / "out/os/a").mkdir(parents=True)
    command = ["run", write_tasks(tmp_path / "tasks", "a"), "--agent", "noop", "--out", tmp_path / "out"]
    assert "is not from this run" in ctl(*command, check=False).stderr


def test_an_episode_that_was_interrupted_counts_as_played_again(ctl, tmp_path):
    with waiting_run(ctl, tmp_path, "waits") as runner:
        runner.send_signal(signal.SIGINT)
        runner.communicate()
    (tmp_path / "open").touch()
    with waiting_run(ctl, tmp_path, "waits") as runner:
        caveats = json.loads(runner.communicate()[0])["summary"]["caveats"]
    assert (caveats["played_again"], caveats["second_turns"]) == (1, 1)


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
    assert "1 played again after the agent's turn had begun" in own_ctl("report", tmp_path / "out").stdout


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
