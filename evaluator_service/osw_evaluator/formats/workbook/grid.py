"""The values of a sheet's cells.

python-calamine reads them fast. But given a whole workbook, it refuses some sound ones, trims text and
loses dates. So it is given a small package of our own, with one sheet and no styles, and the numbers that
stand for dates are turned into dates here.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

from lxml import etree

from osw_evaluator.formats.opc import RELATIONSHIP, Part
from osw_evaluator.formats.workbook.cells import Cell, ErrorValue, Value, column_number
from osw_evaluator.formats.workbook.dates import Calendar
from osw_evaluator.formats.xml import Element, integer, local_name, malformed, parse_xml, required
from osw_evaluator.judgement import UnreadableError

# Values are held as a full grid from A1, so one far-away cell costs as much as a full sheet.
MAX_GRID_CELLS = 10_000_000

# Nearly every program writes cells in one way, which the patterns below rely on. Any other is rewritten.
_UNUSUAL_CELL = re.compile(
    rb'<c(?! r="[A-Z]{1,3}+[1-9]\d{0,8}+"(?: s="\d{1,9}+")?+(?: t="\w++")?+'
    rb'(?:>|(?: [cv]m="\d++")*+ ?/?>))[\s/>]'
)
_UNUSUAL_TAG = re.compile(rb'<t\s(?!xml:space="preserve">)')
_PREFIXED_TAG = re.compile(rb":(?:c|t|row)[\s/>]")
_FAR_CELL = re.compile(rb' r="[A-Z](?:[A-Z]|\d{6})')  # Past column Z or row 99,999.
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</)')
_ISO_CELL = re.compile(rb'<c r="([A-Z]++)(\d++)"(?: s="(\d+)")? t="d"')
_STYLED_CELL = rb'<c r="([A-Z]++)(\d++)"(?: s="(%s)"%s)'
_ADDRESS = re.compile(r"\$?([A-Z]{1,3})\$?([1-9][0-9]{0,8})")

_LINK = '<Relationships><Relationship Id="a" Type="{}/{}" Target="{}"/></Relationships>'
_WRAPPING = {
    "_rels/.rels": _LINK.format(RELATIONSHIP[1:-1], "officeDocument", "xl/workbook.xml"),
    "xl/_rels/workbook.xml.rels": _LINK.format(RELATIONSHIP[1:-1], "worksheet", "worksheets/sheet.xml"),
    "xl/workbook.xml": f'<workbook xmlns:r="{RELATIONSHIP[1:-1]}"><sheets>'
    '<sheet name="a" sheetId="1" r:id="a"/></sheets></workbook>',
}


def read_grid(name: str, sheet: Part, strings: Part | None, calendar: Calendar) -> list[list[Value]]:
    """The values of the sheet called `name` from A1 on, in rows of one length.

    Raises UnreadableError if the sheet is damaged, or if its values reach past MAX_GRID_CELLS.
    """
    path, xml = sheet.container.path, sheet.read()
    if b"<sheetData" not in xml or _UNUSUAL_CELL.search(xml) or _has_unusual_tags(xml):
        root = parse_xml(path, xml)
        if local_name(root) in ("chartsheet", "dialogsheet"):
            return []
        _name_cells(required(root, "{*}sheetData"))
        xml = _with_usual_tags(root)
    _check_size(path, name, xml)

    texts = b"<sst></sst>" if strings is None else strings.read()
    if b"<sst" not in texts or _has_unusual_tags(texts):
        texts = _with_usual_tags(parse_xml(path, texts))

    has_iso_dates = b' t="d"' in xml
    rows = _stored_values(path, _ISO_CELL.sub(_as_text, xml) if has_iso_dates else xml, texts)
    readings = calendar.readings
    for row, column, style in _places(rows, _styled_cells(xml, readings)):
        if type(days := row[column]) is float:
            row[column] = readings[style](days)
    for row, column, style in _places(rows, _ISO_CELL.finditer(xml) if has_iso_dates else ()):
        row[column] = calendar.from_iso(str(row[column]), style)
    return rows


def _has_unusual_tags(xml: bytes) -> bool:
    return b"<!" in xml or bool(_UNUSUAL_TAG.search(xml) or _PREFIXED_TAG.search(xml))


def _name_cells(data: Element) -> None:
    """Give each cell its address, which a file may leave out, and the usual order of attributes."""
    row_number = 0
    for row in data:
        row_number, column = integer(row, "r", row_number + 1), 0
        for cell in row.iterchildren("{*}c"):
            address = _ADDRESS.fullmatch(cell.get("r", "").upper() or str(Cell(row_number, column + 1)))
            if address is None:
                raise malformed(cell, "has a bad address")
            column = column_number(address[1])
            usual = {"r": address[1] + address[2], "s": str(integer(cell, "s")), "t": cell.get("t", "n")}
            cell.attrib.clear()
            cell.attrib.update(usual)


def _with_usual_tags(root: Element) -> bytes:
    """In UTF-8, with no comments or CDATA, no prefixes on tags, and no attributes on text."""
    for element in root.iter("{*}*"):
        element.tag = local_name(element)
        if element.tag == "t":
            element.attrib.clear()
    etree.cleanup_namespaces(root)
    return etree.tostring(root, encoding="utf-8")


def _check_size(path: Path, name: str, xml: bytes) -> None:
    """Refuse a grid that is too large before it is built."""
    if _FAR_CELL.search(xml) and (filled := _FILLED_CELL.findall(xml)):
        columns, rows = map(set, zip(*filled, strict=True))
        last = Cell(max(map(int, rows)), max(column_number(letters.decode()) for letters in columns))
        if last.row * last.column > MAX_GRID_CELLS:
            problem = f"has values as far as {name}!{last}, past the limit of {MAX_GRID_CELLS:,} cells"
            raise UnreadableError(path, problem)


def _stored_values(path: Path, sheet: bytes, strings: bytes) -> list[list[Value]]:
    """Numbers, text, truth values and errors, with no regard to styles."""
    from python_calamine import CalamineError, CalamineWorkbook, CellError

    package = BytesIO()
    with ZipFile(package, "w") as archive:
        for name, text in _WRAPPING.items():
            archive.writestr(name, text)
        for name, xml in (("xl/worksheets/sheet.xml", sheet), ("xl/sharedStrings.xml", strings)):
            archive.writestr(name, xml.replace(b"<t>", b'<t xml:space="preserve">'))
    package.seek(0)
    try:
        cells = CalamineWorkbook.from_filelike(package).get_sheet_by_index(0, load_merged_cells=False)
        rows = cells.to_python(skip_empty_area=False, preserve_errors=True)
    except BaseException as error:
        panicked = type(error).__name__ == "PanicException"  # Rust's, which cannot be imported.
        if not panicked and not isinstance(error, CalamineError | OSError):
            raise
        raise UnreadableError(path, f"is damaged ({error})") from error
    if b' t="e"' not in sheet:
        return rows  # type: ignore[return-value]
    return [[ErrorValue(v.value) if isinstance(v, CellError) else v for v in row] for row in rows]


def _as_text(iso_cell: re.Match[bytes]) -> bytes:
    return iso_cell[0].removesuffix(b'"d"') + b'"str"'


def _styled_cells(xml: bytes, styles: Collection[int]) -> Iterable[re.Match[bytes]]:
    """The cells that have one of these styles. A cell that names none has style 0."""
    if not styles:
        return ()
    named = b"|".join(b"%d" % style for style in styles)
    return re.finditer(_STYLED_CELL % (named, b"|(?! s=)" if 0 in styles else b""), xml)


def _places(
    rows: list[list[Value]], cells: Iterable[re.Match[bytes]]
) -> Iterator[tuple[list[Value], int, int]]:
    """For each of the cells that is within the grid: its row, its index in that row, and its style."""
    index_of = cache(lambda letters: column_number(letters.decode()) - 1)
    height, width = len(rows), len(rows[0]) if rows else 0
    for letters, digits, style in map(re.Match.groups, cells):
        if (row := int(digits)) <= height and (column := index_of(letters)) < width:
            yield rows[row - 1], column, int(style or 0)
