"""Whether virtual machines fit on this host."""

import psutil

from osw.errors import LimitError

HOST_RESERVE_MB = 1024


def check_memory(desktops: int, memory_mb: int) -> None:
    """A guest comes to use all the memory that it was given, so all of it counts."""
    room_mb = psutil.virtual_memory().total // 2**20 - HOST_RESERVE_MB
    if desktops * memory_mb > room_mb:
        raise LimitError(
            f"{desktops} x {memory_mb} MB of virtual machines do not fit in this host's {room_mb} MB; "
            "use fewer workers, or give each machine less memory."
        )
