"""OSWorld's interface."""

import pickle
from xml.etree import ElementTree

import pytest

import osw
from osw.local import host_controller
from tests.support import tasks
from tests.support.processes import host_process

pytestmark = pytest.mark.desktop

INFEASIBLE = tasks.mark_task(evaluator={"func": "infeasible"})


@pytest.fixture(scope="module")
def env():
    with osw.DesktopEnv(require_terminal=True) as opened:
        yield opened


def test_the_loop_of_an_osworld_script(env, tmp_path):
    observation = env.reset(task_config=tasks.mark_task())
    assert set(observation) == {"screenshot", "accessibility_tree", "terminal", "instruction"}
    assert ElementTree.fromstring(observation["accessibility_tree"]).tag == "desktop-frame"
    env.controller.start_recording()
    assert env.step("1 / 0", 0)[1:] == (0, False, {})
    assert "ZeroDivisionError" in env.action_error
    assert env.step(None, 0)[0]["screenshot"]
    assert "None" in env.action_error
    env.step({"action_type": "tool_use", "command": tasks.SOLVE}, 0)
    assert env.step("DONE", 0)[1:] == (0, True, {"done": True})
    assert env.evaluate() == env.evaluate() == 1
    env.controller.end_recording(str(tmp_path / "recording.mp4"))
    assert b"ftyp" in (tmp_path / "recording.mp4").read_bytes()[:16]
    assert env._get_obs()["screenshot"].startswith(b"\x89PNG")


def test_fail_scores_only_an_infeasible_task(env):
    env.reset(INFEASIBLE)
    assert env.evaluate() == 0
    env.reset(INFEASIBLE)
    env.action_history.append("FAIL")
    assert env.evaluate() == 1
    env.reset(tasks.mark_task())
    env.step(tasks.SOLVE, 0)
    assert env.step({"action_type": "FAIL"}, 0)[3] == {"fail": True}
    assert env.evaluate() == 0


def test_a_broken_task_raises_instead_of_scoring_zero(env, tmp_path):
    with pytest.raises(osw.NotScoredError, match="task_error") as raised:
        env.reset(tasks.mark_task(config=[{"type": "no_such_step"}]))
    assert pickle.loads(pickle.dumps(raised.value)).verdict == env.verdict
    with pytest.raises(osw.NotScoredError):
        env.evaluate()
    env.controller.end_recording(tmp_path / "recording.mp4")
    assert not list(tmp_path.iterdir())


def test_the_controller(env):
    env.reset()
    controller = env.controller
    assert controller.execute_python_command("print(pyautogui.size().width)")["output"] == "1920\n"
    assert controller.run_python_script("import sys\nsys.exit(3)")["returncode"] == 3
    script = "mkdir -p a/b\ncat\necho hi > a/b/c\necho $PWD >&2"
    assert controller.run_bash_script(script, working_dir="/tmp")["output"] == "/tmp\n"
    assert controller.get_file("/tmp/a/b/c") == b"hi\n"
    assert controller.get_file("/tmp/absent") is None
    (inner,) = controller.get_vm_directory_tree("/tmp/a")["children"]
    assert inner == {"type": "directory", "name": "b", "children": [{"type": "file", "name": "c"}]}
    assert controller.get_vm_desktop_path() == "/home/user/Desktop"
    assert env.vm_screen_size == {"width": 1920, "height": 1080}
    assert controller.get_vm_window_size("nothing") is None


def test_a_reset_takes_a_new_desktop_once_the_host_has_crashed(own_ctl, monkeypatch):
    monkeypatch.setenv("OSW_HOME", str(own_ctl.home))
    with osw.DesktopEnv() as env:
        host_process(own_ctl).kill()
        host_controller.wait_for_exit()
        env.reset(tasks.mark_task())
        env.controller.execute_python_command(tasks.SOLVE)
        assert env.evaluate() == 1


def test_another_screen_size_keeps_the_options_that_up_gave(own_ctl, monkeypatch):
    monkeypatch.setenv("OSW_HOME", str(own_ctl.home))
    own_ctl("up", "--disk", 64)
    with osw.DesktopEnv(screen_size=(1280, 720)) as env:
        assert env.vm_screen_size == {"width": 1280, "height": 720}
        assert "No space left" in env.controller.run_bash_script("head -c 100M /dev/zero > big")["output"]
