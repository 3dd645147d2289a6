"""Metrics on archives and on EPUB books."""

import filecmp
import posixpath
from itertools import zip_longest
from pathlib import Path
from typing import Literal

from lxml import etree

from osw_evaluator import Score, TaskError, UnreadableError, failed, metric, passed
from osw_evaluator.formats.archive import unpacked
from osw_evaluator.formats.xml import parse_html
from osw_evaluator.formats.zipped import open_zip
from osw_evaluator.metrics.file_lists import mean
from osw_evaluator.metrics.rules import same_names
from osw_evaluator.metrics.text import line_similarity
from osw_evaluator.vocabulary.metric_call import judge

METRIC_FOR_TYPE = {
    "text": "compare_text_file",
    "pdf": "compare_pdfs",
    "docx": "compare_docx_files",
    "ppt": "compare_pptx_files",
    "image": "compare_images",
    "csv": "compare_csv",
    "audio": "compare_audios",
    "video": "compare_videos",
}
SAME_PDF = 0.95
# A book's index files. Lines that hold the given word differ between conversions, and are ignored.
_BOOK_INDEXES = {"toc.ncx": "navPoint", "content.opf": "dc:identifier"}


@metric
def compare_archive(
    result: Path,
    expected: Path,
    *,
    file_path: str = "",
    file_type: Literal["text", "pdf", "docx", "ppt", "image", "csv", "audio", "video"] = "text",
) -> Score:
    """The mean similarity of the files under `file_path` in two zip or tar archives with the same names."""
    prefix = posixpath.normpath(f"/{file_path}/.").rstrip("/")[1:] + "/" if file_path.strip("./") else ""
    with unpacked(expected) as gold, unpacked(result) as ours:
        wanted = sorted(name for name in gold if name.startswith(prefix))
        if not wanted:
            raise UnreadableError(expected, f"has no files under {file_path or 'its top folder'}")
        names = same_names(result.name, (name for name in ours if name.startswith(prefix)), wanted)
        if not names.value:
            return names
        scores = [(name, _likeness(METRIC_FOR_TYPE[file_type], name, ours, gold)) for name in wanted]
    return mean(scores, "the archives hold the same files")


@metric
def compare_zip_files(result: Path, expected: Path) -> Score:
    """Two archives hold the same files: byte for byte, or for a PDF with 95% of the same text."""
    with unpacked(expected) as gold, unpacked(result) as ours:
        if not (names := same_names(result.name, ours, gold)).value:
            return names
        for name in gold:
            if name.lower().endswith(".pdf"):
                if (score := _likeness("compare_pdfs", name, ours, gold)).value < SAME_PDF:
                    return failed(f"{name}: {score.reason}")
            elif not filecmp.cmp(ours[name], gold[name], shallow=False):
                return failed(f"{name} differs")
    return passed("the archives hold the same files")


def _likeness(func: str, name: str, ours: dict[str, Path], gold: dict[str, Path]) -> Score:
    if filecmp.cmp(ours[name], gold[name], shallow=False):
        return passed("it is the same")
    try:
        score = judge(func, ours[name], gold[name])
    except TaskError as error:
        raise TaskError(f"{name} in the gold archive: {error}") from None
    return Score(score.value, score.reason.removeprefix(ours[name].name).lstrip(": "))


@metric
def compare_epub(result: Path, expected: Path) -> Score:
    """The mean share of lines that the chapters and indexes of two EPUB books have in common."""
    wanted, found = _book_parts(expected), _book_parts(result)
    if not wanted:
        raise UnreadableError(expected, "has no .html chapters")
    scores = []
    for ours, theirs in zip_longest(found, wanted):
        if ours and theirs:
            scores.append((ours, line_similarity(found[ours], wanted[theirs])))
        else:
            scores.append((ours or theirs, failed("it is extra" if ours else "it is missing")))
    return mean(scores, "the books are the same")


def _book_parts(path: Path) -> dict[str, list[str]]:
    """The lines of each part that is compared, in the order of their names."""
    parts = {}
    with open_zip(path, "an EPUB book") as book:
        if "META-INF/container.xml" not in book.namelist():
            raise UnreadableError(path, "is not an EPUB book: it has no META-INF/container.xml")
        for name in sorted(book.namelist()):
            if name in _BOOK_INDEXES:
                lines = book.read(name).decode("utf-8-sig").splitlines()
                parts[name] = [line for line in lines if _BOOK_INDEXES[name] not in line]
            elif name.endswith(".html"):
                # Line ends depend on the program that wrote the page, so rebuild the lines from its elements.
                page = parse_html(path, book.read(name).translate(None, b"\r\n"))
                text = etree.tostring(page, method="html", pretty_print=True, encoding="unicode")
                parts[name] = text.splitlines()
    return parts
