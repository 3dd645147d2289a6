"""What the desktop's programs are doing."""

import os
import time
from collections.abc import Collection, Iterable
from typing import NamedTuple

from osw_guest import procfs

_OURS = b"osw_guest"  # In the command line of the daemon and of its helpers.
_X_SERVERS = (b"Xvfb", b"Xorg")  # They work for us too, and a grab waits for their backlog anyway.
_TICKS_A_SECOND = os.sysconf("SC_CLK_TCK")


class Process(NamedTuple):
    pid: int
    group: int
    started: float
    """In seconds since the machine booted."""

    @staticmethod
    def find(pid: int) -> "Process | None":
        fields = procfs.status(str(pid))
        return Process(pid, int(fields[2]), int(fields[19]) / _TICKS_A_SECOND) if fields else None

    def name(self) -> str:
        return procfs.read(f"{self.pid}/comm").decode(errors="replace").strip()

    def idle_age(self) -> float:
        """Its age, less the time that it ran or queued to run: the same on a slow or a crowded machine."""
        ran_and_queued = sum(map(int, procfs.read(f"{self.pid}/schedstat").split()[:2])) / 1e9
        return time.clock_gettime(time.CLOCK_BOOTTIME) - self.started - ran_and_queued


def is_application(pid: int) -> bool:
    command = procfs.read(f"{pid}/cmdline")  # A kernel thread and a zombie have none.
    return bool(command) and _OURS not in command and not command.partition(b"\0")[0].endswith(_X_SERVERS)


def applications() -> list[Process]:
    return [process for pid in procfs.numbers() if is_application(pid) and (process := Process.find(pid))]


def is_working(pid: int) -> bool:
    """Whether any of its threads is running, or waiting for a processor or for the disk."""
    threads = procfs.numbers(f"{pid}/task")
    return any(procfs.status(f"{pid}/task/{thread}")[:1] in ([b"R"], [b"D"]) for thread in threads)


def is_stopped(pid: int) -> bool:
    return procfs.status(str(pid))[:1] in ([b"T"], [b"t"])


def groups(pids: Iterable[int]) -> set[int]:
    return {process.group for pid in pids if (process := Process.find(pid))}


def members(group: int) -> list[int]:
    """The processes in a process group."""
    return [pid for pid in procfs.numbers() if groups([pid]) == {group}]


class Meter:
    """Measures the applications' use of the processor, from one reading to the next."""

    def __init__(self, ignored: Collection[int] = ()) -> None:
        self._ignored = ignored
        self._used = _cpu_seconds()

    def read(self) -> dict[int, float]:
        """The seconds that each application has run for, if it ran at all."""
        before, self._used = self._used, _cpu_seconds()
        return {
            pid: spent
            for pid, used in self._used.items()
            if (spent := used - before.get(pid, 0)) > 0 and pid not in self._ignored and is_application(pid)
        }


def _cpu_seconds() -> dict[int, float]:
    return {pid: used for pid in procfs.numbers() if (used := procfs.cpu_seconds(pid)) is not None}
