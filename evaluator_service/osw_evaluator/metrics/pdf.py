"""Metrics on PDF documents."""

from pathlib import Path
from typing import Literal

from PIL.Image import Image

from osw_evaluator import Score, UnreadableError, failed, metric, passed
from osw_evaluator.formats.picture import resized
from osw_evaluator.metrics.file_lists import Files, listed, mean, pairs
from osw_evaluator.metrics.pictures import alike
from osw_evaluator.metrics.rules import ORDERINGS, Rule
from osw_evaluator.metrics.text import first_difference

# Two pictures look alike if at most this many of their hashes' 64 bits differ.
MAX_HASH_DISTANCE = 5


class PageCountRule(Rule):
    relation: Literal["eq", "ne", "lt", "le", "gt", "ge"]
    ref_value: int


@metric
def check_pdf_pages(result: Path, rules: PageCountRule) -> Score:
    """The number of pages compares with `ref_value` as `relation` says."""
    from osw_evaluator.formats.pdf import open_pdf

    with open_pdf(result) as pdf:
        holds = ORDERINGS[rules.relation](pdf.page_count, rules.ref_value)
    return Score(
        float(holds), f"the page count is {pdf.page_count}; wanted: {rules.relation} {rules.ref_value}"
    )


@metric
def compare_pdfs(result: Files, expected: Files) -> Score:
    """The similarity of two PDFs' texts, or its mean over two lists. PDFs with no text must look alike."""
    scores, faults = [], []
    for number, (ours, theirs) in enumerate(pairs(result, expected), 1):
        try:
            score = _likeness(ours, theirs) if theirs else failed("it is missing")
        except UnreadableError as error:
            faults.append(error)
            score = failed(str(error))
        scores.append((ours.name if ours else f"PDF {number}", score))
    total = mean(scores, "the PDFs have the same content")
    if faults:
        fault = next((each for each in faults if each.path in listed(expected)), faults[0])
        raise UnreadableError(fault.path, fault.problem, credit=total.value)
    return total


@metric
def compare_pdf_images(result: Path, expected: Path) -> Score:
    """The share of the pictures in a PDF that look like those in the gold one, which has as many."""
    from osw_evaluator.formats.pdf import open_pdf
    from osw_evaluator.formats.similarity import perceptual_hash

    def hashes(path: Path) -> list[int]:
        with open_pdf(path) as pdf:
            return list(map(perceptual_hash, pdf.pictures()))

    wanted, found = hashes(expected), hashes(result)
    if len(found) != len(wanted):
        return failed(f"the PDF holds {len(found)} pictures, not {len(wanted)}")
    if not wanted:
        return passed("neither PDF holds a picture")
    distances = ((ours ^ theirs).bit_count() for ours, theirs in zip(found, wanted, strict=True))
    scores = [
        (f"picture {number}", Score(float(distance <= MAX_HASH_DISTANCE), "it looks different"))
        for number, distance in enumerate(distances, 1)
    ]
    return mean(scores, "the PDFs hold the same pictures")


def _likeness(result: Path | None, expected: Path) -> Score:
    wanted = _text(expected)
    if not result:
        return failed("it is missing")
    found = _text(result)
    if not wanted and not found:
        return _same_looks(result, expected)
    return Score(_text_ratio(found, wanted), first_difference(found.splitlines(), wanted.splitlines()))


def _text(path: Path) -> str:
    from osw_evaluator.formats.pdf import open_pdf

    with open_pdf(path) as pdf:
        return pdf.text()


def _text_ratio(found: str, wanted: str) -> float:
    from rapidfuzz.distance import Indel

    # A high cutoff makes the comparison much quicker, and most results are close, so try that first.
    ratios = (Indel.normalized_similarity(found, wanted, score_cutoff=least) for least in (0.99, 0.9, 0))
    return next(filter(None, ratios), 0.0)


def _same_looks(result: Path, expected: Path) -> Score:
    from osw_evaluator.formats.pdf import open_pdf

    def previews(path: Path) -> list[Image]:
        with open_pdf(path) as pdf:
            return [resized(page, (64, 64)) for page in pdf.previews()]

    wanted, found = previews(expected), previews(result)
    if len(found) != len(wanted):
        return failed(f"it has {len(found)} pages, not {len(wanted)}")
    for number, (ours, theirs) in enumerate(zip(found, wanted, strict=True), 1):
        if _is_blank(ours) != _is_blank(theirs) or not alike(ours, theirs).value:
            return failed(f"there is no text, and page {number} looks different")
    return passed("there is no text, and the pages look the same")


def _is_blank(page: Image) -> bool:
    return len(page.getcolors() or ()) == 1
