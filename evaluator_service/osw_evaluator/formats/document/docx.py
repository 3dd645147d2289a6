"""Word documents: their text, tables, pictures and sections."""

from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from osw_evaluator.formats.document.word_styles import VAL, Styles, W
from osw_evaluator.formats.document.word_text import SUBSCRIPT_TAGS, TWIPS, Paragraph, children
from osw_evaluator.formats.opc import RELATIONSHIP, Part, open_package
from osw_evaluator.formats.xml import Element, child, integer, required

_MAX_COLUMNS = 1024
_P, _BR, _TBL, _TR, _TC = (W + name for name in ("p", "br", "tbl", "tr", "tc"))


class TableCell(NamedTuple):
    text: str
    span: int
    """How many columns it covers."""


class Table(NamedTuple):
    rows: list[list[TableCell]]
    joined: bool
    """Whether the file holds it as several tables that touch."""

    def texts(self, *, spread: bool) -> list[list[str]]:
        """Return the cells' texts. A merged cell's is repeated in each row, and if `spread`, each column."""
        return [_spread(row) if spread else [cell.text for cell in row] for row in self.rows]


def _spread(row: list[TableCell]) -> list[str]:
    return [cell.text for cell in row for _ in range(cell.span)]


class Docx:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._part = open_package(path, "a docx document", "document")
        self._body = required(self._part.root, W + "body")
        self._styles = Styles(self._part)

    @cached_property
    def paragraphs(self) -> list[Paragraph]:
        """The paragraphs outside tables."""
        return [Paragraph(each, self._styles) for each in children(self._body, _P)]

    @cached_property
    def table_paragraphs(self) -> list[Paragraph]:
        cells = (cell for table in children(self._body, _TBL) for cell in table.iter(_TC))
        return [Paragraph(each, self._styles) for cell in cells for each in children(cell, _P)]

    def subscripts(self) -> Iterator[tuple[str, str]]:
        """For each subscript, the text before it in its paragraph, and its own. Both are without spaces."""
        marks = self._body.iter(*SUBSCRIPT_TAGS)
        for element in dict.fromkeys(paragraph for mark in marks for paragraph in mark.iterancestors(_P)):
            before = ""
            for lowered, runs in groupby(
                Paragraph(element, self._styles).runs, key=lambda run: run.subscript
            ):
                text = "".join("".join(run.text.split()) for run in runs)
                if lowered:
                    yield before, text
                before += text

    @property
    def texts(self) -> list[str]:
        """The text of each paragraph outside tables."""
        return [paragraph.text for paragraph in self.paragraphs]

    @property
    def table_texts(self) -> list[str]:
        """The text of each paragraph in tables, without spaces at its end, which Writer may drop."""
        return [paragraph.text.rstrip(" ") for paragraph in self.table_paragraphs]

    @property
    def table_count(self) -> int:
        return len(self._touching_tables)

    @cached_property
    def _touching_tables(self) -> list[list[Element]]:
        """The tables, in groups with no paragraph between them. Writer saves such a group as one table."""
        blocks = groupby(children(self._body, _TBL, _P), key=lambda block: block.tag)
        return [list(group) for tag, group in blocks if tag == _TBL]

    @property
    def tables(self) -> list[Table]:
        """The tables. Those with no paragraph between them count as one."""
        return [
            Table([row for table in group for row in self._rows(table)], joined=len(group) > 1)
            for group in self._touching_tables
        ]

    def _rows(self, table: Element) -> Iterator[list[TableCell]]:
        above: list[str] = []
        for row in children(table, _TR):
            cells, column = [], 0
            for cell in children(row, _TC):
                lines = (Paragraph(each, self._styles).text.rstrip(" ") for each in children(cell, _P))
                text, settings = "\n".join(lines), child(cell, W + "tcPr")
                merge = child(settings, W + "vMerge")
                if merge is not None and merge.get(VAL) != "restart" and column < len(above):
                    text = above[column]
                span = min(integer(child(settings, W + "gridSpan"), VAL, 1), _MAX_COLUMNS)
                cells.append(TableCell(text, span))
                column += span
            above = _spread(cells)
            yield cells

    @property
    def pictures(self) -> list[bytes]:
        """The files of the pictures that the body shows, each once: Writer saves equal ones as one."""
        uses = [(each, "embed") for each in self._body.iter("{*}blip")]
        uses += [(each, "id") for each in self._body.iter("{*}imagedata")]
        parts = [self._part.follow(each, name) for each, name in uses if each.get(RELATIONSHIP + name)]
        return list(dict.fromkeys(part.read() for part in dict.fromkeys(parts)))

    @property
    def page_breaks(self) -> int:
        breaks = (each for each in self._body.iter(_BR) if each.get(W + "type") == "page")
        return sum(next(each.iterancestors(_TBL, W + "del"), None) is None for each in breaks)

    @property
    def text_width(self) -> int:
        """The width between the first section's margins, in twips."""
        section = next(self._body.iter(W + "sectPr"), self._body)
        margins = section.find(W + "pgMar")
        page = integer(section.find(W + "pgSz"), W + "w", 12240, TWIPS)
        return max(page - sum(integer(margins, W + side, 1440, TWIPS) for side in ("left", "right")), 1)

    @property
    def footer_fields(self) -> list[set[str]]:
        """For each section, the fields in its footer, such as PAGE."""
        sections: list[set[str]] = []
        for section in self._body.iter(W + "sectPr"):
            own = section.find(f"{W}footerReference[@{W}type='default']")
            inherited = sections[-1] if sections else set()
            sections.append(inherited if own is None else _fields(self._part.follow(own)))
        return sections or [set()]


def _fields(part: Part) -> set[str]:
    codes = [""]
    for each in part.root.iter(W + "fldSimple", W + "fldChar", W + "instrText"):
        if each.tag == W + "instrText":
            codes[-1] += each.text or ""  # One field's code may be split over runs.
        else:
            codes += [each.get(W + "instr", ""), ""]
    return {words[0].upper() for words in map(str.split, codes) if words}
