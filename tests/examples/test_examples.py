"""The tasks that ship in the package, run as the README says."""

import pytest

from osw.task_files import EXAMPLES

IDS = {"archive-logs", "do-not-track", "order-totals", "remove-highlights"}


@pytest.mark.parametrize(("agent", "score"), [("solution", 1), ("noop", 0)])
def test_each_example_is_solved_by_its_solution_and_not_by_doing_nothing(ctl, tmp_path, agent, score):
    episodes = ctl.json("run", EXAMPLES, "--agent", agent, "--out", tmp_path / "out")["episodes"]
    outcomes = {each["task_id"]: (each["status"], each["score"]) for each in episodes}
    assert outcomes == dict.fromkeys(IDS, ("scored", score)), episodes
