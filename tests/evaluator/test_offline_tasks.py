"""OSWorld's tasks that download nothing: doing nothing scores 0, and our solutions score 1."""

from pathlib import Path

import pytest

import osw
from osw import actions
from tests.support.processes import load

SOLUTIONS = Path(__file__).with_name("solutions")
SOLVED = sorted(file.name[:8] for file in SOLUTIONS.glob("*.solution"))

# What the light session lacks for each task that it cannot run, by the start of the task's id.
# Model-labelled from the tasks.
LACKING = {
    "a GNOME session": ["3ce045a0", "a4d98375", "bedcedc4", "ec4e3f68", "f9be0997"],
    "the internet": [
        "3c8f201a",
        "48d05431",
        "4e60007a",
        "69acbb55",
        "94d95f96",
        "e1fc0df3",
        "eabc805a",
        "f8369178",
    ],
}


@pytest.fixture(scope="module")
def tasks(public_tasks):
    return {task.id[:8]: task for task in osw.load_tasks(public_tasks / "osworld" / "test_offline.json")}


@pytest.fixture
def busy_cores():
    with load(spinners_a_core=2):
        yield


def play(desktop, task, steps=()):
    episode = desktop.start(task)
    if episode.verdict:
        return episode.verdict
    for source in steps:
        assert not episode.step(actions.pyautogui(source)).result.error, source
    return episode.finish()


def lack_of(task):
    return next((what for what, ids in LACKING.items() if task.id[:8] in ids), None)


def test_enough_feasible_tasks_have_a_solution(tasks):
    assert len(SOLVED) >= 15
    for name in SOLVED:
        assert tasks[name].solution(SOLUTIONS)
        assert tasks[name].config["evaluator"]["func"] != "infeasible"


# Both Chrome and LibreOffice put off writing a changed setting, and these are scored straight after one.
@pytest.mark.parametrize("name", ["2ae9ba84", "2cd43775"])
def test_a_solution_scores_1(tasks, desktop, name):
    verdict = play(desktop, tasks[name], tasks[name].solution(SOLUTIONS))
    assert verdict.score == 1, verdict.reason


def test_a_task_that_needs_the_internet_and_does_not_say_so_is_unsupported(tasks, desktop):
    verdict = play(desktop, tasks["94d95f96"])
    assert verdict.status == "unsupported"
    assert "the internet" in verdict.reason


@pytest.mark.sweep
@pytest.mark.timeout(3600)
def test_doing_nothing_scores_0_unless_the_sandbox_lacks_something(tasks, desktop):
    assert len(tasks) == 65
    wrong = {}
    for name, task in tasks.items():
        verdict, lack = play(desktop, task), lack_of(task)
        print(task.domain, name, verdict.status, verdict.score, verdict.reason, flush=True)
        if not (verdict.status == "unsupported" and lack in verdict.reason if lack else verdict.score == 0):
            wrong[name] = (verdict.status, verdict.score, verdict.reason)
    assert not wrong


@pytest.mark.sweep
@pytest.mark.timeout(1800)  # The first run builds an image.
@pytest.mark.parametrize("name", SOLVED)
def test_a_solution_scores_1_with_every_core_busy(tasks, desktop, busy_cores, name):
    verdict = play(desktop, tasks[name], tasks[name].solution(SOLUTIONS))
    assert verdict.score == 1, verdict.reason
