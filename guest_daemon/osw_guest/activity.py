"""What the desktop's processes are doing: whether they are working, idle or stopped.

A process that has work to do stays runnable even when a crowded machine gives it no time. Its state
therefore shows whether it has finished, which the screen and the clock cannot.
"""

import os
import time
from collections.abc import Collection, Iterable
from typing import NamedTuple

from osw.scope import current_scope
from osw.v1.process_pb2 import WaitUntilIdleResponse
from osw_guest import procfs

_DAEMON = b"osw_guest"  # This is in the command line of the daemon and of its helpers.
# An X server is no application: it also works for the daemon, and a capture waits for it anyway.
_X_SERVERS = (b"Xvfb", b"Xorg")
# A keystroke, a request to close or a change of focus may still be on its way through one of these.
_GO_BETWEENS = ("Xvfb", "Xorg", "Xwayland", "openbox", "gnome-shell", "xfwm4", "ibus-daemon", "dbus-daemon")
_TICKS_A_SECOND = os.sysconf("SC_CLK_TCK")
_IDLE_SECONDS = 0.12
_STOPPED_SECONDS = 10
# A program that has closed its windows and is still there after this long means to stay.
_LINGER_SECONDS = 3


class Process(NamedTuple):
    """A process as it was when it was found. Its `group` is the id of its process group."""

    pid: int
    parent: int
    group: int
    session: int
    has_ended: bool
    ticks: int
    """The processor time that it has used, in clock ticks."""
    started: int
    """When it started, in clock ticks since the machine booted."""

    @staticmethod
    def find(pid: int) -> "Process | None":
        if not (fields := procfs.status(str(pid))):
            return None
        (parent, group, session), ticks = map(int, fields[1:4]), int(fields[11]) + int(fields[12])
        return Process(pid, parent, group, session, fields[0] == b"Z", ticks, int(fields[19]))

    def idle_age(self) -> float:
        """Its age in seconds, less the time that it ran or queued to run, which depends on the machine."""
        ran_and_queued = sum(map(int, procfs.read(f"{self.pid}/schedstat").split()[:2])) / 1e9
        return time.clock_gettime(time.CLOCK_BOOTTIME) - self.started / _TICKS_A_SECOND - ran_and_queued


def find_all(pids: Iterable[int]) -> list[Process]:
    """Those of these processes that still exist."""
    return [process for pid in pids if (process := Process.find(pid))]


def is_application(pid: int) -> bool:
    command = procfs.read(f"{pid}/cmdline")  # A kernel thread and a zombie have none.
    return bool(command) and _DAEMON not in command and not command.partition(b"\0")[0].endswith(_X_SERVERS)


def applications() -> list[Process]:
    return find_all(filter(is_application, procfs.numbers()))


def is_working(pid: int) -> bool:
    """Whether any of its threads is running, or waiting for a processor or for the disk."""
    threads = procfs.numbers(f"{pid}/task")
    return any(procfs.status(f"{pid}/task/{thread}")[:1] in ([b"R"], [b"D"]) for thread in threads)


def is_stopped(pid: int) -> bool:
    return procfs.status(str(pid))[:1] in ([b"T"], [b"t"])


def groups(pids: Iterable[int]) -> set[int]:
    return {process.group for process in find_all(pids)}


def members(group: int) -> list[int]:
    """The processes in a process group."""
    return [process.pid for process in find_all(procfs.numbers()) if process.group == group]


class CpuMeter:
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


class IdleTimer:
    """Measures how long some processes have had no work, allowing them `spare_ticks` of processor time."""

    def __init__(self, spare_ticks: int = 0) -> None:
        self._spare_ticks = spare_ticks
        self._ticks: int | None = None
        self._busy_at = 0.0

    def read(self, pids: Collection[int], *, restart: bool = False) -> float:
        """Look at the processes, and return the seconds since they last ran or queued to run."""
        ticks = sum(process.ticks for process in find_all(pids))
        ran = self._ticks is None or abs(ticks - self._ticks) > self._spare_ticks
        if restart or ran or any(map(is_working, pids)):
            self._ticks, self._busy_at = ticks, time.monotonic()
            return 0
        return time.monotonic() - self._busy_at


def wait_until_idle(
    watched: Collection[int], leaving: Collection[int], seconds: float
) -> "WaitUntilIdleResponse.Outcome.ValueType":
    """Wait until these processes and their descendants have no work left, and `leaving` have ended."""
    named = {*watched, *leaving}
    family, timer = set(named), IdleTimer(spare_ticks=2)
    began = running_at = time.monotonic()
    while True:
        now, everyone = time.monotonic(), find_all(procfs.numbers())
        while children := {each.pid for each in everyone if each.parent in family} - family:
            family |= children
        stopped = any(map(is_stopped, named))
        relaying = any(is_working(each.pid) for each in everyone if procfs.name(each.pid) in _GO_BETWEENS)
        idle = timer.read(family, restart=stopped or relaying) >= _IDLE_SECONDS
        lingering = any(each.pid in leaving and not each.has_ended for each in everyone)
        if idle and (not lingering or now - began >= _LINGER_SECONDS):
            return WaitUntilIdleResponse.OUTCOME_IDLE
        if not stopped:
            running_at = now
        if now - running_at >= _STOPPED_SECONDS:
            return WaitUntilIdleResponse.OUTCOME_STOPPED
        if now - began >= seconds:
            return WaitUntilIdleResponse.OUTCOME_BUSY
        current_scope().sleep(0.015)


def _cpu_seconds() -> dict[int, float]:
    return {pid: used for pid in procfs.numbers() if (used := procfs.cpu_seconds(pid)) is not None}
