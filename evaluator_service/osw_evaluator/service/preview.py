"""An office file or an archive as plain text, for a viewer that has no reader of its own."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from osw_evaluator.formats.archive import unpacked
from osw_evaluator.formats.deck.slides import Deck
from osw_evaluator.formats.document import open_document
from osw_evaluator.formats.workbook.book import Workbook
from osw_evaluator.judgement import UnreadableError

MAX_LINES = 2000
MAX_LINE_LENGTH = 2000


def preview(path: Path) -> str | None:
    """Return the file's text, or None if it is of another kind or cannot be read."""
    if not (reader := READERS.get(path.suffix.lower())):
        return None
    try:
        lines = [line[:MAX_LINE_LENGTH] for line in islice(reader(path), MAX_LINES + 1)]
    except UnreadableError:
        return None
    if len(lines) > MAX_LINES:
        lines[-1] = f"(cut short after {MAX_LINES:,} lines)"
    return "\n".join(lines)


def _workbook(path: Path) -> Iterator[str]:
    for sheet in Workbook(path).sheets:
        yield f"# {sheet.name}"
        for row in sheet.rows:
            cells = (f"{each:.15g}" if isinstance(each, float) else str(each) for each in row)
            yield "\t".join(" ".join(cell.split()) for cell in cells).rstrip("\t")


def _document(path: Path) -> Iterator[str]:
    document = open_document(path)
    yield from document.texts
    if document.table_texts:
        yield "# Tables"
        yield from document.table_texts


def _deck(path: Path) -> Iterator[str]:
    for number, slide in enumerate(Deck(path).slides, 1):
        yield f"# Slide {number}"
        for shape in (each for outer in slide.shapes for each in outer.walk()):
            yield from shape.text.splitlines()
            for row in shape.table or ():
                yield "\t".join(" ".join(paragraph.text for paragraph in cell) for cell in row)


def _pdf(path: Path) -> Iterator[str]:
    from osw_evaluator.formats.pdf import open_pdf

    with open_pdf(path) as pdf:
        return iter(pdf.text().splitlines())


def _archive(path: Path) -> Iterator[str]:
    with unpacked(path) as members:
        return iter(sorted(members))


READERS: dict[str, Callable[[Path], Iterator[str]]] = {
    **dict.fromkeys((".xlsx", ".xlsm"), _workbook),
    **dict.fromkeys((".docx", ".odt"), _document),
    **dict.fromkeys((".zip", ".epub", ".tar", ".tgz", ".gz", ".bz2", ".xz"), _archive),
    ".pptx": _deck,
    ".pdf": _pdf,
}
