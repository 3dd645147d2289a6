"""The Gymnasium environment."""

import subprocess
import sys

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

from osw import NotScoredError
from tests.support.tasks import SOLVE, write_tasks

pytestmark = pytest.mark.desktop

ID = "osw.adapters.gym:osw/Desktop-v0"
VECTOR = f"""
import sys, gymnasium
if __name__ == "__main__":
    envs = gymnasium.make_vec({ID!r}, 2, sys.argv[1], tasks=sys.argv[2], size=(640, 360))
    pixels, info = envs.reset(seed=1)
    envs.step(({SOLVE!r}, "pass"))
    _, rewards, terminated, _, _ = envs.step(("DONE", "DONE"))
    print(pixels.shape, rewards.tolist(), terminated.tolist(), envs.step(("pass", "pass"))[1].tolist())
    envs.close()
"""


def test_it_passes_gymnasiums_own_checks(tmp_path):
    with gymnasium.make(ID, tasks=write_tasks(tmp_path, "a", "b"), size=(320, 180)) as env:
        check_env(env.unwrapped, skip_render_check=True)
        assert env.reset(options={"task_id": "b"})[1]["task_id"] == "b"


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_it_works_in_vector_environments(tmp_path, mode):
    done = subprocess.run(
        [sys.executable, "-c", VECTOR, mode, write_tasks(tmp_path, "a")], capture_output=True, text=True
    )
    assert done.stdout == "(2, 360, 640, 3) [1.0, 0.0] [True, True] [0.0, 0.0]\n", done.stderr


def test_the_last_step_is_scored_and_a_broken_task_gives_no_reward(tmp_path):
    write_tasks(tmp_path, "broken", config=[{"type": "typo"}])
    with gymnasium.make(ID, tasks=write_tasks(tmp_path, "a"), max_steps=1, render_mode="rgb_array") as env:
        env.reset(options={"task_id": "a"})
        assert env.step(SOLVE)[1:4] == (1, False, True)
        assert env.render().shape == (1080, 1920, 3)
        with pytest.raises(NotScoredError):
            env.reset(options={"task_id": "broken"})


def test_a_reset_takes_a_new_desktop_once_the_services_were_stopped(own_ctl, tmp_path, monkeypatch):
    monkeypatch.setenv("OSW_HOME", str(own_ctl.home))
    with gymnasium.make(ID, tasks=write_tasks(tmp_path / "tasks", "a"), max_steps=1) as env:
        env.reset()
        own_ctl("down", "--force")
        env.reset()
        assert env.step(SOLVE)[1] == 1


def test_a_bad_action_is_the_error_of_its_step(tmp_path):
    with gymnasium.make(ID, tasks=write_tasks(tmp_path, "a"), size=(320, 180)) as env:
        env.reset()
        *_, terminated, truncated, info = env.step({"action_type": "CLICK", "x": 1})
        assert (terminated, truncated, info["action_error"]) == (
            False,
            False,
            "CLICK needs the parameter 'y'.",
        )
