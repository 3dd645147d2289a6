"""Joining the verdicts of a task's checks."""

import pytest

from osw.verdict import Verdict
from osw_evaluator.episode.verdicts import combine


@pytest.mark.parametrize(
    ("conj", "parts", "expected"),
    [
        ("and", [0, "infra_error"], 0),
        ("and", ["infra_error", 1, 0], 0),
        ("and", [1, "infra_error"], "infra_error"),
        ("and", [0.5, "infra_error"], "infra_error"),
        ("and", [0, "infra_error", "task_error"], "task_error"),
        ("or", [0, "infra_error"], "infra_error"),
        ("or", ["infra_error", 1], 1),
    ],
)
def test_a_check_that_could_not_be_finished_matters_only_if_no_other_decides(conj, parts, expected):
    given = [
        Verdict(p, None, "broken") if isinstance(p, str) else Verdict("scored", p, "judged") for p in parts
    ]
    verdict = combine(conj, ["metric"] * len(parts), given)
    assert (verdict.status if verdict.score is None else verdict.score) == expected
    assert ("broken" in verdict.reason) == (verdict.score is None)
