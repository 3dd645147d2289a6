"""The metrics about what a document says."""

from collections import Counter
from collections.abc import Iterator
from os.path import commonprefix
from pathlib import Path
from statistics import fmean
from typing import Annotated

from pydantic import Field

from osw_evaluator import Score, UnreadableError, failed, metric
from osw_evaluator.formats.document import open_document
from osw_evaluator.formats.document.docx import Docx
from osw_evaluator.formats.document.odt import Odt
from osw_evaluator.metrics.rules import Expected, brief, first_problem, gain_over

_CONTEXT = 30


@metric
def compare_docx_files(
    result: Path,
    expected: Path,
    *,
    ignore_blanks: bool = True,
    ignore_case: bool = False,
    ignore_order: bool = False,
    delete_empty_lines: bool = False,
    content_only: bool = False,
    fuzzy_match: bool = False,
) -> Score:
    """A docx or odt document has the gold's text, tables included. With `content_only` or `fuzzy_match`,
    the score is how alike the texts are.
    """
    gold = open_document(expected)
    document = type(gold)(result)
    by_paragraph = not (ignore_blanks or content_only)

    def tidy(texts: list[str]) -> list[str]:
        texts = [text.lower() for text in texts] if ignore_case else texts
        texts = [text for text in texts if text.strip()] if delete_empty_lines else texts
        texts = texts if by_paragraph else [_squeezed([text]) for text in texts]
        return sorted(texts) if ignore_order else texts

    if content_only or fuzzy_match:
        ours, theirs = (tidy(each.texts + each.table_texts) for each in (document, gold))
        if not by_paragraph:
            ours, theirs = [_squeezed(ours)], [_squeezed(theirs)]
        return _likeness(ours, theirs, "paragraphs")

    def problems() -> Iterator[str]:
        compare = _paragraph_differences if by_paragraph else _word_differences
        yield from compare("the text", tidy(document.texts), tidy(gold.texts))
        yield from _table_count_difference(document, gold)
        yield from compare("the text in tables", tidy(document.table_texts), tidy(gold.table_texts))

    return first_problem(problems(), "the text matches")


@metric
def compare_docx_files_and_ignore_new_lines(
    result: Path, expected: Path, *, ignore_blanks: bool = True
) -> Score:
    """A docx document has the gold's text, whatever empty paragraphs it has."""
    return compare_docx_files(result, expected, ignore_blanks=ignore_blanks, delete_empty_lines=True)


@metric
def compare_references(
    result: Path,
    expected: Path,
    *,
    reference_indicator: str = "References",
    reference_base_result: Annotated[float, Field(ge=0, lt=1)] = 0.5,
) -> Score:
    """How alike the paragraphs after the heading `reference_indicator` are to the gold's, on a scale
    that gives 0 for a likeness of `reference_base_result`.
    """

    def references(path: Path) -> list[str]:
        texts = Docx(path).texts
        after = texts[texts.index(reference_indicator) + 1 :] if reference_indicator in texts else []
        if entries := [text for text in after if text.strip()]:
            return entries
        raise UnreadableError(path, f"has no entries under a heading {reference_indicator!r}")

    theirs = references(expected)
    likeness = _likeness(references(result), theirs, "references")
    return Score(gain_over(reference_base_result, likeness.value), likeness.reason)


@metric
def compare_unique_train_records(result: Path, expected: tuple[Path, Path]) -> Score:
    """One line of the original is kept for each of the gold's trains. `expected` is [gold, original]."""
    gold, original, lines = (
        [text.strip() for text in Docx(path).texts if text.strip()] for path in (*expected, result)
    )

    def trains(records: list[str]) -> Counter[str]:
        return Counter(fields[1].strip() for record in records if len(fields := record.split(",")) == 4)

    def problems() -> Iterator[str]:
        known, ours, theirs = set(original), trains(lines), trains(gold)
        yield from (f"the line {brief(line)} is not in the original" for line in lines if line not in known)
        for train in theirs | ours:
            if ours[train] != (train in theirs):
                yield f"train {train} has {ours[train]} lines, expected {int(train in theirs)}"
        if len(lines) != len(gold):
            yield f"there are {len(lines)} lines, expected {len(gold)}"

    return first_problem(problems(), "each train has one line")


@metric
def compare_docx_tables(result: Path, expected: Path) -> Score:
    """The tables have the gold's rows, columns and text, apart from spaces around a cell's text."""
    gold, document = Docx(expected), Docx(result)

    def problems() -> Iterator[str]:
        yield from _table_count_difference(document, gold)
        for number, pair in enumerate(zip(document.tables, gold.tables, strict=True), 1):
            # To join tables whose columns differ, Writer lays their cells over new, narrower columns.
            spread = not any(table.joined for table in pair)
            ours, theirs = (table.texts(spread=spread) for table in pair)
            if list(map(len, ours)) != list(map(len, theirs)):
                yield f"table {number} has {_shape(ours)}, expected {_shape(theirs)}"
            for row, cells in enumerate(zip(ours, theirs, strict=True), 1):
                for column, (a, b) in enumerate(zip(*cells, strict=True), 1):
                    if a.strip() != b.strip():
                        yield f"table {number}, row {row}, column {column} is {brief(a)}, expected {brief(b)}"

    return first_problem(problems(), "the tables match")


def changed_text(document: Docx | Odt, gold: Docx | Odt) -> Iterator[str]:
    """Yield the ways in which the words differ from the gold's. Metrics of formatting allow none."""
    yield from _word_differences("the text", document.texts, gold.texts)
    yield from _table_count_difference(document, gold)
    yield from _word_differences("the text in tables", document.table_texts, gold.table_texts)


def _shape(rows: list[list[str]]) -> str:
    widths = " or ".join(map(str, sorted(set(map(len, rows))))) or "0"
    return f"{len(rows)} rows of {widths} cells"


def _squeezed(texts: list[str]) -> str:
    return " ".join(" ".join(texts).split())


def _table_count_difference(document: Docx | Odt, gold: Docx | Odt) -> Iterator[str]:
    if document.table_count != gold.table_count:
        yield f"the number of tables is {document.table_count}, expected {gold.table_count}"


def _word_differences(what: str, found: list[str], wanted: list[str]) -> Iterator[str]:
    if found != wanted and (ours := _squeezed(found)) != (theirs := _squeezed(wanted)):
        yield f"{what} {_contrast(ours, theirs)}"


def _paragraph_differences(what: str, found: list[str], wanted: list[str]) -> Iterator[str]:
    for number, (ours, theirs) in enumerate(zip(found, wanted, strict=False), 1):
        if ours != theirs:
            yield f"paragraph {number} of {what} {_contrast(ours, theirs)}"
    if len(found) != len(wanted):
        yield f"{what} has {len(found)} paragraphs, expected {len(wanted)}"


def _contrast(found: str, wanted: str) -> str:
    """The two texts around the first place where they differ."""
    place = len(commonprefix([found, wanted]))  # noqa: RUF071 (characters are what is meant)
    start = max(place - _CONTEXT, 0)
    return f"reads {found[start : place + _CONTEXT]!r}, expected {wanted[start : place + _CONTEXT]!r}"


def _likeness(found: list[str], wanted: list[str], what: str) -> Score:
    from rapidfuzz.fuzz import ratio

    if len(found) != len(wanted):
        return failed(f"there are {len(found)} {what}, expected {len(wanted)}")
    pairs = list(zip(found, wanted, strict=True))
    unlike = next((pair for pair in pairs if pair[0] != pair[1]), None)
    if unlike is None:
        return Score(1, "the text matches")
    likeness = fmean(ratio(*pair) for pair in pairs) / 100
    return Score(likeness, f"the text is {likeness:.1%} alike; it {_contrast(*unlike)}")


@metric
def fuzzy_place_math(result: Path, rules: Expected[list[str]]) -> Score:
    """The mean similarity of the three one-word places in a document to three of those in `expected`."""
    from rapidfuzz.distance import Indel

    places = " ".join(Docx(result).texts).split()
    if len(places) != 3:
        return failed(f"the document lists {len(places)} places, not 3")
    matches = [
        (Indel.normalized_similarity(place, each), place, each) for place in places for each in rules.expected
    ]
    # Each place, and each answer, counts once.
    likeness: dict[str, float] = {}
    used = set()
    for ratio, place, answer in sorted(matches, reverse=True):
        if place not in likeness and answer not in used:
            likeness[place] = ratio
            used.add(answer)
    if len(likeness) < 3:
        return Score(sum(likeness.values()) / 3, "a place is listed more than once")
    worst = min(likeness, key=likeness.__getitem__)
    return Score(sum(likeness.values()) / 3, f"the worst match is {brief(worst)}, at {likeness[worst]:.2f}")
