"""The figures of a run."""

import csv
import io
import itertools
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from osw.runner.job import Record
from osw.runner.report import make_report, wilson_interval
from osw.runner.results import Key, Manifest, Results


def episodes(scores_by_task, domain="os"):
    for task, scores in enumerate(scores_by_task):
        for repeat, score in enumerate(scores, 1):
            status = "infra_error" if score is None else "scored"
            yield Key(domain, str(task), repeat), Record(str(task), domain, repeat, status, score)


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
    made = Results(tmp_path)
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


@pytest.mark.parametrize(("text", "cause"), [('{"format": 2}', "newer osw"), ('{"form', "is damaged")])
def test_a_record_that_cannot_be_read_is_named(ctl, results, text, cause):
    record = results.folder / "=cmd()" / "0" / "episode.json"
    record.write_text(text)
    error = ctl("report", results.folder, check=False).stderr
    assert cause in error
    assert str(record) in error
