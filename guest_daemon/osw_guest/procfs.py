"""Quick reads of /proc. A process that has gone, or may not be inspected, reads as empty."""

import os
import time


def read(path: str, size: int = 4096, offset: int = 0) -> bytes:
    try:
        descriptor = os.open(f"/proc/{path}", os.O_RDONLY)
        try:
            return os.pread(descriptor, size, offset)
        finally:
            os.close(descriptor)
    except (OSError, OverflowError):
        return b""


def numbers(path: str = "") -> list[int]:
    """The ids of the processes or threads in a folder."""
    try:
        return [int(name) for name in os.listdir(f"/proc/{path}") if name.isdigit()]  # noqa: PTH208
    except OSError:
        return []


def status(path: str) -> list[bytes]:
    """The fields of a `stat` file that follow the name, the state first."""
    return read(f"{path}/stat").rpartition(b") ")[2].split()


def name(pid: int) -> str:
    return read(f"{pid}/comm").decode(errors="replace").strip()


def start_time(pid: int) -> int | None:
    """When a process started, in clock ticks since the system did, or None if it has gone."""
    fields = status(str(pid))
    return int(fields[19]) if fields else None


def cpu_seconds(pid: int) -> float | None:
    """The processor time that a process has used, or None if it has gone."""
    try:
        # This is the clock of clock_getcpuclockid(3). It counts nanoseconds; /proc counts hundredths.
        return time.clock_gettime(~pid << 3 | 2)
    except OSError:
        return None
