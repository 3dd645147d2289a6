"""The tasks that ship in the package, run as the README says."""

import pytest

from osw.tasks.discovery import EXAMPLES
from tests.support.crowd import CORES, crowded

IDS = {"archive-logs", "do-not-track", "order-totals", "remove-highlights"}


@pytest.mark.parametrize(("agent", "score"), [("solution", 1), ("noop", 0)])
def test_each_example_is_solved_by_its_solution_and_not_by_doing_nothing(ctl, tmp_path, agent, score):
    episodes = ctl.json("run", EXAMPLES, "--agent", agent, "--out", tmp_path / "out")["episodes"]
    outcomes = {each["task_id"]: (each["status"], each["score"]) for each in episodes}
    assert outcomes == dict.fromkeys(IDS, ("scored", score)), episodes


@pytest.mark.sweep
@pytest.mark.timeout(3600)
@pytest.mark.parametrize(("load", "times"), [(17 * CORES, 3), (0, 20)], ids=["overloaded", "busy"])
def test_the_browsers_example_is_solved_on_a_crowded_machine(ctl, tmp_path, load, times):
    options = ["--domain", "chrome", "--repeat", times, "--workers", 3, "--retries", 0]
    with crowded(load):
        report = ctl.json("run", EXAMPLES, "--agent", "solution", *options, "--out", tmp_path / "out")
    assert [each["score"] for each in report["episodes"]] == [1] * times, report
