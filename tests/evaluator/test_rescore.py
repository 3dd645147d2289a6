"""Evidence, and scoring a run again from it."""

import json
import shutil
import zipfile
from types import SimpleNamespace

import pytest

import osw
from osw import evidence
from osw.client.scoring import rescore
from osw.errors import InvalidArgumentError
from osw.rpc import blobs
from tests.support.tasks import make_task, output_of, rule, save, shell

TASK = make_task(
    shell("printf Hello > out.txt"),
    func=["compare_text_file", "exact_match"],
    result=[{"type": "vm_file", "path": "out.txt"}, output_of("printf 7")],
    expected=[{"type": "local_file", "path": "gold.txt"}, rule(expected="7")],
)


@pytest.fixture(scope="module")
def run(client, tmp_path_factory):
    """An episode that scored 0, since its gold says `hello`."""
    folder = tmp_path_factory.mktemp("run")
    save(folder / "tasks/gold.txt", "hello")
    task = osw.load_task(save(folder / "tasks/task.json", TASK))
    with client.lease() as desktop:
        verdict = desktop.start(task).finish()
    archive = folder / "out/tasks/a-task/evidence.zip"
    blobs.download(client, verdict.evidence, archive)
    digest = task.digest(client)
    shutil.rmtree(folder / "tasks")
    return SimpleNamespace(out=folder / "out", archive=archive, verdict=verdict, digest=digest)


def edited(archive, target, edit=lambda manifest: None, **members):
    target.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(archive) as old, zipfile.ZipFile(target, "w") as new:
        manifest = json.loads(old.read("evidence.json"))
        edit(manifest)
        contents = {name: old.read(name) for name in old.namelist()}
        for name, data in {**contents, "evidence.json": json.dumps(manifest), **members}.items():
            new.writestr(name, data)
    return target


def test_evidence_keeps_the_task_both_sides_and_the_verdict(run):
    kept = evidence.read_evidence(run.archive)
    assert (kept.task, kept.task_digest, kept.osw_version) == (TASK, run.digest, osw.__version__)
    assert (kept.verdict.score, kept.verdict.reason) == (0, run.verdict.reason)
    assert [check.verdict.score for check in kept.checks] == [0, 1]
    for side, agents, text in zip(kept.checks[0].sides, (True, False), (b"Hello", b"hello"), strict=True):
        assert (side.agents, side.files) == (agents, {side.value["$file"]: blobs.sha256_of(text)})
        assert evidence.read_member(run.archive, side.value["$file"]) == text


def test_rescore_needs_no_desktop_or_task_and_shows_what_changed(ctl, run, tmp_path):
    shutil.copytree(run.out, tmp_path, dirs_exist_ok=True)
    edited(run.archive, tmp_path / "z/evidence.zip", lambda manifest: manifest["verdict"].update(score=1.0))
    edited(run.archive, tmp_path / "_osw/attempts/1/evidence.zip")
    same, changed = ctl.json("rescore", tmp_path)["episodes"]
    assert (same["changed"], same["score"], same["reason"]) == (False, 0, run.verdict.reason)
    assert (changed["changed"], changed["before"]["score"], changed["score"]) == (True, 1, 0)


def test_a_revised_task_brings_new_gold_and_options(ctl, client, run, tmp_path):
    gold, file = save(tmp_path / "gold.txt", "Hello"), save(tmp_path / "task.json", TASK)
    assert ["a-task", "0", "1"] in [
        line.split()[:3] for line in ctl("rescore", run.out, "--tasks", file).stdout.splitlines()
    ]

    def again(**changes):
        return rescore(
            client,
            run.archive,
            osw.load_task({**TASK, "evaluator": {**TASK["evaluator"], **changes}}, tmp_path),
        )

    gold.write_text("HELLO")
    assert (again().score, again(options=[{"ignore_case": True}, {}]).score) == (0, 1)
    other = again(result=[{"type": "vm_file", "path": "other.txt"}, output_of("printf 7")])
    assert other.status == "task_error"
    assert "run the task again" in other.reason


def test_newer_and_damaged_evidence_is_reported_and_the_rest_is_scored(ctl, run, tmp_path):
    edited(run.archive, tmp_path / "a/evidence.zip", lambda manifest: manifest.update(version=99))
    save(tmp_path / "b/evidence.zip", "not a zip")
    edited(run.archive, tmp_path / "c/evidence.zip")
    newer, damaged, sound = ctl.json("rescore", tmp_path, check=False)["episodes"]
    assert ("upgrade osw" in newer["error"], "damaged" in damaged["error"], sound["score"]) == (True, True, 0)


def test_a_member_is_never_written_outside(run, tmp_path):
    archive = edited(run.archive, tmp_path / "evidence.zip", **{"../x": "escaped"})
    with pytest.raises(InvalidArgumentError):
        evidence.unpack(archive, tmp_path / "inside")
    assert not (tmp_path / "x").exists()
