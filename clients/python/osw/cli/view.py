"""`osw-ctl view`."""

import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from osw.cli.common import DesktopName, Json, emit
from osw.client.connection import connect
from osw.records.run_folder import MANIFEST, RunFolder


def view(
    folders: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[DIR]...", help="Runs to show (default: those in ./results)."),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1 (default: any).")] = 0,
    desktop: DesktopName = "",
    as_json: Json = False,
) -> None:
    """Show live desktops and finished runs in a browser, until Ctrl-C."""
    from osw.viewer import serve_in_background

    for folder in folders or ():
        RunFolder(folder).manifest()
    runs = folders or sorted((path.parent for path in Path("results").glob(f"*/{MANIFEST}")), reverse=True)
    with (
        connect(allow_outdated=True) as client,
        serve_in_background(client, desktop, runs, port) as url,
        suppress(KeyboardInterrupt),
    ):
        emit(as_json, {"url": url}, f"Open {url}\nCtrl-C stops the viewer.")
        sys.stdout.flush()
        while True:
            time.sleep(3600)
