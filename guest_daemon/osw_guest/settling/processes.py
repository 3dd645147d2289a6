"""What the desktop's programs are doing, from /proc."""

import os
import time
from contextlib import suppress

_OURS = b"osw_guest"  # In the command line of the daemon and of its helpers.
_X_SERVERS = (b"Xvfb", b"Xorg")  # They work for us too, and a grab waits for their backlog anyway.


def _read(path: str) -> bytes:
    """A small file of /proc; empty if its process has gone or may not be inspected."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            return os.read(descriptor, 4096)
        finally:
            os.close(descriptor)
    except OSError:
        return b""


def cpu_seconds() -> dict[int, float]:
    """The processor time that each application has used."""
    used = {}
    for name in os.listdir("/proc"):  # noqa: PTH208
        if name.isdigit():
            command = _read(f"/proc/{name}/cmdline")
            if command and _OURS not in command and not command.split(b"\0")[0].endswith(_X_SERVERS):
                with suppress(OSError):
                    used[int(name)] = time.clock_gettime(~int(name) << 3 | 2)
    return used


def is_working(pid: int) -> bool:
    """Whether a thread of the process is running, or waiting for a processor or for the disk."""
    with suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):  # noqa: PTH208
            if _read(f"/proc/{pid}/task/{thread}/stat").rpartition(b") ")[2][:1] in (b"R", b"D"):
                return True
    return False
