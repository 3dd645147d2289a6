"""The metrics about a document's paragraphs, pages and pictures."""

from collections.abc import Iterator
from pathlib import Path

from osw_evaluator import Score, UnreadableError, failed, metric, passed
from osw_evaluator.formats.document.docx import Docx
from osw_evaluator.formats.embedded import same_pixels
from osw_evaluator.metrics.document.text import changed_text
from osw_evaluator.metrics.rules import Rule, brief, equal, first_problem


class PageBreaks(Rule):
    page_break_count: int | None = None


@metric
def compare_line_spacing(result: Path, expected: Path) -> Score:
    """The text is the gold's, and so is each paragraph's line spacing."""
    gold, document = Docx(expected), Docx(result)

    def problems() -> Iterator[str]:
        yield from changed_text(document, gold)
        if len(document.paragraphs) != len(gold.paragraphs):
            yield f"there are {len(document.paragraphs)} paragraphs, expected {len(gold.paragraphs)}"
        for number, (ours, theirs) in enumerate(zip(document.paragraphs, gold.paragraphs, strict=True), 1):
            if not ours.line_spacing.matches(theirs.line_spacing):
                yield f"paragraph {number}'s spacing is {ours.line_spacing}, expected {theirs.line_spacing}"

    return first_problem(problems(), "the line spacing matches")


@metric
def is_first_line_centered(result: Path) -> Score:
    """The first paragraph with any text is centred."""
    first = next((each for each in Docx(result).paragraphs if each.text.strip()), None)
    if first is None:
        return failed("the document has no text")
    return equal(f"the alignment of {brief(first.text)}", first.alignment, "center")


@metric
def check_tabstops(
    result: Path, expected: Path, *, word_number_split_by_tabstop: int | None = None, index: int = 0
) -> Score:
    """Each paragraph has the gold's tab stops. The score falls by their error, as a share of the text width.

    The stretch between tabs at `index` must have `word_number_split_by_tabstop` words, if that is given.
    """
    gold = Docx(expected)
    theirs, ours = ([each for each in side.paragraphs if each.text.strip()] for side in (gold, Docx(result)))
    if not theirs:
        raise UnreadableError(expected, "has no text")
    if len(ours) != len(theirs):
        return failed(f"there are {len(ours)} paragraphs with text, expected {len(theirs)}")
    distance = 0
    for paragraph, model in zip(ours, theirs, strict=True):
        stretches = paragraph.text.split("\t")
        words = len(stretches[index].split()) if -len(stretches) <= index < len(stretches) else 0
        if word_number_split_by_tabstop not in (None, words):
            where = f"stretch {index} of {brief(paragraph.text)}"
            return failed(f"{where} has {words} words, expected {word_number_split_by_tabstop}")
        stops, wanted = paragraph.tab_stops, model.tab_stops
        sides, wanted_sides = [side for side, _ in stops], [side for side, _ in wanted]
        if sides != wanted_sides:
            return failed(f"the tab stops of {brief(paragraph.text)} are {sides}, expected {wanted_sides}")
        distance += sum(abs(a[1] - b[1]) for a, b in zip(stops, wanted, strict=True))
    off = distance / gold.text_width / len(ours)
    return Score(max(1 - off, 0), f"the tab stops are off by {off:.1%} of the text's width")


@metric
def contains_page_break(result: Path, rules: PageBreaks) -> Score:
    """The document has a page break, or exactly `page_break_count` of them."""
    count = Docx(result).page_breaks
    if rules.page_break_count is not None:
        return equal("the number of page breaks", count, rules.page_break_count)
    return passed("there is a page break") if count else failed("there is no page break")


@metric
def has_page_numbers_in_footers(result: Path) -> Score:
    """The footer of each section has a page-number field."""
    sections = enumerate(Docx(result).footer_fields, 1)
    problems = (
        f"section {number} has no page number in its footer"
        for number, fields in sections
        if "PAGE" not in fields
    )
    return first_problem(problems, "every footer has a page number")


@metric
def compare_docx_images(result: Path, expected: Path) -> Score:
    """The document shows the gold's pictures, in order and pixel for pixel."""
    theirs, ours = Docx(expected).pictures, Docx(result).pictures
    if len(ours) != len(theirs):
        return failed(f"the number of pictures is {len(ours)}, expected {len(theirs)}")
    pairs = enumerate(zip(ours, theirs, strict=True), 1)
    problems = (f"picture {number} is not the gold's" for number, pair in pairs if not same_pixels(*pair))
    return first_problem(problems, "the pictures match")
