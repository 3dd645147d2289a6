"""All of a run's episodes start alike, and have one scorer."""

import json

import pytest

from tests.runner.running import outcomes, waiting_run
from tests.support.tasks import write_tasks

PLUGIN = """
from osw_evaluator.judgement import Score
from osw_evaluator.registry import metric

@metric
def lenient(result: str) -> Score:
    return Score({}, "near enough")
"""
LENIENT = {"func": "lenient", "result": {"type": "vm_command_line", "command": ["echo"]}}


@pytest.fixture
def plugin(own_ctl, tmp_path):
    path = tmp_path / "plugin.py"
    path.write_text(PLUGIN.format(0.9975))
    own_ctl.extra_env = {"OSW_PLUGINS": str(path)}
    return path


@pytest.mark.parametrize(
    ("before", "during"),
    [(["create"], ["delete"]), ([], ["create"]), (["create"], ["delete", "create"])],
    ids=["deleted", "made", "replaced"],
)
def test_a_run_stops_when_a_tasks_snapshot_changes(own_ctl, tmp_path, before, during):
    own_ctl("exec", "--", "touch", "so-that-the-run-takes-another-desktop")
    for verb in before:
        own_ctl("snapshot", verb, "ready")
    with waiting_run(own_ctl, tmp_path, "waits", "z", snapshot="ready") as runner:
        for verb in during:
            own_ctl("snapshot", verb, "ready")
        (tmp_path / "open").touch()
        assert "snapshot ready was made, deleted or replaced" in runner.communicate()[1]
    counts = own_ctl.json("report", tmp_path / "out")["overall"]["outcomes"]
    assert (counts["scored"], counts["missing"]) == (1, 1)


def test_a_run_resumes_only_under_the_plugins_that_scored_it(own_ctl, plugin, tmp_path):
    tasks = write_tasks(tmp_path / "tasks", "a", evaluator=LENIENT)
    command = ["run", tasks, "--agent", "noop", "--out", tmp_path / "out"]
    first = own_ctl(*command)
    assert "0.998" in first.stdout
    assert "1.00" not in first.stdout + first.stderr
    assert ", plugins " in json.loads((tmp_path / "out/os/a/episode.json").read_text())["scorer"]
    write_tasks(tasks, "b", evaluator=LENIENT)
    plugin.write_text(PLUGIN.format(1))
    assert "other metrics or plugins" in own_ctl(*command, check=False).stderr
    plugin.write_text(PLUGIN.format(0.9975))
    assert outcomes(own_ctl.json(*command)) == dict.fromkeys("ab", ("scored", 0.9975))


def test_a_plugin_may_be_mended_before_anything_is_scored(own_ctl, plugin, tmp_path):
    tasks = write_tasks(tmp_path / "tasks", "a", evaluator=LENIENT)
    command = ["run", tasks, "--agent", "noop", "--out", tmp_path / "out"]
    plugin.write_text("")
    assert outcomes(own_ctl.json(*command)) == {"a": ("task_error", None)}
    plugin.write_text(PLUGIN.format(1))
    assert outcomes(own_ctl.json(*command)) == {"a": ("scored", 1)}


def test_a_plugin_that_is_edited_during_an_episode_gives_no_score(own_ctl, plugin, tmp_path):
    with waiting_run(own_ctl, tmp_path, "waits", evaluator=LENIENT) as runner:
        plugin.write_text(PLUGIN.format(1))
        (tmp_path / "open").touch()
        assert "plugins changed during the run" in runner.communicate()[1]
    assert not list((tmp_path / "out").rglob("result.txt"))


def test_a_relative_plugin_path_is_found_from_where_the_command_ran(own_ctl, plugin, tmp_path):
    own_ctl.extra_env = {"OSW_PLUGINS": plugin.name}
    assert "lenient" in own_ctl("task", "reference", cwd=tmp_path).stdout
