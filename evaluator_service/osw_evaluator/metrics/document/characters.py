"""The metrics about how a document's characters are formatted."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from osw_evaluator import Score, UnreadableError, failed, metric, passed
from osw_evaluator.formats.document.docx import Docx
from osw_evaluator.formats.document.odt import Odt
from osw_evaluator.formats.document.word_text import Run
from osw_evaluator.metrics.document.color_difference import ciede2000
from osw_evaluator.metrics.document.text import changed_text
from osw_evaluator.metrics.rules import Rule, brief, first_problem
from osw_evaluator.metrics.runs import side_by_side

_YELLOW, _WHITE = "#ffff00", "#ffffff"
_RED, _BLUE = (255, 0, 0), (0, 0, 255)


class FontName(Rule):
    font_name: str


class _Word(NamedTuple):
    text: str


def _runs(document: Docx) -> list[Run]:
    return [run for paragraph in (*document.paragraphs, *document.table_paragraphs) for run in paragraph.runs]


@metric
def check_highlighted_words(result: Path, expected: Path) -> Score:
    """An odt document has the gold's text, with no highlight in yellow or in a colour that the gold lacks."""
    gold, document = Odt(expected), Odt(result)

    def problems() -> Iterator[str]:
        yield from changed_text(document, gold)
        for text, color in document.highlights:
            if color == _YELLOW or (color != _WHITE and all(color != kept for _, kept in gold.highlights)):
                yield f"{brief(text)} is highlighted in {'yellow' if color == _YELLOW else color}"

    return first_problem(problems(), "no text is highlighted, and the words are unchanged")


@metric
def compare_font_names(result: Path, rules: FontName) -> Score:
    """All of a docx document's text, tables included, is in the font `font_name`."""
    if not (runs := _runs(Docx(result))):
        return failed("the document has no text")
    wrong = (run for run in runs if run.font != rules.font_name)
    problems = (
        f"{brief(run.text)} is in {run.font or 'no named font'}, expected {rules.font_name}" for run in wrong
    )
    return first_problem(problems, f"all text is in {rules.font_name}")


@metric
def compare_subscript_contains(result: Path, expected: Path) -> Score:
    """One of the gold's subscripts is there: the same characters, at the same place in their paragraph."""
    theirs = dict.fromkeys(Docx(expected).subscripts())
    if not theirs:
        raise UnreadableError(expected, "has no subscript")
    shared = next((each for each in Docx(result).subscripts() if each in theirs), None)
    before, text = shared or next(iter(theirs))
    which = f"{text!r} after {before[-20:]!r}"
    return passed(f"{which} is a subscript") if shared else failed(f"{which} is not a subscript of its own")


@metric
def check_italic_font_size_14(result: Path, expected: Path) -> Score:
    """The text is the gold's, what is italic in the gold still is, and italic text is 14 pt."""
    gold, document = Docx(expected), Docx(result)

    def problems() -> Iterator[str]:
        yield from changed_text(document, gold)
        any_italic = False
        for ours, theirs in side_by_side(_runs(document), _runs(gold)):
            if not ours.italic:
                if theirs.italic:
                    yield f"{brief(theirs.text)} is not italic"
            elif ours.points == 14:
                any_italic = True
            elif not (theirs.italic_by_style and ours.points == theirs.points):  # Such as a caption.
                yield f"the italic {brief(ours.text)} is {ours.points:g} pt, expected 14"
        if not any_italic:
            yield "no text is italic and 14 pt"

    return first_problem(problems(), "the italic text is 14 pt")


@metric
def evaluate_strike_through_last_paragraph(result: Path, expected: Path) -> Score:
    """The text is the gold's, and all of the last paragraph that has any is struck through."""
    gold, document = Docx(expected), Docx(result)

    def problems() -> Iterator[str]:
        yield from changed_text(document, gold)
        runs = next((each.runs for each in reversed(document.paragraphs) if each.text.strip()), [])
        if not runs:
            yield "the document has no text"
        yield from (f"{brief(run.text)} is not struck through" for run in runs if not run.struck)

    return first_problem(problems(), "the last paragraph is struck through")


@metric
def evaluate_colored_words_in_tables(result: Path, expected: Path, *, threshold: float = 3.5) -> Score:
    """The text is the gold's, and each word in a table is red if it starts with a vowel and else blue,
    to within `threshold` (CIEDE2000).
    """
    gold, document = Docx(expected), Docx(result)

    @cache
    def near(rgb: tuple[int, int, int], wanted: tuple[int, int, int]) -> bool:
        return ciede2000(rgb, wanted) <= threshold

    def problems() -> Iterator[str]:
        yield from changed_text(document, gold)
        paragraphs = [each for each in document.table_paragraphs if each.text.strip()]
        if not paragraphs:
            yield "no table has any words"
        for paragraph in paragraphs:
            for (word,), run in side_by_side(map(_Word, paragraph.text.split()), paragraph.runs):
                color, wanted = run.color, _color_for(word)
                # An entry such as "ice cream" may be coloured by its first word.
                if not near(color.rgb, wanted) and not near(color.rgb, _color_for(paragraph.text)):
                    yield f"{brief(word)} is {color}, expected {'red' if wanted == _RED else 'blue'}"

    return first_problem(problems(), "words that start with a vowel are red, and the others blue")


def _color_for(text: str) -> tuple[int, int, int]:
    return _RED if text.lstrip()[0].lower() in "aeiou" else _BLUE
