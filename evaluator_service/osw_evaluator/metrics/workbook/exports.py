"""CSV exports, which are compared line by line: how a value is quoted or shown is part of the result."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from osw_evaluator import Score, TaskError, UnreadableError, metric
from osw_evaluator.formats.text import MAX_TEXT_BYTES, check_size
from osw_evaluator.metrics.rules import brief, first_problem


@metric
def compare_csv(
    result: Path, expected: Path | list[Path], *, strict: bool = True, ignore_case: bool = False
) -> Score:
    """The file has the lines of the gold, or of one of several. Spaces around them count if `strict`."""
    golds = [
        read_lines(path, strip=not strict)
        for path in (expected if isinstance(expected, list) else [expected])
    ]
    if not golds:
        raise TaskError("compare_csv has no gold file; add one to `expected`.")
    lines = read_lines(result, strip=not strict)
    scores = (
        first_problem(line_differences(result.name, lines, gold, ignore_case), f"all {len(gold)} lines match")
        for gold in golds
    )
    return max(scores, key=lambda score: score.value)


def read_lines(path: Path, *, strip: bool) -> list[str]:
    """Return a file's lines, without blank ones at the end. Bytes that are not UTF-8 are preserved."""
    if not path.is_file():
        raise UnreadableError(path, "does not exist")
    check_size(path, MAX_TEXT_BYTES)
    lines = path.read_text(encoding="utf-8-sig", errors="surrogateescape").split("\n")
    if strip:
        lines = [line.strip() for line in lines]
    while lines and not lines[-1]:
        lines.pop()
    return lines


def line_differences(what: str, found: list[str], wanted: list[str], ignore_case: bool) -> Iterator[str]:
    if found == wanted:
        return
    for number, (ours, theirs) in enumerate(zip_longest(found, wanted), 1):
        if ours is None or theirs is None:
            yield f"{what} has {len(found)} lines, expected {len(wanted)}"
        elif ours != theirs and not (ignore_case and ours.lower() == theirs.lower()):
            yield f"line {number} of {what} is {brief(ours)}, expected {brief(theirs)}"
