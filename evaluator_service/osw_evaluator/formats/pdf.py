"""PDF documents, read with PDFium."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import Any

import pypdfium2 as pdfium
from PIL import Image

from osw_evaluator.formats.picture import check_pixels
from osw_evaluator.judgement import UnreadableError

MAX_PAGES = 5000
MAX_CHARACTERS = 20_000_000
_PREVIEW_PIXELS = 256


@contextmanager
def open_pdf(path: Path) -> Iterator["Pdf"]:
    """Damage met in the block is an UnreadableError too."""
    try:
        with closing(pdfium.PdfDocument(path)) as document:
            if len(document) > MAX_PAGES:
                raise UnreadableError(path, f"has more than {MAX_PAGES:,} pages")
            yield Pdf(path, document)
    except pdfium.PdfiumError as error:
        problem = "is not a PDF, or is damaged or locked" if path.stat().st_size else "is empty"
        raise UnreadableError(path, problem) from error


class Pdf:
    def __init__(self, path: Path, document: Any) -> None:
        self._path = path
        self._document = document
        self.page_count = len(document)

    def text(self) -> str:
        """The text of all pages, with what is filled into forms."""
        texts, length = [], 0
        for page in self._pages():
            texts.append(page.get_textpage().get_text_range())
            length += len(texts[-1])
            if length > MAX_CHARACTERS:
                raise UnreadableError(self._path, f"has more than {MAX_CHARACTERS:,} characters")
        # PDFium marks a hyphen at the end of a line by a character of its own.
        return "\n".join(filter(None, texts)).replace("\r\n", "\n").replace("\ufffe", "-\n").strip()

    def pictures(self) -> Iterator[Image.Image]:
        """The pictures that the pages hold, in grey, and perhaps at a smaller size."""
        for page in self._pages():
            for picture in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]):
                check_pixels(self._path, *picture.get_px_size())
                yield _small_photograph(picture) or picture.get_bitmap().to_pil().convert("L")

    def previews(self) -> Iterator[Image.Image]:
        """Each page as a small grey picture."""
        for page in self._pages():
            scale = _PREVIEW_PIXELS / max(*page.get_size(), 1)
            yield page.render(scale=scale, grayscale=True).to_pil().convert("L")

    def _pages(self) -> Iterator[Any]:
        for index in range(self.page_count):
            page = self._document[index]
            if _has_fields_or_notes(page):
                # Their text counts as the page's only once they are part of it, and it is loaded anew.
                pdfium.raw.FPDFPage_Flatten(page, pdfium.raw.FLAT_NORMALDISPLAY)
                page.close()
                page = self._document[index]
            with closing(page):
                yield page


def _small_photograph(picture: Any) -> Image.Image | None:
    """A JPEG decodes several times as fast at a fraction of its size. PDFium deals with all else."""
    if picture.get_filters() == ["DCTDecode"]:
        with suppress(OSError, Image.DecompressionBombError):
            photograph = Image.open(BytesIO(picture.get_data()), formats=["JPEG"])
            if photograph.size == picture.get_px_size() and photograph.mode != "CMYK":
                photograph.draft("L", (_PREVIEW_PIXELS, _PREVIEW_PIXELS))
                return photograph.convert("L")
    return None


def _has_fields_or_notes(page: Any) -> bool:
    raw = pdfium.raw
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        raw.FPDFPage_CloseAnnot(annotation)
        if kind in (raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_STAMP):
            return True
    return False
