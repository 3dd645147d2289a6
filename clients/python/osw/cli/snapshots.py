"""`osw-ctl snapshot` and `osw-ctl revert`."""

import time
from typing import Annotated

import typer

from osw.cli.common import DesktopName, Json, Timeout, Vmx, as_dict, emit, group, open_desktop, table
from osw.v1.snapshot_pb2 import Snapshot

snapshot = group("Create, list and delete snapshots.")
Name = Annotated[str, typer.Argument(help="The snapshot's name.")]


@snapshot.command()
def create(
    name: Name,
    launch: Annotated[
        list[str] | None, typer.Option(metavar="COMMAND", help="A program to be running after each revert.")
    ] = None,
    vmx: Vmx = None,
    desktop: DesktopName = "",
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Save the desktop as it is now."""
    with open_desktop(desktop, timeout, vmx) as opened:
        made = opened.create_snapshot(name, launch or ())
    emit(as_json, as_dict(made), f"Created snapshot {name}.")


def _row(each: Snapshot, depth: int) -> tuple[str, ...]:
    created = time.strftime("%Y-%m-%d %H:%M", time.localtime(each.create_time)) if each.create_time else ""
    traits = [word for word, holds in (("base", each.base), ("with memory", each.live)) if holds]
    traits += [f"launches {command}" for command in each.launch]
    traits += [f"cannot be restored: {each.problem}"] if each.problem else []
    return f"{'*' if each.current else ' '} {'  ' * depth}{each.name}", created, ", ".join(traits)


@snapshot.command("list")
def list_(vmx: Vmx = None, desktop: DesktopName = "", timeout: Timeout = None, as_json: Json = False) -> None:
    """List the snapshots as a tree. A star marks the current one."""
    with open_desktop(desktop, timeout, vmx, prepare=False) as opened:
        known = opened.snapshots()
    depths: dict[str, int] = {}
    rows = []
    for each in known:
        depths[each.name] = depths.get(each.parent, -1) + 1
        rows.append(_row(each, depths[each.name]))
    emit(as_json, {"snapshots": [as_dict(each) for each in known]}, table(("  name", "created", ""), rows))


@snapshot.command()
def delete(
    name: Name, vmx: Vmx = None, desktop: DesktopName = "", timeout: Timeout = None, as_json: Json = False
) -> None:
    """Delete a snapshot."""
    with open_desktop(desktop, timeout, vmx, prepare=False) as opened:
        opened.delete_snapshot(name)
    emit(as_json, {"deleted": name}, f"Deleted snapshot {name}.")


def revert(
    snapshot: Annotated[str, typer.Option(metavar="NAME", help="The snapshot (default: the base one).")] = "",
    vmx: Vmx = None,
    desktop: DesktopName = "",
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Put a desktop back to a snapshot. Whatever was not saved in a snapshot is lost."""
    with open_desktop(desktop, timeout, vmx) as opened:
        reply = opened.revert(snapshot)
    emit(as_json, {"snapshot": reply.snapshot, "epoch": reply.epoch}, f"Reverted to {reply.snapshot}.")
