"""Workbooks whose XML is written by hand, for cells that no library writes."""

from zipfile import ZipFile

MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
# The numbers of the cell styles, and the built-in number format of each.
DATE, TIME, DURATION, REGIONAL_DATE = range(1, 5)
_FORMATS = (0, 22, 21, 46, 31)


def cell(value, style=0, kind="n", address="A1"):
    return f'<c r="{address}" s="{style}" t="{kind}"><v>{value}</v></c>'


def text(xml, address="A1"):
    return f'<c r="{address}" t="inlineStr"><is>{xml}</is></c>'


def _links(**targets):
    entries = (
        f'<Relationship Id="{kind}" Type="{RELATIONSHIPS}/{kind}" Target="{target}"/>'
        for kind, target in targets.items()
    )
    return f"<Relationships>{''.join(entries)}</Relationships>"


def handwritten(path, cells, strings="", from_1904=False):
    """One row of cells. No part has its customary name, as only the relationships may be relied on."""
    styles = "".join(f'<xf numFmtId="{key}"/>' for key in _FORMATS)
    parts = {
        "_rels/.rels": _links(officeDocument="book/main.xml"),
        "book/_rels/main.xml.rels": _links(
            worksheet="cells-1.xml", sharedStrings="cells-strings.xml", styles="styles.xml"
        ),
        "book/main.xml": f'<workbook {MAIN} xmlns:r="{RELATIONSHIPS}"><workbookPr date1904="{from_1904:d}"/>'
        '<sheets><sheet name="Sheet1" sheetId="1" r:id="worksheet"/></sheets></workbook>',
        "book/cells-1.xml": f'<worksheet {MAIN}><sheetData><row r="1">{cells}</row></sheetData></worksheet>',
        "book/cells-strings.xml": f"<sst {MAIN}>{strings}</sst>",
        "book/styles.xml": f"<styleSheet {MAIN}><cellXfs>{styles}</cellXfs></styleSheet>",
    }
    with ZipFile(path, "w") as archive:
        for name, xml in parts.items():
            archive.writestr(name, xml)
    return path
