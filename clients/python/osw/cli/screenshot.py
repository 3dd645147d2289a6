"""`osw-ctl screenshot`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from osw._core.atomic import output_writer
from osw.cli import image_options
from osw.cli.common import DesktopName, Json, Timeout, as_dict, emit, open_desktop
from osw.cli.image_options import Cursor, Format, Quality, Region, ScaledSize
from osw.errors import InvalidArgumentError

_STANDARD_OUTPUT = Path("-")


def screenshot(
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="FILE", help="A .png, .jpg or .raw file, or - for standard output."
        ),
    ] = Path("screenshot.png"),
    kind: Format = "",
    quality: Quality = None,
    region: Region = "",
    size: ScaledSize = "",
    cursor: Cursor = True,
    settle: Annotated[bool, typer.Option("--settle", help="Wait for the desktop to settle first.")] = False,
    desktop: DesktopName = "",
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Save a picture of the screen."""
    if output.is_dir():
        raise InvalidArgumentError(f"{output} is a folder; name a file, such as {output / 'screenshot.png'}.")
    if output == _STANDARD_OUTPUT and as_json:
        raise InvalidArgumentError(
            "The picture and --json cannot share standard output; name a file with -o."
        )
    options = image_options.parse(kind or output.suffix[1:] or "png", quality, region, size, cursor)
    with open_desktop(desktop, timeout) as guest:
        if settle:
            guest.settle()
        image = guest.screenshot(options)
    if output == _STANDARD_OUTPUT:
        sys.stdout.buffer.write(image.data)
        return
    with output_writer(output) as file:
        file.write(image.data)
    width, height = image.size.width, image.size.height
    saved = {"path": str(output), "width": width, "height": height, "bytes": len(image.data)}
    emit(as_json, {**saved, "region": as_dict(image.region)}, f"Saved {output} ({width}x{height}).")
