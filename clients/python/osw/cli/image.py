"""`osw-ctl image`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from osw._core.applications import OPTIONAL_APPS
from osw._core.logs import configure_logging
from osw._core.terminal import progress
from osw.cli.common import Json, emit, group
from osw.cli.provision import app_names, require_linux
from osw.errors import InvalidArgumentError
from osw.local.pools import PoolConfig

image = group("Desktop images.")


@image.callback()
def _commands() -> None:
    """Desktop images."""


@image.command()
def build(
    provider: Annotated[str, typer.Option(metavar="qemu|sandbox", help="What will run it.")] = "qemu",
    app: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=f"Also install: {', '.join(OPTIONAL_APPS)}.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Build an image now, instead of on first use. One that is up to date is left as it is."""
    if provider not in ("qemu", "sandbox"):
        raise InvalidArgumentError(
            "Images are built for qemu or sandbox; for VMware, use `osw-ctl provision`."
        )
    require_linux()
    configure_logging("provision")
    result = _build_for_qemu(app_names(app)) if provider == "qemu" else _build_for_sandbox(app_names(app))
    emit(as_json, {"provider": provider, **result}, f"The image {result['image']} is ready.")


def _build_for_qemu(apps: list[str]) -> dict[str, str]:
    from osw_host.providers.qemu.image import BuiltImage

    built = BuiltImage(apps)
    built.build(progress)
    return {"image": f"qemu-{built.id}", "path": str(built.path)}


def _build_for_sandbox(apps: list[str]) -> dict[str, str]:
    from osw_host.providers import make_provider

    # `prepare` also clears away the sandboxes in its home, so it must not get that of a running controller.
    with tempfile.TemporaryDirectory() as home:
        provider = make_provider(PoolConfig("sandbox", apps=tuple(apps)), Path(home))
        provider.prepare(progress)
        return {"image": provider.image()}
