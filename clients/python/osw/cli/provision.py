"""`osw-ctl provision` and `osw-ctl image`, which prepare what desktops start from."""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from osw import errors
from osw._core.applications import IMAGE_APPS, PROVISION_APPS, require_in_image
from osw._core.logs import configure_logging
from osw._core.terminal import progress
from osw.cli.common import Json, QemuImage, Vmx, emit, group
from osw.client.connection import connect
from osw.local import host_controller
from osw.local.pools import PoolConfig

_APPS = ", ".join(PROVISION_APPS)


def _require_linux() -> None:
    if sys.platform != "linux":
        raise errors.PreconditionError("Images are made and run on Linux only; on this system, use VMware.")


def app_names(options: list[str] | None) -> list[str]:
    """Return the names that the --app options give. `--app a --app b` and `--app a,b` are the same."""
    return sorted({name for option in options or () for name in option.lower().replace(",", " ").split()})


def _stop_desktop_of(vmx: Path) -> None:
    """Stop using this machine as a desktop, or the host controller would take over its new daemon."""
    if host_controller.running():
        with connect() as client, suppress(errors.NotFoundError):
            client.stop(PoolConfig("vmware", str(vmx)).name)


def provision(
    vmx: Vmx = None,
    image: QemuImage = None,
    app: Annotated[list[str] | None, typer.Option(metavar="NAME", help=f"Also install: {_APPS}.")] = None,
    user: Annotated[str, typer.Option(metavar="NAME", help="The desktop's user.")] = "user",
    password: Annotated[
        str,
        typer.Option(metavar="TEXT", envvar="OSW_GUEST_PASSWORD", help="With --vmx: that user's password."),
    ] = "password",
    snapshot: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="With --vmx: the snapshot to start from (default: the base one)."),
    ] = None,
    as_is: Annotated[bool, typer.Option("--as-is", help="With --vmx: start from its present state.")] = False,
    installer: Annotated[
        Path | None, typer.Option(metavar="FILE", help="With --vmx: only write the installer, as a tar.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="PATH", help="With --image: the new image (NAME-osw.qcow2)."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Install the daemon in a VMware machine, or in a new image derived from a qcow2 one."""
    source = vmx or image
    if source is None or (vmx and image):
        raise errors.InvalidArgumentError("Give either --vmx PATH or --image PATH.")
    if not source.expanduser().is_file():
        raise errors.NotFoundError(f"There is no file {source}; check the path.")
    if vmx and output:
        raise errors.InvalidArgumentError("--output is for --image.")
    if image and (snapshot or as_is or installer):
        raise errors.InvalidArgumentError("--snapshot, --as-is and --installer are for --vmx.")
    if snapshot and as_is:
        raise errors.InvalidArgumentError("Give --snapshot or --as-is, not both.")
    source = source.expanduser().resolve()
    configure_logging("provision")
    if image:
        _require_linux()
        from osw_host.providers.qemu.provision import provision_image

        derived = (output or source.with_name(f"{source.stem}-osw.qcow2")).expanduser().resolve()
        provision_image(source, derived, user, app_names(app), progress)
        text = f'Ready, as an overlay on {source}. Next: osw-ctl up --image "{derived}"'
        emit(as_json, {"image": str(derived)}, text)
        return
    from osw_host.providers.vmware.provision import provision_vmx, write_installer
    from osw_host.providers.vmware.vmrun import Login

    if installer:
        write_installer(source, Login(user, password), app_names(app), installer)
        text = f"Unpack {installer} in the guest, run `sudo bash run` there, and reboot it."
        emit(as_json, {"vmx": str(source), "installer": str(installer)}, text)
        return
    _stop_desktop_of(source)
    base = provision_vmx(source, Login(user, password), app_names(app), "" if as_is else snapshot, progress)
    text = f'Ready, with the base snapshot {base}. Next: osw-ctl up --vmx "{source}"'
    emit(as_json, {"vmx": str(source), "snapshot": base}, text)


image = group("Desktop images.")


@image.callback()
def _commands() -> None:
    """Desktop images."""


@image.command()
def build(
    provider: Annotated[str, typer.Option(metavar="qemu|sandbox", help="What will run it.")] = "qemu",
    app: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=f"It always has: {', '.join(IMAGE_APPS)}.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Build an image now, instead of on first use. One that is up to date is left as it is."""
    if provider not in ("qemu", "sandbox"):
        raise errors.InvalidArgumentError(
            "Images are built for qemu or sandbox; for VMware, use `osw-ctl provision`."
        )
    _require_linux()
    configure_logging("provision")
    result = _build_for_qemu(app_names(app)) if provider == "qemu" else _build_for_sandbox(app_names(app))
    emit(as_json, {"provider": provider, **result}, f"The image {result['image']} is ready.")


def _build_for_qemu(apps: list[str]) -> dict[str, str]:
    from osw_host.providers.qemu.image import BuiltImage

    require_in_image(apps)
    built = BuiltImage()
    built.build(progress)
    return {"image": f"qemu-{built.id}", "path": str(built.path)}


def _build_for_sandbox(apps: list[str]) -> dict[str, str]:
    from osw_host.providers import make_provider

    # `prepare` also clears away the sandboxes in its home, so it must not get that of a running controller.
    with tempfile.TemporaryDirectory() as home:
        provider = make_provider(PoolConfig("sandbox", apps=tuple(apps)), Path(home))
        provider.prepare(progress)
        return {"image": provider.image()}
