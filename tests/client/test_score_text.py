"""Scores as people read them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from osw._core.terminal import score_text


@pytest.mark.parametrize(
    ("score", "plain", "percent"),
    [(0, "0.00", "0.0%"), (0.5, "0.50", "50.0%"), (0.9996, "0.9996", "99.96%"), (1, "1.00", "100.0%")],
)
def test_a_score_has_as_few_digits_as_it_needs(score, plain, percent):
    assert (score_text(score), score_text(score, percent=True)) == (plain, percent)


@given(st.floats(0, 1, exclude_min=True, exclude_max=True) | st.sampled_from([0.995, 0.9975, 0.9995, 0.0005]))
def test_partial_credit_never_reads_as_all_or_nothing(score):
    for shown in (float(score_text(score)), float(score_text(score, percent=True)[:-1]) / 100):
        assert 0 < shown < 1
        assert shown == pytest.approx(score, abs=0.0051)
