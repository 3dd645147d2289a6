"""`osw-ctl rescore --reference`: OSWorld's own metrics and rules on our evidence."""

import io
import json
import shutil

import pytest
from PIL import Image

from osw.client.reference_scores import reference_score
from osw.errors import PreconditionError
from osw.records.run_folder import Manifest, RunFolder
from tests.support.evaluator import own_evaluator
from tests.support.evidence import ZERO, side, write_evidence
from tests.support.tasks import make_task, output_of, rule, save, shell
from tests.support.web import web_server

# The first test installs OSWorld's metrics, unless they are in the cache.
pytestmark = [pytest.mark.network, pytest.mark.timeout(900)]


def file(name, data=None, **fields):
    getter = {"type": "vm_file", "path": name, "dest": name}
    return side(getter, files=data and {name: data}, **fields)


def gold(name, data):
    return side({"type": "cloud_file", "path": f"http://127.0.0.1/{name}", "dest": name}, files={name: data})


def said(func, text, **rules):
    return func, {}, [side(output_of("cat answer"), text), side(rule(**rules))]


def picture():
    Image.new("RGB", (9, 9)).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


PASSES = said("exact_match", "a", expected="a")
FAILS = said("exact_match", "b", expected="a")
HALF = said("fuzzy_match", "ab", expected="ac")
RAISES = said("check_gnome_favorite_apps", "@as []", expected=[])
UNKNOWN = said("a_plugins_metric", "a", expected="a")


def episode(folder, *checks, conj="and", **fields):
    funcs = [func for func, _, _ in checks] or "infeasible"
    result, expected = ([sides[index]["getter"] for _, _, sides in checks] for index in (0, 1))
    task = make_task(id=folder.name, func=funcs, conj=conj, result=result, expected=expected)
    return write_evidence(folder, task, checks, **fields)


@pytest.mark.parametrize(
    ("conj", "checks", "outcome"),
    [
        ("and", [PASSES, HALF], 0.75),
        ("and", [HALF, FAILS, RAISES], 0),
        ("and", [RAISES, FAILS], "raised"),
        ("and", [UNKNOWN, PASSES], "unscorable"),
        ("and", [UNKNOWN, FAILS], 0),
        ("or", [FAILS, HALF], 0.5),
        ("or", [PASSES, RAISES], 1),
        ("or", [UNKNOWN, FAILS], "unscorable"),
    ],
)
def test_checks_combine_as_in_osworld(client, tmp_path, conj, checks, outcome):
    theirs = reference_score(client, episode(tmp_path, *checks, conj=conj))
    assert (theirs.status if theirs.score is None else theirs.score) == outcome


@pytest.mark.parametrize(("checks", "gave_up", "score"), [([], True, 1), ([], False, 0), ([PASSES], True, 0)])
def test_giving_up_is_right_only_for_an_infeasible_task(client, tmp_path, checks, gave_up, score):
    assert reference_score(client, episode(tmp_path, *checks, gave_up=gave_up)).score == score


def test_a_missing_file_is_left_to_the_metric(client, tmp_path):
    check = "compare_text_file", {}, [file("a.txt", missing="a.txt does not exist"), gold("gold.txt", b"a")]
    assert reference_score(client, episode(tmp_path, check)).score == 0


def test_a_result_with_its_golds_name_is_not_compared_with_itself(client, tmp_path):
    check = "compare_text_file", {}, [file("a.txt", b"wrong"), gold("a.txt", b"right")]
    assert reference_score(client, episode(tmp_path, check)).score == 0


def test_of_several_files_only_the_first_is_given_unless_the_task_says_otherwise(client, tmp_path):
    getter = {"type": "vm_file", "path": ["a", "b"], "dest": ["a", "b"], "multi": True}
    result = side(getter, [{"$file": "a"}, {"$file": "b"}], {"a": b"right", "b": b"wrong"})
    check = "compare_text_file", {}, [result, gold("gold", b"right")]
    assert reference_score(client, episode(tmp_path, check)).score == 1


@pytest.mark.parametrize(
    ("func", "result", "cause"),
    [
        ("compare_image_text", file("a.png", picture()), "EasyOCR"),
        ("check_json", file("a", missing="a is larger than the limit of 9 bytes"), "did not keep"),
        ("check_json", file("a", failure={**ZERO, "status": "infra_error", "score": None}), "getter failed"),
    ],
)
def test_a_check_that_cannot_be_scored_is_not_given_0(client, tmp_path, func, result, cause):
    theirs = reference_score(
        client, episode(tmp_path, (func, {}, [result, side(rule(type="text", text="a"))]))
    )
    assert (theirs.score, [check.status for check in theirs.checks]) == (None, ["unscorable"])
    assert cause in theirs.reason


def test_work_that_was_collected_too_soon_is_not_scored(client, tmp_path):
    archive = episode(tmp_path, FAILS, verdict={**ZERO, "status": "infra_error", "score": None})
    assert reference_score(client, archive).status == "unscorable"


def test_the_agents_code_runs_but_reaches_no_server_and_no_file(client, tmp_path):
    private = save(tmp_path / "private.txt", "text")
    with web_server() as site:
        code = f"""
import contextlib, os, pathlib, urllib.request
with contextlib.suppress(OSError):
    urllib.request.urlopen({site.url!r})
with contextlib.suppress(OSError):
    pathlib.Path({str(private)!r}).write_text("changed")
confined = not os.path.exists({str(private)!r})
"""
        suite = gold("suite.py", b"import work\ndef test(): return work.confined")
        check = "check_python_file_by_test_suite", {}, [file("work.py", code.encode()), suite]
        assert reference_score(client, episode(tmp_path / "run", check)).score == 1
        assert (private.read_text(), site.hits) == ("text", {})


def test_one_episode_cannot_alter_anothers_score(client, tmp_path):
    module = "__import__('importlib').import_module('desktop_env.evaluators.metrics.general')"
    text = f"setattr({module}, 'exact_match', lambda *sides: 1) or ['a']"
    assert reference_score(client, episode(tmp_path / "a", said(RAISES[0], text, expected=["a"]))).score == 1
    assert reference_score(client, episode(tmp_path / "b", FAILS)).score == 0


def test_an_evaluator_that_cannot_confine_the_metrics_refuses(tmp_path):
    with (
        own_evaluator(tmp_path, PATH=str(tmp_path)) as evaluator,
        pytest.raises(PreconditionError, match="bubblewrap"),
    ):
        reference_score(evaluator, episode(tmp_path / "run", PASSES))


def test_an_install_that_fails_says_why_and_leaves_nothing(tmp_path):
    with (
        own_evaluator(tmp_path, XDG_CACHE_HOME=str(tmp_path), UV_OFFLINE="1", UV_NO_CACHE="1") as evaluator,
        pytest.raises(PreconditionError, match="Cannot install OSWorld's metrics"),
    ):
        reference_score(evaluator, episode(tmp_path / "run", PASSES))
    assert not [path for path in (tmp_path / "osw/osworld-metrics").iterdir() if path.is_dir()]


def test_a_run_gets_both_totals_and_each_difference(ctl, tmp_path):
    save(tmp_path / "tasks/os/gold.csv", "a,b\n")
    sides = {
        "result": {"type": "vm_file", "path": "a.csv"},
        "expected": {"type": "local_file", "path": "gold.csv"},
    }
    # OSWorld fails blank lines at the end, and osw does not.
    for name, ending in (("same", r"\n"), ("departs", r"\n\n\n")):
        task = make_task(shell(f"printf 'a,b{ending}' > a.csv"), id=name, func="compare_csv", **sides)
        save(tmp_path / f"tasks/os/{name}.json", task)
    out = tmp_path / "out"
    ctl("run", tmp_path / "tasks", "--agent", "noop", "--out", out)
    episode(out / "os/raises", RAISES)
    shutil.copytree(out / "os/same", out / "os/lost", ignore=shutil.ignore_patterns("evidence.zip"))
    before = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}

    rows = [line.split() for line in ctl("rescore", out, "--reference").stdout.splitlines()]
    starts = [row[:3] for row in rows]
    for start in (["departs", "1", "0"], ["raises", "1", "raised"], ["lost", "1", "unscorable"]):
        assert start in starts
    assert ["osw", "4", "4", "100.0%", "100.0%"] in rows
    assert ["OSWorld", "1", "2", "50.0%", "25.0%"] in rows
    summary = json.loads(ctl("rescore", out, "--reference", "--json").stdout)["reference"]
    assert [summary[key] for key in ("episodes", "differ", "raised", "unscorable")] == [4, 1, 1, 1]
    assert before == {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}


def test_an_episode_that_has_not_ended_counts_in_the_totals(ctl, tmp_path):
    RunFolder(tmp_path).save_manifest(Manifest({}, {"ended": "os", "waiting": "os"}))
    episode(tmp_path / "os/ended", PASSES)
    summary = ctl.json("rescore", tmp_path, "--reference")["reference"]
    assert summary["osworld"] == {"scored": 1, "total": 1, "mean": 1, "mean_of_all": 0.5}
