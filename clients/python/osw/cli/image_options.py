"""The options that say which pixels to capture, shared by `screenshot` and `watch`."""

import re
from typing import Annotated

import typer

from osw.errors import InvalidArgumentError
from osw.images import image_options
from osw.v1.screen_pb2 import ImageOptions

Format = Annotated[str, typer.Option("--format", metavar="png|jpeg|raw", help="The encoding.")]
Quality = Annotated[int | None, typer.Option(min=1, max=100, help="JPEG quality (default: 80).")]
Region = Annotated[
    str, typer.Option(metavar="X,Y,WIDTH,HEIGHT", help="Capture only this part of the screen.")
]
ScaledSize = Annotated[
    str,
    typer.Option("--size", metavar="WIDTH[xHEIGHT]", help="Scale to this size; in proportion if no height."),
]
Cursor = Annotated[bool, typer.Option(help="Draw the mouse cursor.")]


def parse(kind: str, quality: int | None, region: str, size: str, cursor: bool) -> ImageOptions:
    box = extent = None
    if region:
        if not (
            found := re.fullmatch(r"(-?\d{1,9}),(-?\d{1,9}),(\d{1,9}),(\d{1,9})", region.replace(" ", ""))
        ):
            raise InvalidArgumentError(
                f"{region!r} is not a region; write X,Y,WIDTH,HEIGHT, as in 0,0,800,600."
            )
        box = int(found[1]), int(found[2]), int(found[3]), int(found[4])
    if size:
        if not (found := re.fullmatch(r"([1-9]\d{0,8})(?:[xX×,]([1-9]\d{0,8}))?", size.replace(" ", ""))):
            raise InvalidArgumentError(f"{size!r} is not a size; write WIDTHxHEIGHT, as in 1280x720.")
        extent = int(found[1]), int(found[2] or 0)
    return image_options(kind, quality=quality or 0, region=box, size=extent, cursor=cursor)
