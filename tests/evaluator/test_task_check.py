"""`osw-ctl task check`, `new`, `schema` and `reference`."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from osw_evaluator.needs import NETWORK
from osw_evaluator.task.plan import read_plan
from tests.support import ROOT
from tests.support.tasks import make_task, output_of, rule, save, shell, step

DOCS = ROOT / "docs"
FILE = {"type": "vm_file", "path": "a.xlsx", "dest": "a.xlsx"}


def table_task(**options):
    return make_task(func="compare_table", result=FILE, expected=FILE, options=options)


FAULTS = {
    "config[0].type: there is no step called 'lanch'; did you mean 'launch'?": make_task(step("lanch")),
    "config[0].parameters.seconds: this key is required": make_task(step("sleep")),
    "config[0].parameters.seconds: this should be greater": make_task(step("sleep", seconds=-1)),
    "config[0].parameters.shel: nothing reads this key; did you mean 'shell'?": make_task(
        step("execute", command="ls", shel=True)
    ),
    "config[0].parameters.command: this cannot be split": make_task(step("execute", command="echo 'open")),
    "config[0].parameters.files[0].url: 'file:///x' is not an http": make_task(
        step("download", files=[{"url": "file:///x", "path": "x"}])
    ),
    "config[0]: there is no absent.txt beside": make_task(
        step("copyfile_from_host_to_guest", src="absent.txt", dest="x")
    ),
    "confg: nothing reads this key; did you mean 'config'?": {
        "instruction": "",
        "confg": [],
        "evaluator": {"func": "infeasible"},
    },
    "postconfig: nothing reads this key here; move it to `evaluator.postconfig`": {
        **make_task(),
        "postconfig": [{"type": "sleep", "parameters": {"seconds": 1}}],
    },
    "Conj: nothing reads this key here; move it to `evaluator.conj`": {**make_task(), "Conj": "or"},
    "evaluator.post_config: nothing reads this key; did you mean 'postconfig'?": make_task(post_config=[]),
    "evaluator.conj: 'xor' is not known": make_task(conj="xor"),
    "evaluator.func: there is no metric called 'compare_tabel'; did you mean 'compare_table'?": make_task(
        func="compare_tabel", result=FILE
    ),
    "evaluator.result: this key is required": make_task(func="exact_match"),
    "evaluator.result: this should be a list of 2": make_task(func=["exact_match"] * 2, result=[FILE]),
    "evaluator.expected: exact_match needs `expected`": make_task(expected=None),
    "evaluator.expected.rules.expected: this key is required": make_task(expected=rule()),
    "evaluator.result.type: there is no getter called 'vmfile'; did you mean 'vm_file'?": make_task(
        result={"type": "vmfile"}
    ),
    "evaluator.result.type: compare_text_file compares files": make_task(
        func="compare_text_file", result=output_of("ls"), expected=FILE
    ),
    "evaluator.result.dest: '../x' must be a file name": make_task(result={**FILE, "dest": "../x"}),
    "evaluator.result: `gives` must hold indexes": make_task(result={**FILE, "gives": [1]}),
    "evaluator.result.path: no postconfig step": make_task(result={"type": "cache_file", "path": "out"}),
    "evaluator.options.rules[0]: 'sheet_dat' is not known; did you mean 'sheet_data'?": table_task(
        rules=[{"type": "sheet_dat"}]
    ),
    "is not valid JSON": '{"id": "x", "instruction": "",}',
}


def test_each_fault_is_named_with_its_file_place_and_remedy(ctl, tmp_path):
    for index, task in enumerate(FAULTS.values()):
        save(tmp_path / f"{index:02}.json", task if isinstance(task, str) else {**task, "id": str(index)})
    save(tmp_path / "fine.json", make_task(step("sleep", seconds=1, colour="red")))
    done = ctl("task", "check", tmp_path, "--json", check=False)
    *broken, fine = json.loads(done.stdout)["tasks"]
    for index, (expected, report) in enumerate(zip(FAULTS, broken, strict=True)):
        assert (report["status"], Path(report["file"]).name) == ("invalid", f"{index:02}.json")
        assert any(expected in problem for problem in report["problems"]), (expected, report["problems"])
    assert (fine["status"], fine["ignored"]) == (
        "ok",
        ["config[0].parameters.colour: nothing reads this key"],
    )
    assert done.returncode == 1


ANY = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=4) | st.sampled_from(["rule", "'", "sh"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["type", "x"]), inner),
    max_leaves=4,
)


@given(st.data())
def test_any_value_in_any_place_is_a_finding_and_never_a_crash(data):
    sheets = {"type": "sheet_data", "sheet_idx0": 0, "sheet_idx1": "EI0"}
    download = step("download", files=[{"url": "http://localhost/a", "path": "a"}])
    task = json.loads(json.dumps({**table_task(rules=[sheets]), "config": [shell("ls"), download]}))

    def places(value):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield value, key
            yield from places(each) if isinstance(each, dict | list) else ()

    parent, key = data.draw(st.sampled_from(list(places(task))))
    parent[key] = data.draw(ANY)
    plan = read_plan(json.dumps(task))
    if not plan.findings.problems:
        assert len(plan.checks) == 1
        assert all(need.what.startswith("the program ") or need == NETWORK for need in plan.needs())
    assert set(plan.downloads()) <= {"http://localhost/a"}


@pytest.mark.parametrize(
    ("line", "needed"),
    [
        ("A=1 vlc x 2>&1 | grep y > out; ./mine.sh && cd /tmp", ["the program vlc", "the program grep"]),
        ("if [ -f x ]; then out=$(jq . x) ; fi", ["the program jq"]),
        ("echo 'a; b' \"$(date) | c\" # and so", []),
        ("grep '|' notes.txt; awk -F \";\" NF a", ["the program grep", "the program awk"]),
        (r"find . -exec rm {} \; -o print", ["the program find"]),
        ("cat <<END\nwords\nEND", []),
        ("echo {CLIENT_PASSWORD} | sudo -S mkdir /x", ["sudo", "the program mkdir"]),
        ("sudo apt update; sudo apt install jq", ["the package jq, or sudo and the internet to install it"]),
        (
            "sudo apt install -y jq && jq . x",
            ["sudo", "the package jq, or sudo and the internet to install it"],
        ),
        ("sudo apt-get install ./mine.deb", []),
        ("pip install mine-1.0-py3-none-any.whl -r more.txt -t lib >log", ["the program pip"]),
        ("python3 -m pip install --no-index --find-links wheels mine", ["the program pip"]),
        (
            "pip install pytest==8.0; pytest",
            ["the program pip", "the Python package pytest==8.0, or the internet to install it"],
        ),
        ("gsettings get org.gnome.shell x", ["the program gsettings", "a GNOME session"]),
    ],
)
def test_needs_are_read_from_commands(line, needed):
    plan = read_plan(json.dumps(make_task(shell(line), func="infeasible")))
    assert [need.what for need in plan.needs()] == needed


def test_the_public_tasks_are_ok_and_the_docs_list_what_is_ignored(ctl, public_tasks):
    checked = ctl.json("task", "check", public_tasks / "osworld/test_all.json")
    assert checked["summary"] == {"ok": 361, "invalid": 0, "unsupported": 8}
    assert all("Google Drive" in t["problems"][0] for t in checked["tasks"] if t["status"] == "unsupported")
    spider = ctl.json("task", "check", public_tasks / "spider2v", "--assets", public_tasks / "spider2v")
    assert spider["summary"] == {"ok": 46, "invalid": 0, "unsupported": 0}
    findings = [each for task in checked["tasks"] + spider["tasks"] for each in task["ignored"]]
    ignored = {each.rpartition(": ")[0].rpartition(".")[2] for each in findings}
    section = (DOCS / "tasks.md").read_text().partition("## Keys that are ignored")[2]
    assert ignored <= set(re.findall("`([^`]+)`", section))


def test_the_schema_accepts_the_public_tasks_and_refuses_faults(ctl, public_tasks):
    validator = jsonschema.Draft202012Validator(ctl.json("task", "schema"))
    for file in sorted(public_tasks.glob("osworld/examples/*/*.json"))[::8]:
        validator.validate(json.loads(file.read_bytes()))
    for task in (
        make_task(step("lanch")),
        make_task(step("sleep")),
        make_task(result={"type": "vm_file"}),
        table_task(),
    ):
        assert not validator.is_valid(task)


def test_the_example_in_the_docs_is_valid():
    plan = read_plan(re.search("```json(.*?)```", (DOCS / "tasks.md").read_text(), re.S)[1])
    assert (plan.findings.problems, plan.findings.ignored, len(plan.checks)) == ([], [], 1)


def test_the_reference_is_current(ctl):
    remedy = "run `osw-ctl task reference > docs/vocabulary.md`"
    assert ctl("task", "reference").stdout == (DOCS / "vocabulary.md").read_text(), remedy


def test_a_new_task_works_and_overwrites_nothing(ctl, tmp_path):
    ctl("task", "new", tmp_path / "mine")
    (report,) = ctl.json("task", "check", "--live", tmp_path)["tasks"]
    assert report["task_id"] == "mine"
    assert {agent: verdict["score"] for agent, verdict in report["live"].items()} == {
        "noop": 0,
        "solution": 1,
    }
    assert "there already" in ctl("task", "new", tmp_path / "mine.json", check=False).stderr


def test_live_flags_a_task_that_passes_untouched_and_a_solution_that_fails(ctl, tmp_path):
    save(tmp_path / "a.json", make_task(shell("printf done > answer"), id="free"))
    save(tmp_path / "b.json", make_task(id="hard"))
    save(tmp_path / "b.solution", "pyautogui.press('shift')")
    free, hard = ctl.json("task", "check", "--live", tmp_path, check=False)["tasks"]
    assert (free["status"], hard["status"]) == ("invalid", "invalid")
    assert "scores 1 with no action" in free["problems"][0]
    assert "its solution scores 0" in hard["problems"][0]


def test_a_key_at_the_top_is_reported_only_if_it_looks_meant_for_the_evaluator():
    steps = [{"type": "sleep", "parameters": {"seconds": 1}}]
    others = {"setup": steps, "postconfig": [], "_postconfig": steps, "source": "a forum", "tags": ["easy"]}
    findings = read_plan(json.dumps({**make_task(), **others})).findings
    assert (findings.problems, [each.json_path for each in findings.ignored]) == ([], ["setup", "postconfig"])
