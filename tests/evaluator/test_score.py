"""`osw.score`: what crosses the wire, and whose fault an unfit side is."""

import json
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import osw
from osw._core import operands
from osw.client.scoring import preview
from osw.errors import InvalidArgumentError
from tests.support.evaluator import CASES, load_case
from tests.support.office.parts import saved

pytestmark = pytest.mark.desktop

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: (
        st.lists(inner) | st.dictionaries(st.sampled_from(["$file", "$$file", "$"]) | st.text(), inner)
    ),
    max_leaves=8,
)


@given(JSON)
def test_data_never_turns_into_a_file(value):
    text = json.dumps(operands.encode([value, Path("/x/a.txt")], lambda path: path.name))
    assert operands.decode(json.loads(text), Path("/y")) == [value, Path("/y/a.txt")]


@pytest.mark.parametrize("name", ["../x", "a/../../x", "/etc/passwd", "C:\\x", "..\\x", "", "."])
def test_a_file_name_cannot_leave_its_folder(name):
    with pytest.raises(InvalidArgumentError):
        operands.inside(Path("/y"), name)


@pytest.fixture
def pair(tmp_path):
    for side, text in (("result", "one"), ("gold", "two")):
        (tmp_path / side).mkdir()
        (tmp_path / side / "same.txt").write_text(text)
    return tmp_path / "result/same.txt", tmp_path / "gold/same.txt"


def test_files_with_one_name_stay_two_files(pair):
    assert osw.score("compare_text_file", *pair).score == 0
    assert osw.score("compare_text_file", pair[1], pair[1]).score == 1


def test_large_files_go_as_blobs(pair):
    for file in pair:
        file.write_text("a line\n" * 1_500_000)
    assert osw.score("compare_text_file", *pair).score == 1


def test_a_missing_result_scores_zero_and_a_missing_gold_is_an_error(pair, tmp_path):
    verdict = osw.score("compare_text_file", tmp_path / "absent.txt", pair[1])
    assert (verdict.score, verdict.reason) == (0, "absent.txt does not exist")
    with pytest.raises(InvalidArgumentError, match=r"absent\.txt does not exist"):
        osw.score("compare_text_file", None, tmp_path / "absent.txt")


def test_an_oversized_result_scores_zero(pair):
    with pair[0].open("wb") as file:
        file.truncate(operands.MAX_FILE_BYTES + 1)
    verdict = osw.score("compare_text_file", *pair)
    assert verdict.score == 0
    assert "larger than the limit" in verdict.reason


def test_text_does_not_name_a_file_of_the_evaluator(pair):
    verdict = osw.score("compare_text_file", str(pair[1]), pair[1])
    assert verdict.score == 0
    assert "text where a file is needed" in verdict.reason


def test_wrong_names_and_options_are_errors_that_suggest_the_right_ones(pair):
    with pytest.raises(InvalidArgumentError, match="did you mean 'compare_text_file'"):
        osw.score("compare_textfile", *pair)
    with pytest.raises(InvalidArgumentError, match="did you mean 'ignore_case'"):
        osw.score("compare_text_file", *pair, options={"ignorecase": True})
    with pytest.raises(InvalidArgumentError, match="needs `expected`"):
        osw.score("compare_text_file", pair[0])
    with pytest.raises(InvalidArgumentError, match="give JSON data"):
        osw.score("exact_match", b"bytes", {"expected": "bytes"})
    assert "options.shade" in osw.score("compare_text_file", *pair, options={"shade": 1}).notes[0]


@pytest.mark.parametrize("suffix", ["xlsx", "docx", "odt", "pptx", "pdf", "zip"])
def test_a_file_is_previewed_as_text(client, suffix):
    passing = (
        each for each in sorted(CASES.glob(f"*/*.{suffix}")) if load_case(each.parent)[0]["score"] == 1
    )
    data = next(passing).read_bytes()
    assert any(line[:1].isalnum() for line in preview(client, f"a.{suffix}", data).splitlines())
    assert preview(client, f"a.{suffix}", data[:100]) is None
    assert preview(client, "a.png", data) is None


def test_a_preview_of_a_workbook_is_its_rows_up_to_a_limit(client):
    book = openpyxl.Workbook()
    for number in range(3000):
        book.active.append([number, None, "two\nlines"])
    lines = preview(client, "a.xlsx", saved(book)).splitlines()
    assert (lines[:2], lines[2000:]) == (["# Sheet", "0\t\ttwo lines"], ["(cut short after 2,000 lines)"])
