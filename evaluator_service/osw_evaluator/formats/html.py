"""HTML pages."""

from pathlib import Path

from lxml import etree

from osw_evaluator.formats.text import MAX_TEXT_BYTES
from osw_evaluator.formats.xml import Element
from osw_evaluator.judgement import UnreadableError


def parse_html(path: Path, data: bytes) -> Element:
    """Parse `data`, which is the file `path` or a part of it. A page with no elements gives an empty root."""
    if len(data) > MAX_TEXT_BYTES:
        raise UnreadableError(path, f"holds a page of more than {MAX_TEXT_BYTES // 2**20} MiB")
    parser = etree.HTMLParser(encoding="utf-8", no_network=True, collect_ids=False)
    root: Element | None = etree.fromstring(data.removeprefix(b"\xef\xbb\xbf") or b" ", parser)
    return etree.Element("html") if root is None else root
