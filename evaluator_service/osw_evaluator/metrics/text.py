"""Metrics on text files."""

import csv
import difflib
import io
import re
from itertools import zip_longest
from pathlib import Path
from typing import Any

from osw_evaluator import Score, UnreadableError, failed, metric, passed
from osw_evaluator.formats.text import read_text
from osw_evaluator.metrics.rules import (
    Expectations,
    Expected,
    Regex,
    brief,
    check_records,
    equal,
    first_problem,
)

_LINE_WITH_TIME = re.compile(r"(?:[01]\d|2[0-3]):[0-5]\d:(?:[0-5]\d|60).*")
_NUMBER = re.compile(r"(?<![\d.])(?<!\d,)-?\d++(?:\.\d++)?+(?!,\d{3})")
_PYTHON_HEADERS = ("#!", "# -*- coding:", "# coding:", "# coding=")


def first_difference(found: list[str], wanted: list[str], unit: str = "line") -> str:
    """Describe the first difference between two lists of lines, or of other units."""
    for number, (ours, theirs) in enumerate(zip_longest(found, wanted), 1):
        if ours is None:
            return f"{unit} {number}, {brief(theirs)}, is missing"
        if theirs is None:
            return f"{unit} {number}, {brief(ours)}, is extra"
        if ours != theirs:
            return f"{unit} {number} is {brief(ours)}, not {brief(theirs)}"
    return f"every {unit} is the same"


def line_similarity(found: list[str], wanted: list[str]) -> Score:
    ratio = 1.0 if found == wanted else difflib.SequenceMatcher(a=found, b=wanted).ratio()
    return Score(ratio, first_difference(found, wanted))


@metric
def compare_text_file(
    result: Path, expected: Path, *, ignore_blanks: bool = False, ignore_case: bool = False
) -> Score:
    """Two files hold the same text. With `ignore_blanks`, any run of white space counts as one space."""

    def units(path: Path) -> list[str]:
        text = read_text(path, may_be_empty=True)
        text = text.lower() if ignore_case else text
        return text.split() if ignore_blanks else text.split("\n")

    wanted, found = units(expected), units(result)
    if found == wanted:
        return passed("the texts are the same")
    return failed(first_difference(found, wanted, "word" if ignore_blanks else "line"))


@metric
def diff_text_file(result: Path, expected: Path) -> Score:
    """The share of lines that two text files have in common."""
    wanted, found = (read_text(path, may_be_empty=True).splitlines() for path in (expected, result))
    return line_similarity(found, wanted)


@metric
def compare_python_pure_text(result: Path, expected: Path) -> Score:
    """Two Python files are the same but for blank lines, trailing space, tabs, shebang and coding lines."""

    def code(path: Path) -> list[str]:
        lines = read_text(path).splitlines()
        for _ in range(3):
            if lines and lines[0].strip().startswith(_PYTHON_HEADERS):
                del lines[0]
        return [line.expandtabs(4).rstrip() for line in lines if line.strip()]

    wanted, found = code(expected), code(result)
    if found == wanted:
        return passed("the code is the same")
    return failed(first_difference(found, wanted, "code line"))


@metric
def compare_result_files(result: Path, expected: Path) -> Score:
    """The file holds the gold file's number, alone or in a sentence; or else exactly its text."""
    wanted, found = read_text(expected).strip(), read_text(result).strip()
    number = _as_number(wanted)
    if number is None or found == wanted:
        return equal("the text", found, wanted)
    for candidate in map(_as_number, [found, *_NUMBER.findall(found)]):
        if candidate is not None and abs(candidate - number) < 1e-4:
            return passed(f"the file holds the number {wanted}")
    return failed(f"the number {wanted} is not in {brief(found)}")


def _as_number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


@metric
def file_contains(result: Path, rules: Expected[list[str]]) -> Score:
    """The file holds every text in `expected`."""
    text = read_text(result)
    problems = (f"{brief(part)} is not in {result.name}" for part in rules.expected if part not in text)
    return first_problem(problems, f"{result.name} holds every expected text")


@metric
def check_line_number(result: Path, rules: Expected[int]) -> Score:
    """Exactly `expected` lines of the file hold a time of day, such as 13:05:59."""
    count = len(_LINE_WITH_TIME.findall(read_text(result)))
    return equal("the number of lines with a time", count, rules.expected)


@metric
def check_list(result: Path, rules: Expectations[Regex]) -> Score:
    """Each pattern in `expect` matches some line of the file, and none in `unexpect` matches any."""
    # An empty listing is an answer: it is what `diff` prints for equal folders.
    lines = io.StringIO(read_text(result, may_be_empty=True)).readlines()

    def match(pattern: str) -> str | None:
        return next(filter(re.compile(pattern).search, lines), None)

    problems = [f"no line matches {pattern!r}" for pattern in rules.expect if not match(pattern)]
    problems += [f"{brief(line)} matches {each!r}" for each in rules.unexpect if (line := match(each))]
    return first_problem(problems, "the lines meet every rule")


@metric
def check_csv(result: Path, rules: Expectations[dict[str, Any]]) -> Score:
    """A CSV file has a row with the fields of each entry in `expect`, and none for those in `unexpect`."""
    try:
        rows = csv.reader(io.StringIO(read_text(result)))
        header = next(rows, [])
        records = [dict(zip(header, row, strict=False)) for row in rows]
    except csv.Error as error:
        raise UnreadableError(result, f"is not CSV ({error})") from None
    for fields in (*rules.expect, *rules.unexpect):
        if absent := [name for name in fields if name not in header]:
            return failed(f"{result.name} has no column {absent[0]!r}")
    return check_records("row", records, rules)
