"""Files that agents left in OSWorld's machine get their recorded scores, against OSWorld's real golds."""

import json
from types import SimpleNamespace

import pytest

from tests.support.evidence import side, write_evidence
from tests.support.tasks import save


def one_check(task, index):
    """The task, with only that check."""
    whole = task["evaluator"]
    check = {key: whole[key] for key in ("func", "result", "expected", "options") if whole.get(key)}
    if isinstance(whole["func"], list):
        check = {key: each[index] for key, each in check.items() if each[index]}
    return {"id": f"{task['id']}-{index}", "instruction": task["instruction"], "evaluator": check}


@pytest.fixture(scope="module")
def results(real_files, real_tasks, tmp_path_factory):
    """A run with one episode for each line. Its golds come from the cache that `task fetch --from` filled."""
    folder = tmp_path_factory.mktemp("real")
    lines = [*map(json.loads, (real_files / "results.jsonl").read_bytes().splitlines())]
    for number, line in enumerate(lines):
        task = one_check(json.loads(real_tasks[line["task_id"]].read_bytes()), line["check"])
        save(folder / "tasks" / f"{task['id']}.json", task)
        check = task["evaluator"]
        result = side(
            check["result"], files={check["result"]["dest"]: (real_files / line["file"]).read_bytes()}
        )
        write_evidence(
            folder / f"run/{number:04}", task, [(check["func"], check.get("options", {}), [result])]
        )
    return SimpleNamespace(lines=lines, command=("rescore", folder / "run", "--tasks", folder / "tasks"))


def mismatches(lines, key, verdicts):
    """The recorded scores have four decimals."""
    pairs = zip(lines, verdicts, strict=True)
    return [(line, each) for line, each in pairs if each["score"] != pytest.approx(line[key], abs=1e-4)]


def test_each_real_result_gets_its_score(ctl, results):
    assert not mismatches(results.lines, "score", ctl.json(*results.command)["episodes"])


@pytest.mark.sweep
@pytest.mark.timeout(1800)
def test_each_real_result_gets_its_reference_score(ctl, results):
    told = ctl.json(*results.command, "--reference")
    print(told["reference"])
    assert not mismatches(results.lines, "reference_score", [each["reference"] for each in told["episodes"]])
    assert told["reference"]["differ"] == sum(
        line["score"] != line["reference_score"] for line in results.lines
    )
