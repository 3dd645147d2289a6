"""The readers of office files: their guards, and properties of their parsers."""

import re
import zipfile
from contextlib import suppress
from random import Random
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from osw_evaluator.formats import zipped
from osw_evaluator.formats.workbook.book import Workbook
from osw_evaluator.formats.workbook.cells import LAST_COLUMN, LAST_ROW, Area, Cell, ErrorValue, covers
from osw_evaluator.formats.workbook.formula import Formula
from osw_evaluator.formats.workbook.functions import FUNCTIONS
from osw_evaluator.judgement import UnsupportedError
from osw_evaluator.metrics.document.color_difference import ciede2000
from osw_evaluator.metrics.runs import side_by_side
from osw_evaluator.vocabulary.metric_call import judge
from tests.support.office import FAMILIES, documents, workbooks
from tests.support.office.parts import rewrite


def areas(rows, columns):
    corners = st.tuples(*[st.integers(1, limit) for limit in (rows, rows, columns, columns)])
    return corners.map(lambda c: Area(min(c[:2]), min(c[2:]), max(c[:2]), max(c[2:])))


@given(areas(LAST_ROW, LAST_COLUMN))
def test_an_area_survives_being_written_and_read(area):
    assert Area.parse(str(area)) == area


@given(st.lists(areas(5, 5), max_size=4), st.lists(areas(5, 5), max_size=3))
def test_covering_is_about_cells(outer, inner):
    def cells(some):
        return {cell for area in some for cell in area.cells(Cell(5, 5))}

    assert covers(outer, inner) == (cells(inner) <= cells(outer))


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    return Workbook(workbooks.FAMILY.write(tmp_path_factory.mktemp("book") / "book")).sheet(0)


OPERANDS = st.sampled_from(
    ["A2", "$B$2", "B2:C4", "D:D", "Nowhere!A1", '"a""b"', "0", "-1", "2.5", "1e308", "TRUE"]
)
FORMULAS = st.recursive(
    OPERANDS,
    lambda inner: (
        st.builds("({}{}{})".format, inner, st.sampled_from([*"+-*/^&=<>", "<>", "", ","]), inner)
        | st.builds(
            "{}({})".format, st.sampled_from(sorted(FUNCTIONS)), st.lists(inner, max_size=3).map(",".join)
        )
    ),
    max_leaves=8,
)


@given(FORMULAS | st.text('A1$:!"(),+%.e ', max_size=12))
def test_any_formula_has_a_value(sheet, text):
    with suppress(UnsupportedError):
        assert isinstance(Formula(text, sheet, Cell(2, 1)).at(Cell(3, 2)), str | int | float | ErrorValue)


class Run(NamedTuple):
    text: str
    number: int


@given(st.lists(st.tuples(st.booleans(), st.booleans(), st.sampled_from("ab ")), max_size=20))
def test_runs_are_paired_where_they_share_a_character(characters):
    ours, theirs, shared = [""], [""], []
    for cut_ours, cut_theirs, character in characters:
        for side, cut in ((ours, cut_ours), (theirs, cut_theirs)):
            side += [""] * cut
            side[-1] += character
        if character != " ":
            shared.append((len(ours) - 1, len(theirs) - 1))
    pairs = side_by_side(
        *([Run(text, number) for number, text in enumerate(side)] for side in (ours, theirs))
    )
    assert [(a.number, b.number) for a, b in pairs] == list(dict.fromkeys(shared))


@pytest.mark.parametrize(
    ("first", "second", "difference"),
    [
        ((255, 0, 0), (245, 8, 8), 2.092),
        ((0, 0, 255), (30, 30, 255), 2.413),
        ((0, 0, 255), (255, 0, 0), 52.881),
        ((0, 0, 0), (0, 0, 255), 39.681),
        ((200, 0, 60), (255, 0, 0), 18.559),
    ],
)
def test_colour_differences_are_those_of_scikit_image(first, second, difference):
    assert ciede2000(first, second) == pytest.approx(difference, abs=0.01)


@pytest.mark.parametrize(
    ("limit", "reason"), [("MAX_MEMBERS", "more than 30 members"), ("MAX_UNPACKED_BYTES", "unpacks to")]
)
def test_a_container_past_a_limit_scores_0(tmp_path, monkeypatch, limit, reason):
    monkeypatch.setattr(zipped, limit, 30 if limit == "MAX_MEMBERS" else 2**21)
    result = documents.FAMILY.write(tmp_path / "result")
    with zipfile.ZipFile(result, "a", zipfile.ZIP_DEFLATED) as archive:
        for number in range(30):
            archive.writestr(f"padding{number}", bytes(2**17))
    score = judge("is_first_line_centered", result)
    assert score.value == 0
    assert reason in score.reason


def test_entities_are_not_expanded(tmp_path):
    secret = tmp_path / "secret.txt"
    secret.write_text("hidden words")
    declaration = f'<!DOCTYPE d [<!ENTITY e SYSTEM "{secret.as_uri()}">]><w:document'.encode()
    gold = documents.FAMILY.write(tmp_path / "gold")
    result = rewrite(
        gold,
        tmp_path / "result.docx",
        "word/document.xml",
        lambda xml: xml.replace(b"<w:document", declaration, 1).replace(b"Water", b"&e;"),
    )
    score = judge("compare_docx_files", result, gold)
    assert score.value == 0
    assert "hidden" not in score.reason


def damaged(xml, rng):
    """Lose the part, or its end, or an element; or spoil a value."""
    values = list(re.finditer(rb'(?<==")[^"]*(?=")|(?<=>)[^<>]+(?=<)', xml))
    elements = list(re.finditer(rb"<[^<>]*/>|<([\w:]+)[ >](?=(.*?</\1>))", xml[:50_000]))
    kind = rng.randrange(8)
    if kind < 2 or not values or not elements:
        return xml[: len(xml) // 2] if kind else None
    if kind < 4:
        found = rng.choice(elements)
        return xml[: found.start()] + xml[max(found.end(), found.end(2)) :]
    found = rng.choice(values)
    return (
        xml[: found.start()]
        + rng.choice([b"x y", b"-7", b"99999999999", b"1e999", b"ZZZZ0"])
        + xml[found.end() :]
    )


@pytest.mark.parametrize(
    "rounds", [15, pytest.param(600, marks=[pytest.mark.sweep, pytest.mark.timeout(1800)])]
)
@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
@pytest.mark.slow
def test_a_damaged_part_gives_a_score_and_never_a_crash(family, rounds, tmp_path):
    gold, rng = family.write(tmp_path / "gold"), Random(0)
    with zipfile.ZipFile(gold) as archive:
        parts = [name for name in archive.namelist() if not re.search(r"Layout(?!2)|docProps|media|\[", name)]
    zeros = 0
    for _ in range(rounds):
        result = rewrite(gold, gold.with_stem("result"), rng.choice(parts), lambda xml: damaged(xml, rng))
        for check in family.checks.values():
            score = judge(check.func, *check.sides(result, gold), options=check.options)
            assert score.reason
            zeros += score.value == 0
    assert zeros
