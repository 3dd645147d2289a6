"""`osw-ctl image`."""

from typing import Annotated

import typer

from osw.cli.common import Json, emit, group
from osw.cli.provision import app_names, run_job
from osw.errors import InvalidArgumentError

image = group("Desktop images.")


@image.callback()
def _commands() -> None:
    """Desktop images."""


@image.command()
def build(
    provider: Annotated[str, typer.Option(metavar="qemu|sandbox", help="What will run it.")] = "qemu",
    app: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Also install gimp, vlc, thunderbird or files.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Build an image now, instead of on first use. One that is up to date is left as it is."""
    if provider not in ("qemu", "sandbox"):
        raise InvalidArgumentError(
            "Images are built for qemu or sandbox; for VMware, use `osw-ctl provision`."
        )
    result = run_job("build", provider=provider, apps=app_names(app))
    emit(as_json, result, f"The image {result['image']} is ready.")
