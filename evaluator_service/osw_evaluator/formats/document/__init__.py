"""Text documents: docx and odt."""

from pathlib import Path

from osw_evaluator.formats.document.docx import Docx
from osw_evaluator.formats.document.odt import Odt
from osw_evaluator.formats.zipped import Container


def open_document(path: Path) -> Docx | Odt:
    """Either kind, going by what the file holds."""
    return Odt(path) if "content.xml" in Container(path, "a docx or odt document") else Docx(path)
