"""`osw-ctl mcp`."""

from typing import Annotated

import typer

from osw.adapters.mcp import make_server
from osw.cli.common import DesktopName, Json, open_desktop


def mcp(
    width: Annotated[
        int, typer.Option(min=320, help="Scale screenshots down to this many pixels across.")
    ] = 1280,
    desktop: DesktopName = "",
    _as_json: Json = True,
) -> None:
    """Offer a desktop to an MCP client, on standard input and output."""
    with open_desktop(desktop, None) as opened:
        make_server(opened, width).run()
