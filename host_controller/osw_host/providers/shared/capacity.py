"""Whether desktops fit in this host's memory, or in its container's."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

from osw.errors import LimitError
from osw_host.providers.base import Footprint


def host_memory_mb(root: Path = Path("/")) -> int:
    """Return the machine's memory, or the limit of a control group that we are in, if that is less.

    `root` is the folder that holds `proc` and `sys`.
    """
    return min([psutil.virtual_memory().total, *_control_group_limits(root)]) // 2**20


def _control_group_limits(root: Path) -> Iterator[int]:
    memberships = root / "proc/self/cgroup"
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            mount, file = root / "sys/fs/cgroup", "memory.max"  # Version 2
        elif "memory" in controllers.split(","):
            mount, file = root / "sys/fs/cgroup/memory", "memory.limit_in_bytes"  # Version 1
        else:
            continue
        # The limit of every group above ours holds too. A container often has its own group at the top.
        group = PurePosixPath(path.lstrip("/"))
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):  # A group with no limit has no such file, or "max" in it.
                yield int((mount / folder / file).read_text())


def require_room(desktops: Mapping[Footprint, int], total_mb: int) -> None:
    """Raise LimitError unless so many desktops of each footprint fit together in `total_mb`."""
    needed_mb = sum(footprint.memory_mb * count for footprint, count in desktops.items())
    room_mb = max(0, total_mb - max(footprint.reserve_mb for footprint in desktops))
    if needed_mb > room_mb:
        sizes = " and ".join(f"{count} x {footprint.memory_mb} MB" for footprint, count in desktops.items())
        raise LimitError(
            f"This host has {room_mb:,} MB of memory for the desktops of all its pools, and {sizes} do not "
            "fit; ask for fewer, stop another desktop, or give virtual machines less memory."
        )


def require_room_for_virtual_machine(memory_mb: int) -> None:
    """Raise LimitError if even one such machine, alone, does not fit on this host."""
    require_room({Footprint.of_virtual_machine(memory_mb): 1}, host_memory_mb())
