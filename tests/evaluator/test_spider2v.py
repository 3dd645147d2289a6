"""Spider2-V's spreadsheet tasks in the real Calc: 0 untouched, 1 from the gold, 0 with a wrong chart."""

import json
import re
import shutil

import pytest

from tests.support.office.parts import rewrite
from tests.support.tasks import output_of, rule, save

# Between them: a pivot chart, captions that Calc rewrites, styles, and a chart of dates.
SAMPLE = ("a55f6898", "97dd78c1", "3a7c8185")


@pytest.fixture(params=["sample", pytest.param("all", marks=[pytest.mark.sweep, pytest.mark.timeout(1800)])])
def tasks(request, public_tasks):
    files = sorted((public_tasks / "spider2v").glob("evaluation_examples/examples/excel/*/*.json"))
    assert len(files) == 46
    chosen = [file for file in files if request.param == "all" or file.name.startswith(SAMPLE)]
    return {file: json.loads(file.read_text(encoding="utf-8")) for file in chosen}


@pytest.fixture
def assets(public_tasks):
    return public_tasks / "spider2v"


@pytest.fixture
def run(ctl, assets, tmp_path):
    def run(files):
        arguments = ("--agent", "noop", "--assets", assets, "--out", tmp_path / "run")
        episodes = ctl.json("run", *files, *arguments)["episodes"]
        assert len(episodes) == len(files)
        return episodes

    return run


def starting_from(task, workbook):
    """The task with another workbook to open, and a first check that Calc has written the file anew."""
    [copy] = [step["parameters"] for step in task["config"] if step["type"] == "copyfile_from_host_to_guest"]
    copy["src"] = workbook.name
    task["config"].insert(
        0, {"type": "copyfile_from_host_to_guest", "parameters": copy | {"dest": "/tmp/before"}}
    )
    saved = {
        "func": "exact_match",
        "result": output_of(f"cmp -s /tmp/before '{copy['dest']}' || printf saved"),
        "expected": rule(expected="saved"),
        "options": {},
    }
    task["evaluator"] |= {key: [first, task["evaluator"][key]] for key, first in saved.items()}
    return save(workbook.with_suffix(".json"), task)


def with_another_score(episodes, score):
    return {each["task_id"]: each["reason"] for each in episodes if each["score"] != score}


def test_untouched_they_score_0(tasks, run):
    assert with_another_score(run(list(tasks)), 0) == {}


def test_from_their_gold_they_score_1(tasks, run, assets, tmp_path):
    files = [
        starting_from(
            task,
            shutil.copyfile(assets / task["evaluator"]["expected"]["path"], tmp_path / f"{task['id']}.xlsx"),
        )
        for task in tasks.values()
    ]
    assert with_another_score(run(files), 1) == {}


def other_data(chart):
    """A range starts a cell later; a pivot chart, which has no range, gets another first value."""
    chart = re.sub(rb"(<c:val><c:numRef><c:f>Sheet1!\$\w\$)\d+", rb"\g<1>3", chart)
    return re.sub(rb'(<c:val>.*?<c:pt idx="0"><c:v>)', rb"\g<1>9", chart, count=1)


def other_type(chart):
    return re.sub(rb"<c:barDir [^>]*>", b"", re.sub(rb"c:(bar|line|pie)Chart>", b"c:areaChart>", chart))


def test_with_a_wrong_chart_they_score_0(tasks, run, assets, tmp_path):
    charted = [task for task in tasks.values() if '"chart"' in json.dumps(task["evaluator"]["options"])]
    files = []
    for index, task in enumerate(charted):
        gold, wrong = assets / task["evaluator"]["expected"]["path"], tmp_path / f"{task['id']}.xlsx"
        rewrite(gold, wrong, "xl/charts/chart*.xml", (other_data, other_type)[index % 2])
        files.append(starting_from(task, wrong))
    episodes = run(files)
    assert with_another_score(episodes, 0) == {}
    assert [each["reason"] for each in episodes if "the chart's" not in each["reason"]] == []
