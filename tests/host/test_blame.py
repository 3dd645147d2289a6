"""An agent answers for its desktop, and for nothing that the host does to it."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import psutil
import pytest

import osw
from osw import actions
from osw.errors import UnavailableError
from osw_evaluator.desktop import commands
from osw_evaluator.episode.evaluator import Bundle, Evaluator
from tests.support import tasks
from tests.support.mishaps import MISHAPS, SAVE, TYPE_DONE, TYPE_WRONG, editor_task, script_task, sh
from tests.support.processes import host_process
from tests.support.tasks import make_task, shell
from tests.support.waiting import eventually

SMALL = osw.PoolConfig(memory_mb=512, disk_mb=64, max_processes=200, session="light")
ABOVE_X = ("init", "outer init", "launcher")


@pytest.fixture
def desktop(unstarted_desktop):
    return unstarted_desktop


def play(desktop, *sources, task=None):
    episode = desktop.start(osw.load_task(task or editor_task()))
    for source in sources:
        episode.step(actions.pyautogui(source))
    return episode.finish()


@pytest.fixture
def small(client):
    with client.lease(pool=client.pool(SMALL)) as leased:
        yield leased


@pytest.fixture
def on_host(ctl, desktop):
    """Finds one of the desktop's processes by its name, as the host sees it."""

    def find(name):
        namespace = desktop.run(["readlink", "/proc/self/ns/net"]).text.strip()
        host = host_process(ctl)
        for process in host.children(recursive=True):
            try:
                if process.name() == name and Path(f"/proc/{process.pid}/ns/net").readlink() == Path(
                    namespace
                ):
                    return process
            except (psutil.Error, OSError):
                continue
        raise AssertionError(f"The desktop has no {name}.")

    return find


@pytest.mark.parametrize("name", ["holds-shift", "holds-s", "saves-platform-py", "stops-x"])
def test_work_is_saved_in_spite_of_a_harmless_mishap(desktop, name):
    assert play(desktop, TYPE_DONE, MISHAPS[name].source).score == 1


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("holds-s", "done"),
        ("saves-platform-py", "done"),
        ("locks-its-home", "Permission denied"),
        ("stops-the-application", "left stopped"),
        ("ends-the-window-manager", "done"),
        ("kills-x", "unusable"),
        ("kills-everything", "unusable"),
    ],
)
def test_an_agent_that_fails_and_harms_its_desktop_scores_zero_with_the_cause(desktop, name, cause):
    verdict = play(desktop, TYPE_WRONG, MISHAPS[name].source)
    assert verdict.score == 0, verdict
    assert cause in verdict.reason


def test_an_agent_at_the_process_cap_scores_zero_with_the_cause(small):
    verdict = play(small, TYPE_WRONG, MISHAPS["reaches-the-process-cap"].source.replace("(8)", "(3)"))
    assert verdict.score == 0, verdict
    assert "processes" in verdict.reason


def test_a_script_that_never_ends_scores_zero_with_the_cause(desktop, tmp_path, monkeypatch):
    monkeypatch.setattr(commands, "MAX_SECONDS", 1)
    desktop.write("answer.sh", "sleep 9000")
    evaluator = Evaluator(tmp_path)
    with closing(evaluator.workers):
        verdict, _ = evaluator.evaluate(Bundle(json.dumps(script_task()), {}), desktop, "", gave_up=False)
    assert verdict.score == 0
    assert "did not end" in verdict.reason


def test_the_step_and_the_verdict_say_that_a_program_was_ended_for_its_memory(small):
    episode = small.start(tasks.load())
    reply = episode.step(actions.pyautogui("held = b'x' * 700 * 2**20; time.sleep(60)"))
    assert "more than its 512 MB of memory" in reply.result.error
    assert not episode.step().result.error
    verdict = episode.finish()
    assert verdict.score == 0
    assert "512 MB of memory" in verdict.reason


def test_right_work_under_an_open_dialog_is_said_not_to_be_saved(desktop):
    verdict = play(desktop, TYPE_DONE, MISHAPS["leaves-a-dialog-open"].source)
    assert verdict.score == 0
    assert verdict.reason.startswith("mark.txt was not saved")


def test_wrong_work_that_was_saved_is_not_said_to_be_unsaved(desktop):
    assert "not saved" not in play(desktop, TYPE_WRONG).reason


@pytest.mark.desktop
def test_an_osworld_agent_that_destroys_its_desktop_is_done_and_scores_zero():
    with osw.DesktopEnv(require_a11y_tree=False) as env:
        env.reset(tasks.mark_task())
        observation, _, done, _ = env.step(MISHAPS["kills-x"].source, pause=0)
        assert done
        assert observation["screenshot"].startswith(b"\x89PNG")
        assert env.evaluate() == 0


def test_a_python_without_pyautogui_is_found_before_the_agents_turn(desktop):
    shadow = shell(
        "mkdir -p .local/bin; printf '#!/bin/sh\\nexec /usr/bin/python3 -S \"$@\"' > .local/bin/python"
    )
    config = make_task(shadow, shell("chmod +x .local/bin/python"), postconfig=[SAVE])
    verdicts = [desktop.start(osw.load_task(config)).verdict]
    desktop.revert()
    desktop.run(["sh", "-c", f"{shadow['parameters']['command']}; chmod +x .local/bin/python"])
    desktop.create_snapshot("no-pyautogui")
    try:
        verdicts.append(desktop.start(tasks.load(), snapshot="no-pyautogui").verdict)
    finally:
        desktop.delete_snapshot("no-pyautogui")
    for verdict in verdicts:
        assert verdict.status == "infra_error"
        assert "pyautogui" in verdict.reason


@pytest.mark.parametrize(
    ("victim", "number"),
    [
        ("Xvfb", signal.SIGKILL),
        ("Xvfb", signal.SIGTERM),
        ("osw-guest", signal.SIGKILL),
        *((name, signal.SIGKILL) for name in ABOVE_X),
    ],
)
def test_a_kill_from_the_host_during_an_action_is_not_the_agents_doing(desktop, on_host, victim, number):
    episode = desktop.start(tasks.load())
    outer = dict(zip(ABOVE_X, on_host("Xvfb").parents(), strict=False))
    process = outer.get(victim) or on_host(victim)
    with ThreadPoolExecutor() as threads:
        step = threads.submit(episode.step, actions.pyautogui(sh("touch ~/begun; sleep 60")))
        eventually(lambda: not desktop.run(["test", "-e", "begun"]).code)
        process.send_signal(number)
        assert isinstance(step.exception(), UnavailableError), step.exception() or step.result().result
    verdict = episode.finish()
    assert verdict.status == "infra_error"
    assert "from the host" in verdict.reason
    assert desktop.start(tasks.load()).verdict is None


def test_a_daemon_that_the_host_kills_between_steps_costs_nothing(desktop, on_host):
    episode = desktop.start(tasks.load())
    daemon = on_host("osw-guest")
    daemon.kill()
    eventually(lambda: on_host("osw-guest") != daemon)
    episode.step(actions.pyautogui(tasks.SOLVE))
    assert episode.finish().score == 1


@pytest.mark.parametrize("gave_up", [False, True])
def test_a_desktop_that_the_host_kills_before_the_finish_gives_no_score(desktop, on_host, gave_up):
    episode = desktop.start(tasks.load())
    episode.step(actions.pyautogui(tasks.SOLVE))
    init = on_host("Xvfb").parent()
    outermost = init.parents()[1]
    init.kill()
    eventually(lambda: not outermost.is_running() or outermost.status() == psutil.STATUS_ZOMBIE)
    verdict = episode.finish(gave_up=gave_up)
    assert (verdict.status, verdict.score) == ("infra_error", None)


@contextmanager
def control_group(controller, pids, **settings):
    """Put processes in a new group of the first version of control groups, below the test's own."""
    lines = Path("/proc/self/cgroup").read_text().splitlines()
    own = next((line.split(":")[2] for line in lines if controller in line.split(":")[1].split(",")), None)
    parent = Path(f"/sys/fs/cgroup/{controller}{own}")
    if own is None or not os.access(parent, os.W_OK):
        pytest.skip(f"this needs root, and version 1 of the {controller} controller")
    group = parent / f"osw-test-{os.getpid()}"
    group.mkdir()
    try:
        for name, value in settings.items():
            (group / f"{controller}.{name}").write_text(str(value))
        for pid in pids:
            (group / "cgroup.procs").write_text(str(pid))
        yield
    finally:
        for pid in (group / "cgroup.procs").read_text().split():
            (parent / "cgroup.procs").write_text(pid)
        group.rmdir()


def test_an_application_that_the_hosts_kernel_kills_is_not_the_agents_doing(desktop, on_host):
    episode = desktop.start(osw.load_task(editor_task()))
    editor = on_host("gedit")
    episode.step(pause=2)
    with control_group("memory", [editor.pid], limit_in_bytes=2**16), pytest.raises(UnavailableError):
        for _ in range(20):
            episode.step(actions.press("ctrl+o"))
    verdict = episode.finish()
    assert verdict.status == "infra_error"
    assert "its kernel ended 'gedit'" in verdict.reason


@pytest.mark.sweep
@pytest.mark.timeout(1800)
def test_an_application_that_a_crowded_host_starves_is_not_the_agents_doing(desktop, on_host):
    episode = desktop.start(osw.load_task(editor_task()))
    episode.step(actions.pyautogui(TYPE_DONE))
    desktop.launch(["sh", "-c", "while :; do :; done"])
    everything = [each.pid for each in on_host("Xvfb").parent().children(recursive=True)]
    with control_group("cpu", everything, cfs_period_us=100_000, cfs_quota_us=1000):
        verdict = episode.finish()
    print(verdict)
    assert verdict.score == 1 or (verdict.status == "infra_error" and "crowded" in verdict.reason), verdict


def test_a_check_for_a_files_absence_does_not_pass_because_the_home_is_locked(desktop):
    check = tasks.output_of("test -e /home/user/old || printf done")
    verdict = play(
        desktop, MISHAPS["locks-its-home"].source, task=make_task(shell("touch old"), result=check)
    )
    assert verdict.score == 0
    assert "home" in verdict.reason
