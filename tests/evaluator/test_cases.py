"""Every stored case, through `osw.score` and so through the services and a worker."""

import pytest

import osw
from tests.support.evaluator import CASES, load_case

pytestmark = pytest.mark.desktop


@pytest.mark.parametrize(
    "folder", sorted(path.parent for path in CASES.glob("*/case.json")), ids=lambda f: f.name
)
def test_a_case_gets_its_score(folder):
    case, sides = load_case(folder)
    verdict = osw.score(case["func"], *sides, options=case["options"])
    assert verdict.score == pytest.approx(case["score"], abs=0.02), verdict.reason
    assert verdict.reason
