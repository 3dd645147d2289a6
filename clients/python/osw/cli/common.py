"""The options and the output that commands share."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from osw._core.terminal import printable, progress
from osw.client.connection import Desktop, connect
from osw.errors import InvalidArgumentError
from osw.local.pools import PoolConfig
from osw.scope import time_limit

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
DesktopName = Annotated[
    str, typer.Option("--desktop", metavar="NAME", help="The desktop (default: the main one).")
]
Timeout = Annotated[float | None, typer.Option(metavar="SECONDS", min=0, help="Give up after this long.")]
Vmx = Annotated[Path | None, typer.Option(metavar="PATH", help="A VMware machine's .vmx file.")]
QemuImage = Annotated[Path | None, typer.Option("--image", metavar="PATH", help="A qcow2 image for QEMU.")]
Session = Annotated[
    str | None,
    typer.Option(metavar="ubuntu|light", help="OSWorld's GNOME desktop, or its layout on a light one."),
]
Tasks = Annotated[
    list[Path], typer.Argument(metavar="TASKS...", help="Task files, folders, OSWorld's lists, or @examples.")
]
Assets = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Where the tasks' local files are (default: here).")
]


def group(summary: str) -> typer.Typer:
    """Return a command that has commands of its own."""
    return typer.Typer(help=summary, add_completion=False, rich_markup_mode=None, no_args_is_help=True)


def emit(as_json: bool, data: Any, text: str) -> None:
    """Print a command's result: `data` for programs, `text` for people."""
    if as_json or text:
        print(json.dumps(data, indent=2) if as_json else text)


def as_dict(message: Message) -> dict[str, Any]:
    return MessageToDict(message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return the rows as aligned columns, with nothing in them that a terminal would act on."""
    cells = [[printable(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def pool_config(
    vmx: Path | None, image: Path | None = None, provider: str | None = None, **settings: Any
) -> PoolConfig | None:
    """Return the pool that a command's options describe, or None if none of them was given."""
    settings = {key: value for key, value in settings.items() if value not in (None, ())}
    implied = "vmware" if vmx else "qemu" if image else None
    if vmx and image:
        raise InvalidArgumentError("Give --vmx or --image, not both.")
    if provider and implied and provider != implied:
        raise InvalidArgumentError("--vmx goes with the vmware provider, and --image with qemu.")
    if not (provider or implied or settings):
        return None
    return PoolConfig(provider or implied or "sandbox", str(vmx or image or ""), **settings)


@contextmanager
def open_desktop(
    name: str, timeout: float | None, vmx: Path | None = None, *, prepare: bool = True
) -> Iterator[Desktop]:
    """Yield the desktop that a command acts on, after starting the services and building the image."""
    # After an upgrade, these commands are how a user saves what a running desktop holds.
    with connect(allow_outdated=True) as client:
        pool = client.pool(pool_config(vmx))
        if prepare and not name:
            client.prepare(pool=pool, progress=progress)
        with time_limit(timeout):
            yield client.desktop(name or pool)
