"""OSWorld's tasks that need sudo, GNOME or sound: each goes from 0 to 1 through the GUI."""

from pathlib import Path

import pytest

import osw
from osw import actions

SOLUTIONS = Path(__file__).with_name("solutions")
QUICK = ("28cc3b7e", "e0df059f")
# The last one is solved in the same way in both sessions.
FILES = [*sorted(SOLUTIONS.glob("ubuntu/*.solution")), *SOLUTIONS.glob("9656a811*")]


@pytest.mark.parametrize(
    "file",
    [
        pytest.param(file, id=file.name[:8], marks=[] if file.name.startswith(QUICK) else [pytest.mark.sweep])
        for file in FILES
    ],
)
def test_a_solution_takes_the_score_from_0_to_1(client, real_tasks, file):
    task = osw.load_task(real_tasks[file.stem])
    with client.lease(pool=client.pool(osw.PoolConfig(session="ubuntu"))) as desktop:
        assert desktop.start(task).finish().score == 0
        episode = desktop.start(task)
        for source in task.solution(file.parent):
            if source == "FAIL":
                assert episode.finish(gave_up=True).score == 1
                return
            assert not episode.step(actions.pyautogui(source)).result.error, source
        verdict = episode.finish()
    assert verdict.score == 1, verdict.reason
