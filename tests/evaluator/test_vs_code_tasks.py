"""OSWorld's tasks for VS Code, solved through its window."""

from pathlib import Path

import pytest

import osw
from osw import actions

SOLUTIONS = Path(__file__).with_name("solutions") / "vs_code"
# This one is scored straight after a number is typed, which VS Code writes to its settings a second later.
TYPED_SETTING = "276cc624"
SOLVED = [
    pytest.param(file.stem, id=file.name[:8], marks=[] if TYPED_SETTING in file.name else [pytest.mark.sweep])
    for file in sorted(SOLUTIONS.glob("*.solution"))
]


@pytest.mark.timeout(600)
@pytest.mark.parametrize("name", SOLVED)
def test_a_task_starts_in_the_loaded_workbench_and_its_solution_scores_1(real_tasks, ubuntu_desktop, name):
    (task,) = osw.load_tasks(real_tasks[name])
    episode = ubuntu_desktop.start(task)
    assert not episode.verdict, episode.verdict.reason
    (window,) = ubuntu_desktop.windows()
    assert window.active
    assert window.title.startswith(("Welcome - ", "vscode_replace_text.txt - "))
    for source in task.solution(SOLUTIONS):
        assert not episode.step(actions.pyautogui(source)).result.error, source
    verdict = episode.finish()
    assert verdict.score == 1, verdict.reason
