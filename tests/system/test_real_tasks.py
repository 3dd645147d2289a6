"""With no options, each of OSWorld's tasks whose files we have is set up and scored."""

import json

import pytest

from tests.support.ctl import Ctl


@pytest.mark.sweep
@pytest.mark.timeout(7200)
def test_each_task_is_scored_and_none_scores_1_for_doing_nothing(public_tasks, real_files, tmp_path):
    listed = json.loads((real_files / "tasks.json").read_bytes())
    examples = public_tasks / "osworld" / "examples"
    paths = [examples / domain / f"{each}.json" for domain, ids in listed.items() for each in ids]
    ctl = Ctl(tmp_path / "home")
    try:
        ctl("task", "fetch", *paths, "--from", real_files)
        done = ctl(
            "run", *paths, "--agent", "noop", "--workers", 3, "--out", tmp_path / "out", "--json", check=False
        )
    finally:
        ctl("down", "--force")
    episodes = json.loads(done.stdout)["episodes"]
    assert len(episodes) == len(paths)
    wrong = [each for each in episodes if each["score"] in (None, 1) or each["attempt"] > 1]
    assert [(each["task_id"], each["status"], each["score"], each["reason"]) for each in wrong] == []
