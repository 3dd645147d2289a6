"""`osw-ctl tree`."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from osw._core.atomic import output_writer
from osw._core.terminal import printable, progress
from osw.cli.common import DesktopName, Json, Timeout, as_dict, emit, open_desktop
from osw.client.guest import Guest
from osw.images import decode
from osw.tree import Marked, mark, to_table, to_xml, walk
from osw.v1.accessibility_pb2 import Tree


class Format(StrEnum):
    OUTLINE = "outline"
    TABLE = "table"
    XML = "xml"


def tree(
    form: Annotated[
        Format, typer.Option("--format", help="`table` and `xml` are OSWorld's.")
    ] = Format.OUTLINE,
    full: Annotated[bool, typer.Option("--full", help="Include what is not showing.")] = False,
    marks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save a PNG with numbered marks; print their legend.")
    ] = None,
    desktop: DesktopName = "",
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Print the accessibility tree."""
    with open_desktop(desktop, timeout) as guest:
        found = guest.tree(full=full)
        marked = _save_marks(guest, found, marks) if marks else None
    if found.truncated:
        progress("The tree is cut short: it reached a limit of size or time.")
    for name in found.unresponsive:
        progress(f"{printable(name)} does not answer, and is left out.")
    if as_json:
        emit(
            True, as_dict(found) | ({"marks": [str(node.id) for node in marked.nodes]} if marked else {}), ""
        )
    else:
        print(_escape_controls(marked.legend if marked else _render(found, form), form))


def _render(found: Tree, form: Format) -> str:
    if form is not Format.OUTLINE:
        return to_xml(found) if form is Format.XML else to_table(found)
    lines = []
    for depth, node in walk(found):
        words = [
            printable(node.role),
            *(repr(text) for text in dict.fromkeys((node.name, node.text)) if text),
        ]
        if node.HasField("box"):
            words.append(f"({node.box.x}, {node.box.y}) {node.box.width}x{node.box.height}")
        lines.append("  " * depth + " ".join(words))
    return "\n".join(lines)


def _escape_controls(text: str, form: Format) -> str:
    """Escape the control characters that XML allows and that a terminal would act on."""
    escape = "&#{};" if form is Format.XML else "\\x{:02x}"
    return re.sub("[\r\x7f-\x9f]", lambda match: escape.format(ord(match[0])), text)


def _save_marks(guest: Guest, found: Tree, path: Path) -> Marked:
    marked = mark(decode(guest.screenshot()), found)
    with output_writer(path) as file:
        marked.image.save(file, "PNG")
    return marked
