"""The figures of a run."""

import csv
import io
import itertools
import json
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from osw.records.episode import EpisodeKey, EpisodeRecord
from osw.records.report import headline, make_report, wilson_interval
from osw.records.run_folder import Manifest, RunFolder
from tests.support.tasks import save


def episodes(scores_by_task, domain="os"):
    for task, scores in enumerate(scores_by_task):
        for repeat, score in enumerate(scores, 1):
            status = "infra_error" if score is None else "scored"
            yield (
                EpisodeKey(domain, str(task), repeat),
                EpisodeRecord(str(task), domain, repeat, status, score),
            )


def test_wilsons_interval_matches_the_textbook():
    assert wilson_interval(0.5, 10) == pytest.approx((0.2366, 0.7634), abs=1e-4)
    assert wilson_interval(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)


@given(
    st.lists(st.lists(st.sampled_from([0.0, 0.5, 1.0, None]), min_size=4, max_size=4), min_size=1, max_size=5)
)
def test_pass_rates_equal_a_count_of_all_draws(scores):
    summary = make_report(episodes(scores)).overall
    assert summary.score == pytest.approx(fmean(score or 0 for task in scores for score in task))
    assert summary.interval[0] - 1e-9 <= summary.score <= summary.interval[1] + 1e-9
    for k in range(1, 5):
        draws = [
            [score == 1 for score in draw] for task in scores for draw in itertools.combinations(task, k)
        ]
        assert summary.pass_at[k] == pytest.approx(fmean(map(any, draws)))
        assert summary.pass_all[k] == pytest.approx(fmean(map(all, draws)))


@pytest.fixture
def results(tmp_path):
    """Three tasks were asked for: one passed, one failed in the machine, one never ran."""
    made = RunFolder(tmp_path)
    made.save_manifest(Manifest({}, dict.fromkeys("012", "=cmd()")))
    for key, record in episodes([[1.0], [None]], "=cmd()"):
        attempt = made.begin(key)
        made.end(attempt, record)
        made.publish(key, attempt)
    return made


def test_no_episode_leaves_the_headline(ctl, results):
    text = ctl("report", results.folder).stdout
    assert "Score: 33.3% over all 3 episodes" in text
    assert "mean of the 1 scored: 100.0%" in text
    assert "1 scored, 1 infra_error, 1 missing" in text
    domain, overall = csv.DictReader(io.StringIO(ctl("report", results.folder, "--csv").stdout))
    assert (domain["domain"], overall["missing"]) == ("'=cmd()", "1")


def stored(**changes):
    return json.dumps({"task_id": "1", "domain": "", "repeat": 1, "status": "scored", "format": 1} | changes)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": 99}', "newer osw"),
        *((text, "is damaged") for text in ("", '{"form', "[1]", "\0" * 9, stored(), stored(score="1"))),
        *((stored(score=score), "is damaged") for score in (2, float("nan"))),
        (stored(score=1, attempt="2"), "is damaged"),
        (stored(status="won"), "is damaged"),
    ],
)
def test_a_record_that_cannot_be_read_is_named_and_the_rest_is_reported(results, text, cause):
    record = results.folder / "=cmd()" / "1" / "episode.json"
    record.write_text(text)
    printed = headline(make_report(results.episodes()))
    assert "Score: 33.3%" in printed
    assert "1 scored, 1 missing, 1 damaged" in printed
    assert cause in printed
    assert str(record) in printed


def test_a_score_just_under_1_is_not_reported_as_full_marks():
    assert "Score: 99.99%" in headline(make_report(episodes([[0.9999]])))


def test_escape_codes_in_names_are_printed_as_text(ctl, tmp_path):
    name = "\x1b[2Jos"
    RunFolder(tmp_path).save_manifest(Manifest({}, {"a": name}))
    (tmp_path / name / "a").mkdir(parents=True)
    for arguments in ([tmp_path], [tmp_path, "--csv"], [tmp_path / name]):
        done = ctl("report", *arguments, check=False)
        assert "\x1b" not in done.stdout + done.stderr
        assert r"\x1b[2Jos" in done.stdout + done.stderr


def test_a_run_of_format_1_is_reported_with_its_second_turns(ctl, tmp_path):
    manifest = {"settings": {}, "tasks": {"a": "os"}, "repeat": 1, "snapshots": {"": None}, "format": 1}
    record = {
        "task_id": "a",
        "domain": "os",
        "repeat": 1,
        "status": "scored",
        "score": 1.0,
        "reason": "equal",
    }
    record |= {"instruction": "Do it.", "notes": [], "attempt": 2, "retryable": False, "steps": 1}
    record |= {"seconds": {"setup": 0.5}, "provenance": {"snapshot": "init_state"}, "task_digest": "0" * 64}
    record |= {"first_screenshot": "step_0_1.png", "started": "", "osw_version": "0.1.0", "format": 1}
    save(tmp_path / "run.json", manifest)
    save(tmp_path / "os/a/episode.json", record)
    save(tmp_path / "_osw/attempts/os/a/1/step_0_1.png", "")
    _, overall = csv.DictReader(io.StringIO(ctl("report", tmp_path, "--csv").stdout))
    assert (overall["score"], overall["played_again"], overall["second_turns"]) == ("1.0", "1", "1")
