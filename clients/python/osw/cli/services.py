"""`osw-ctl up`, `down`, `status` and `env`."""

import re
import shlex
from typing import Annotated, Any

import typer

from osw._core.applications import IMAGE_APPS
from osw._core.home import home_dir
from osw._core.terminal import progress
from osw.cli.common import (
    DesktopName,
    Json,
    QemuImage,
    Session,
    Timeout,
    Vmx,
    as_dict,
    emit,
    pool_config,
    table,
)
from osw.client.connection import Client, connect
from osw.errors import InvalidArgumentError, PreconditionError
from osw.local import host_controller, pools
from osw.local.upkeep import end_by_force, require_awake
from osw.scope import time_limit
from osw.v1 import desktop_pb2


def _screen(text: str) -> tuple[int, int]:
    if not (size := re.fullmatch(r"(\d+)[xX](\d+)", text)):
        raise InvalidArgumentError(f"{text!r} is not a screen size; write it as 1920x1080.")
    return int(size[1]), int(size[2])


def _describe(desktop: desktop_pb2.Desktop) -> dict[str, Any]:
    state = desktop_pb2.Desktop.State.Name(desktop.state).removeprefix("STATE_").lower()
    return {**as_dict(desktop), "state": state, "epoch": desktop.epoch}


def _running_client() -> Client | None:
    """Return a connection to the host controller, or None if it would first have to be started."""
    if not host_controller.is_selected():
        return connect()
    if not (record := host_controller.running()):
        return None
    require_awake(record)
    return Client(record.channel(), is_local=True)


def up(
    provider: Annotated[
        str | None, typer.Option(metavar="NAME", help="sandbox, qemu, vmware, or an installed provider.")
    ] = None,
    vmx: Vmx = None,
    image: QemuImage = None,
    screen: Annotated[str | None, typer.Option(metavar="WxH", help="The screen's size.")] = None,
    session: Session = None,
    app: Annotated[
        list[str] | None, typer.Option(help=f"The image always has: {', '.join(IMAGE_APPS)}.")
    ] = None,
    network: Annotated[str | None, typer.Option(metavar="|".join(pools.NETWORKS))] = None,
    allow: Annotated[list[str] | None, typer.Option(metavar="CIDR", help="A private range to allow.")] = None,
    memory: Annotated[int | None, typer.Option(metavar="MB", min=256, help="Each desktop's memory.")] = None,
    disk: Annotated[
        int | None, typer.Option(metavar="MB", min=64, help="Each desktop's room for files.")
    ] = None,
    processes: Annotated[
        int | None, typer.Option(min=128, help="Each desktop's processes and threads.")
    ] = None,
    gui: Annotated[bool, typer.Option("--gui", help="Show a VMware machine's window.")] = False,
    listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Serve other machines over TLS.")
    ] = None,
    desktop: DesktopName = "",
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Start the services and a desktop. The kind of desktop chosen here is the default from then on."""
    config = pool_config(
        vmx,
        image,
        provider,
        screen=_screen(screen) if screen else None,
        apps=tuple(app or ()),
        session=session,
        network=network,
        allow=tuple(allow or ()),
        memory_mb=memory,
        disk_mb=disk,
        max_processes=processes,
        headless=False if gui else None,
    )
    if listen and not host_controller.ensure_running(["--listen", listen]).public_address:
        raise PreconditionError(
            "The services already run without --listen; stop them with `osw-ctl down` first."
        )
    with connect() as client, time_limit(timeout):
        name = client.start(desktop, pool=client.pool(config), progress=progress).name
        if config:
            pools.register(config, default=True)
        started = next(each for each in client.status().desktops if each.name == name)
    origin = f" from snapshot {started.snapshot}" if started.snapshot else ""
    emit(as_json, _describe(started), f"Desktop {name} ({started.provider}) is running{origin}.")


def down(
    force: Annotated[bool, typer.Option("--force", help="Stop even if leased, suspended or hung.")] = False,
    desktop: Annotated[str, typer.Option(metavar="NAME", help="Stop only this desktop.")] = "",
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Stop the desktops and the services. Snapshots are kept."""
    if force and not desktop and host_controller.is_selected() and (record := host_controller.running()):
        with time_limit(timeout):
            end_by_force(record)
    elif client := _running_client():
        with client, time_limit(timeout):
            if desktop:
                client.stop(desktop, force=force)
            else:
                client.shutdown(force=force)
                if client.is_local:
                    host_controller.wait_for_exit()
    else:
        emit(as_json, {"stopped": False}, "Nothing is running.")
        return
    emit(as_json, {"stopped": True}, f"Stopped {desktop or 'the desktops and the services'}.")


def status(as_json: Json = False) -> None:
    """Show the services and the desktops.

    It starts no host controller and no desktop. A running host controller restarts a dead evaluator.
    """
    if not (client := _running_client()):
        text = "Nothing is running; `osw-ctl up` starts a desktop."
        emit(as_json, {"running": False, "home": str(home_dir()), "desktops": []}, text)
        return
    with client:
        reply, address = client.status(), client.channel.address
    desktops = [_describe(desktop) for desktop in reply.desktops]
    data = {**as_dict(reply), "running": True, "address": address, "desktops": desktops}
    if client.is_local and (record := host_controller.running()):
        data |= {"pid": record.pid, "home": str(home_dir())}
    evaluator = "is ready" if reply.evaluator_ready else "does not answer"
    columns = ("name", "provider", "state", "snapshot", "holder")
    lines = [
        f"Host controller {reply.version} at {address}; the evaluator {evaluator}.",
        table(columns, ([each[key] for key in columns] for each in desktops))
        if desktops
        else "No desktop is running.",
    ]
    emit(as_json, data, "\n".join(lines))


def env(as_json: Json = False) -> None:
    """Print OSW_ADDRESS and OSW_TOKEN, for `eval "$(osw-ctl env)"` or for another machine."""
    with connect() as client:
        address = client.channel.address
        if client.is_local and (record := host_controller.running()):
            address = record.public_address or address
        variables = {"OSW_ADDRESS": address, "OSW_TOKEN": client.channel.token}
    emit(
        as_json,
        variables,
        "\n".join(f"export {key}={shlex.quote(value)}" for key, value in variables.items()),
    )
